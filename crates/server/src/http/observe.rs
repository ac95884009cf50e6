//! Gives each request an id for its log lines, and a span in the caller's trace.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use http::{HeaderMap, HeaderName, HeaderValue, request::Parts};

use crate::{
    mcp::Peek,
    telemetry::traces::{Span, Tracer},
};

pub(crate) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_NAME_BYTES: usize = 64;

/// Counts up from a random start, so that replicas' ids do not meet.
pub(crate) struct RequestIds(AtomicU64);

impl RequestIds {
    pub(crate) fn new() -> Self {
        Self(AtomicU64::new(rand::random()))
    }

    /// The id that a proxy or the client gave, if it is a plain one, or else a new one.
    pub(crate) fn assign(&self, headers: &HeaderMap) -> HeaderValue {
        match headers.get(REQUEST_ID).filter(|id| is_plain(id.as_bytes())) {
            Some(id) => id.clone(),
            None => self.0.fetch_add(1, Relaxed).into(),
        }
    }
}

/// The context of a request's log lines. It is at the error level so that errors have it at any setting.
pub(crate) fn span(id: &HeaderValue, headers: &HeaderMap) -> tracing::Span {
    let trace_id = headers.get("traceparent").and_then(|parent| parent.to_str().ok()?.get(3..35));
    tracing::error_span!("request", request_id = id.to_str().unwrap_or_default(), trace_id)
}

/// Starts the span that goes to the collector. A `traceparent` in the message's `_meta` is nearer to the call
/// than one in a header, so it wins.
pub(crate) fn trace(tracer: &Tracer, head: &Parts, body: &[u8]) -> Span {
    let message = Peek::at(body);
    let header = |name| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
    let (parent, state) = match message.trace_context() {
        Some((parent, state)) => (Some(parent), state),
        None => (header("traceparent"), header("tracestate")),
    };
    let carrier = [("traceparent", parent), ("tracestate", state)];
    let carrier: HashMap<_, _> = carrier.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();

    let [method, tool] = [Some(&*message.method), message.tool()].map(|name| name.filter(|n| is_plain(n.as_bytes())));
    let name = match (method, tool) {
        (Some(method), Some(tool)) => format!("{method} {tool}"),
        (Some(method), None) => method.to_owned(),
        // The rest of the path may hold a tenant's ids.
        (None, _) => format!("{} {}", head.method, head.uri.path().get(..4).unwrap_or_default()),
    };
    let mut span = tracer.start(name, &carrier);
    span.set("http.request.method", head.method.as_str());
    for (key, value) in [("mcp.method.name", method), ("gen_ai.tool.name", tool)] {
        value.inspect(|value| span.set(key, value));
    }
    tracing::Span::current().record("trace_id", span.trace_id());
    span
}

/// Short, and with nothing that could confuse a log.
fn is_plain(name: &[u8]) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.iter().all(|b| b.is_ascii_alphanumeric() || b"-_.:/".contains(b))
}
