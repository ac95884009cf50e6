//! The order of everything that a request passes through, outermost first.
//!
//! The steps are plain functions and not boxed layers, because every call pays for each.

use std::{convert::Infallible, panic::AssertUnwindSafe, pin::pin};

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use futures::FutureExt;
use http::header::ORIGIN;
use tower::{Layer, ServiceExt, service_fn};
use tracing::Instrument;

use super::{
    App,
    app::Edge,
    observe::{self, REQUEST_ID},
    probes,
    refusal::Refusal,
    router::call,
};

impl App {
    /// Answers one request.
    pub async fn handle(&self, request: Request) -> Response {
        let id = self.0.request_ids.assign(request.headers());
        let span = observe::span(&id, request.headers());
        // Pinned first, or each wrapper would copy it.
        let work = pin!(self.0.check_site(request));
        let answer = AssertUnwindSafe(work).catch_unwind().instrument(span.clone()).await;
        let mut response = answer.unwrap_or_else(|_| span.in_scope(|| Refusal::Panic.into_response()));
        tracing::debug!(parent: &span, status = response.status().as_u16(), "request answered");
        response.headers_mut().insert(REQUEST_ID, id);
        response
    }
}

impl Edge {
    async fn check_site(&self, request: Request) -> Response {
        if probes::PATHS.contains(&request.uri().path()) {
            return call(&self.probes, request).await;
        }
        if let Err(refusal) = self.site.check(&request) {
            return refusal.into_response();
        }
        match self.site.cors().filter(|_| request.headers().contains_key(ORIGIN)) {
            Some(cors) => {
                let routes = service_fn(|request| self.route(request).map(Ok::<_, Infallible>).boxed());
                let Ok(response) = cors.layer(routes).oneshot(request).await;
                response
            }
            None => self.route(request).await,
        }
    }

    async fn route(&self, request: Request) -> Response {
        let path = request.uri().path();
        if matches!(path.split('/').nth(1), Some("mcp" | "api")) && path != crate::api::OPENAPI {
            self.guard(request).await.unwrap_or_else(IntoResponse::into_response)
        } else {
            call(&self.open, request).await
        }
    }
}
