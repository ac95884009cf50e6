//! The routes for machines that watch the service: `/health`, `/ready` and `/metrics`.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::{
    Json, Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use http::{
    HeaderMap, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use serde_json::json;
use taskyard_core::Code;
use taskyard_service::Service;

use super::{admission::Admission, challenge::bearer};
use crate::telemetry;

pub(crate) const PATHS: [&str; 3] = ["/health", "/ready", "/metrics"];
/// A database that is slower than this is as good as away.
const READY_TIMEOUT: Duration = Duration::from_secs(2);
const CLOSED: &str = "/metrics is closed at this address. Scrape it at the address of TASKYARD_METRICS_LISTEN, or set \
                      TASKYARD_METRICS_TOKEN and send that as a bearer token.\n";

#[derive(Clone)]
struct Watched {
    service: Service,
    admission: Arc<Admission>,
    draining: Arc<AtomicBool>,
}

pub(crate) fn router(service: Service, admission: Arc<Admission>, draining: Arc<AtomicBool>) -> Router {
    let is_open = service.settings().is_local() || service.settings().metrics_token.is_some();
    Router::new()
        .route("/health", get(async || Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}))))
        .route("/ready", get(ready))
        .route("/metrics", if is_open { get(scrape) } else { get(async || (StatusCode::FORBIDDEN, CLOSED)) })
        .with_state(Watched { service, admission, draining })
}

/// For the address of `metrics_listen`.
pub(crate) fn metrics_alone(service: Service, admission: Arc<Admission>, draining: Arc<AtomicBool>) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state(Watched { service, admission, draining })
}

/// For someone who has the host and not the path.
pub(crate) fn signposts() -> Router {
    let lost = async || {
        let error = "There is nothing here. MCP clients connect to /mcp, and people to /board.";
        (
            StatusCode::NOT_FOUND,
            Json(json!({"success": false, "data": null, "error": error, "error_code": "NOT_FOUND"})),
        )
    };
    Router::new().route("/", get(async || Redirect::temporary("board")).fallback(lost)).fallback(lost)
}

/// Anyone may ask, so the answer says which part fails and the log says why.
async fn ready(State(watched): State<Watched>) -> Response {
    let reason = if watched.draining.load(Relaxed) {
        "shutting down".into()
    } else {
        match tokio::time::timeout(READY_TIMEOUT, watched.service.ready()).await {
            Ok(Ok(())) => return Json(json!({"status": "ready"})).into_response(),
            // Waiting will not mend this one, and its message says what will.
            Ok(Err(error)) if error.code == Code::InternalError => error.message,
            _ => "the database cannot take writes".into(),
        }
    };
    (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "unavailable", "reason": reason}))).into_response()
}

async fn scrape(State(watched): State<Watched>, headers: HeaderMap) -> Response {
    if let Some(expected) = &watched.service.settings().metrics_token {
        let given = headers.get(AUTHORIZATION).and_then(bearer).unwrap_or_default();
        if verify_slices_are_equal(given.as_bytes(), expected.expose().as_bytes()).is_err() {
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer realm=\"metrics\"")]).into_response();
        }
    }
    metrics::gauge!("taskyard_requests_in_flight").set(watched.admission.requests() as f64);
    metrics::gauge!("taskyard_streams").set(watched.admission.streams() as f64);
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], telemetry::metrics::render()).into_response()
}
