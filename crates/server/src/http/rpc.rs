//! The little that the edge knows of MCP.

use axum::response::Response;
use http::{Method, request::Parts};

use super::refusal::Refusal;
use crate::mcp;

/// The methods, other than a tool's call, whose answers hold what tenants wrote.
const READING: [&str; 5] = ["resources/read", "resources/list", "prompts/get", "tasks/get", "tasks/list"];

/// Whether it comes from a client of a protocol version that begins with `initialize`.
pub(crate) fn is_handshake(head: &Parts) -> bool {
    let version = head.headers.get("mcp-protocol-version");
    // Versions are dates, so they compare as text.
    head.uri.path().starts_with("/mcp") && version.is_none_or(|version| version.as_bytes() < mcp::STATELESS.as_bytes())
}

/// People paste the URL with a slash at its end, and a redirect would lose their token.
pub(crate) fn is_endpoint(head: &Parts) -> bool {
    matches!(head.uri.path(), "/mcp" | "/mcp/")
}

/// Whether it changes nothing and calls no tool, and so can be served twice.
pub(crate) fn only_reads(head: &Parts, body: &[u8]) -> bool {
    if !is_endpoint(head) {
        return head.method == Method::GET;
    }
    // Nearly every message is a tool's call, and is spared the parse.
    let is_call = body.windows(12).take(128).any(|text| text == b"\"tools/call\"");
    !is_call && READING.contains(&&*mcp::Peek::at(body).method)
}

/// A 429 ends the session of some handshake clients, so their tool calls get the refusal as a result.
pub(crate) fn refuse(refusal: Refusal, handshake: bool, request: &[u8]) -> Result<Response, Refusal> {
    match handshake.then(|| mcp::refused_call(request, refusal.error())).flatten() {
        Some(response) => {
            refusal.record();
            Ok(response)
        }
        None => Err(refusal),
    }
}
