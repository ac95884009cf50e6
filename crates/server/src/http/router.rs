//! Calling an axum router from a plain function.

use axum::{Router, extract::Request, response::Response};
use tower::Service;

/// A router is always ready, so it is not asked.
pub(super) async fn call(router: &Router, request: Request) -> Response {
    let Ok(response) = router.clone().call(request).await;
    response
}
