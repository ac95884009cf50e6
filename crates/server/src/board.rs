//! The page and its files. They hold no data, so they need no token.

use axum::{
    Router,
    extract::Path,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, StatusCode, header};
use taskyard_board::Assets;
use taskyard_core::{Code, Error};

use crate::api::Answer;

/// Nothing from elsewhere, nothing inline, and no way to turn a string into markup or script. The one trusted-types
/// policy gives the address of the graph's worker.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types layout";

pub(crate) fn pages() -> Router {
    Router::new()
        .route("/board", get(async |headers: HeaderMap| file("index.html", &headers)))
        // The page's links are relative, so that it works below a proxy's prefix. So it has exactly one address.
        .route("/board/", get(async || Redirect::permanent("../board")))
        .route("/board/index.html", get(async || Redirect::permanent("../board")))
        .route("/board/{*path}", get(async |Path(path): Path<String>, headers: HeaderMap| file(&path, &headers)))
}

fn media_type(path: &str) -> Option<&'static str> {
    Some(match path.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" => "text/plain; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => return None,
    })
}

fn file(path: &str, request: &HeaderMap) -> Response {
    // Only a listed name is looked up, so no path that a request makes up reaches the disk in a debug build.
    let listed = Assets::iter().any(|name| name == path);
    let Some((kind, file)) = media_type(path).filter(|_| listed).and_then(|kind| Some((kind, Assets::get(path)?)))
    else {
        return Answer::failure(Error::new(Code::NotFound, "The board has no such file. Open /board.")).into_response();
    };
    let tag = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&file.metadata.sha256_hash()[..12]));
    let known = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::ETAG, tag.as_str()),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    if known.is_some_and(|known| known.contains(&tag)) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, file.data).into_response()
    }
}
