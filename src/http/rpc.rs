//! The little that the edge knows of MCP.

use std::borrow::Cow;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::request::Parts;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{json, value::RawValue};

use super::refusal::Refusal;

/// Versions are dates, so they compare as text.
const FIRST_WITHOUT_HANDSHAKE: &[u8] = b"2026-07-28";
const LIMIT_EXCEEDED: i32 = -32010;

#[derive(Deserialize)]
pub struct Message<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub method: Cow<'a, str>,
    #[serde(default)]
    pub params: Params,
}

#[derive(Default, Deserialize)]
pub struct Params {
    pub name: Option<String>,
    task: Option<IgnoredAny>,
    #[serde(default, rename = "_meta")]
    pub meta: Meta,
}

#[derive(Default, Deserialize)]
pub struct Meta {
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

/// Whether it comes from a client of a protocol version that begins with `initialize`.
pub fn is_handshake(head: &Parts) -> bool {
    let version = head.headers.get("mcp-protocol-version");
    head.uri.path().starts_with("/mcp") && version.is_none_or(|version| version.as_bytes() < FIRST_WITHOUT_HANDSHAKE)
}

/// People paste the URL with a slash at its end, and a redirect would lose their token.
pub fn forgive_trailing_slash(head: &mut Parts) {
    if head.uri.path() == "/mcp/" {
        head.uri = http::Uri::from_static("/mcp");
    }
}

/// A 429 ends the session of some handshake clients, so their tool calls get the refusal as a result.
pub fn refuse(refusal: Refusal, handshake: bool, request: &[u8]) -> Result<Response, Refusal> {
    let call = handshake.then(|| serde_json::from_slice::<Message>(request).ok()).flatten();
    let Some(Message { id: Some(id), params, .. }) = call.filter(|message| message.method == "tools/call") else {
        return Err(refusal);
    };
    refusal.record();
    let envelope = refusal.envelope();
    let reply = if params.task.is_some() {
        // The client expects a task, and could not read a tool's result.
        let data = json!({"error_code": envelope["error_code"]});
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": LIMIT_EXCEEDED, "message": envelope["error"], "data": data}})
    } else {
        let content = json!([{"type": "text", "text": envelope.to_string()}]);
        json!({"jsonrpc": "2.0", "id": id, "result": {"content": content, "structuredContent": envelope, "isError": true}})
    };
    Ok(Json(reply).into_response())
}
