//! The baselines that this program serves, as a child of itself, with the product's runtime and allocator.

use std::{process::Command, sync::Arc};

use anyhow::Result;
use axum::{Json, Router, routing::post, serve::ListenerExt};
use rmcp::{
    RoleServer, ServerHandler,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ErrorData, ServerCapabilities, ServerConfig},
    service::RequestContext,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, streamable_http_server::session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Native {
    /// Parses a JSON body and sends it back.
    Echo,
    /// Stateless rmcp with a fixed reply.
    Rmcp,
}

impl Native {
    pub fn command(self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--bench", "--serve", &format!("{self:?}").to_lowercase()]);
        Ok(command)
    }

    pub fn serve(self) -> Result<()> {
        tokio::runtime::Runtime::new()?.block_on(async {
            let router = match self {
                Self::Echo => Router::new().route("/mcp", post(async |body: Json<Value>| body)),
                Self::Rmcp => Router::new().route_service("/mcp", no_op()?),
            };
            let listener = taskyard_server::http::bind("127.0.0.1:0".parse()?)?;
            eprintln!("{}", json!({"message": "listening", "address": listener.local_addr()?}));
            Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await?)
        })
    }
}

#[derive(Clone)]
struct Fixed(Arc<CallToolResult>);

fn no_op() -> Result<StreamableHttpService<Fixed, NeverSessionManager>> {
    let result: Value = serde_json::from_str(&std::env::var(super::REPLY_VARIABLE)?)?;
    let handler = Fixed(Arc::new(CallToolResult::structured(result["structuredContent"].clone())));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_sse_keep_alive(None)
        .disable_allowed_hosts();
    Ok(StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config))
}

impl ServerHandler for Fixed {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::clone(&self.0).into())
    }
}
