//! How `/api` reads a request and writes a reply. Every failure has the envelope of a tool's.

use axum::{
    Json,
    body::Body,
    extract::{FromRequestParts, Query},
    response::{IntoResponse, Response},
};
use http::{HeaderName, StatusCode, Uri, header, request::Parts};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use taskyard_core::{Code, Error, Result, located, without_mark};
use taskyard_service::tools::{Object, Reply};

const HEADERS: [(HeaderName, &str); 2] =
    [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];

pub struct Answer(Box<Response>);

impl Answer {
    /// A body with no envelope round it.
    pub fn bare(status: StatusCode, body: impl Serialize) -> Self {
        Self(Box::new((status, HEADERS, Json(body)).into_response()))
    }

    /// A file to save. `name` holds nothing that a user wrote.
    pub fn csv(name: &str, body: Body) -> Self {
        let saved_as = format!("attachment; filename=\"{name}.csv\"");
        let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &saved_as)];
        Self(Box::new((HEADERS, headers, body).into_response()))
    }

    pub fn failure(error: Error) -> Self {
        let envelope = json!({"success": false, "data": null, "error": error.message, "error_code": error.code});
        Self::bare(status_of(error.code), envelope)
    }
}

impl<T: Serialize> From<Result<T>> for Answer {
    fn from(outcome: Result<T>) -> Self {
        #[derive(Serialize)]
        struct Success<T> {
            success: bool,
            data: T,
            error: (),
            error_code: (),
        }
        match outcome {
            Ok(data) => Self::bare(StatusCode::OK, Success { success: true, data, error: (), error_code: () }),
            Err(error) => Self::failure(error),
        }
    }
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self::bare(reply.code.map_or(StatusCode::OK, status_of), reply.structured)
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Self::failure(error)
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        *self.0
    }
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::InvalidParam => StatusCode::BAD_REQUEST,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict => StatusCode::CONFLICT,
        // Not 429: sending it again later does not help.
        Code::InvalidState | Code::LimitExceeded => StatusCode::UNPROCESSABLE_ENTITY,
        Code::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

/// The query string. An empty value is one left out, and `project` has already been read into the caller.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Answer;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Answer> {
        let pairs = head.uri.query().unwrap_or_default().split('&');
        let own = pairs
            .filter(|pair| pair.split_once('=').is_some_and(|(name, value)| name != "project" && !value.is_empty()));
        let uri: Uri = format!("/?{}", own.collect::<Vec<_>>().join("&")).parse().map_err(Error::internal)?;
        match Query::try_from_uri(&uri) {
            Ok(Query(params)) => Ok(Self(params)),
            Err(rejection) => {
                let cause = std::error::Error::source(&rejection).map(ToString::to_string);
                Err(Error::new(Code::InvalidParam, cause.unwrap_or_else(|| rejection.body_text())).into())
            }
        }
    }
}

/// A JSON body, whatever its `Content-Type` says. No body is an empty object.
pub fn object(bytes: &[u8]) -> Result<Object> {
    let bytes = without_mark(bytes).trim_ascii();
    serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes })
        .map_err(|error| Error::invalid("body", format_args!("{error}. Send one JSON object.")))
}

pub fn body<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_path_to_error::deserialize(object(bytes)?).map_err(|error| match located(&error) {
        Some(problem) => Error::new(Code::InvalidParam, problem),
        None => Error::invalid("body", error.inner()),
    })
}
