//! The little that the edge knows of MCP.

use axum::response::Response;
use http::request::Parts;

use super::refusal::Refusal;
use crate::mcp;

/// Whether it comes from a client of a protocol version that begins with `initialize`.
pub fn is_handshake(head: &Parts) -> bool {
    let version = head.headers.get("mcp-protocol-version");
    // Versions are dates, so they compare as text.
    head.uri.path().starts_with("/mcp") && version.is_none_or(|version| version.as_bytes() < mcp::STATELESS.as_bytes())
}

/// People paste the URL with a slash at its end, and a redirect would lose their token.
pub fn is_endpoint(head: &Parts) -> bool {
    matches!(head.uri.path(), "/mcp" | "/mcp/")
}

/// A 429 ends the session of some handshake clients, so their tool calls get the refusal as a result.
pub fn refuse(refusal: Refusal, handshake: bool, request: &[u8]) -> Result<Response, Refusal> {
    match handshake.then(|| mcp::refused_call(request, refusal.error())).flatten() {
        Some(response) => {
            refusal.record();
            Ok(response)
        }
        None => Err(refusal),
    }
}
