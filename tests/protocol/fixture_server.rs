//! Serves the conformance suite's fixtures on the product's own router, until its input ends.
//! `tests/clients/conformance.test.mjs` starts it and reads its first line.

#![allow(unreachable_pub, reason = "no crate can use this one")]

mod fixtures;
#[path = "../support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "it needs little of the harness")]
mod support;

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use taskyard_core::Clock;
use taskyard_server::http::App;
use tokio::{io::AsyncReadExt, net::TcpListener};

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let yard = support::TestYard::builder().clock(Clock::system()).tools(fixtures::registry()).start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    println!("{}", json!({"url": url, "token": yard.client("conformance", "admin").await.token()}));
    let serving = axum::serve(listener, Router::new().fallback(ask_first).with_state(yard.app()));
    let (mut input, mut ignored) = (tokio::io::stdin(), Vec::new());
    tokio::select! {
        served = serving => served,
        read = input.read_to_end(&mut ignored) => read.map(drop),
    }
}

/// `test_tool_with_task` asks for a name before its job exists, which no tool of the product does. That round is
/// played here, and the answer reaches the job as an argument.
async fn ask_first(State(app): State<App>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let mut body = to_bytes(body, 1 << 20).await.unwrap();
    let mut message: Value = serde_json::from_slice(&body).unwrap_or_default();
    if message["params"]["name"] == "test_tool_with_task" {
        let name = message["params"]["inputResponses"]["user_name"]["content"]["name"].clone();
        if name.is_null() {
            let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
            let ask = json!({"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": form}});
            let result = json!({"resultType": "input_required", "inputRequests": {"user_name": ask}});
            return Json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result})).into_response();
        }
        message["params"]["arguments"]["label"] = name;
        body = message.to_string().into();
        parts.headers.remove("content-length");
    }
    app.handle(Request::from_parts(parts, Body::from(body))).await
}
