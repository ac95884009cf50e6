//! What the service says when it starts.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use anyhow::Result;
use serde_json::json;
use taskyard_core::Clock;
use taskyard_server::http::base_url;
use taskyard_service::{
    auth::{Grant, Scopes, Secrets},
    config::Settings,
};

const TOKEN_DAYS: u64 = 30;

/// A person at a terminal gets a token to paste. Output that may be collected as a log never holds one.
pub fn show(settings: &Settings) -> Result<()> {
    let base = base_url(settings);
    let secrets = Secrets::load(settings)?;
    // As it was started, since under `cargo run` the program is not on the PATH.
    let program = std::env::args_os().next().unwrap_or_else(|| "taskyard".into());
    let token_command = format!("{} token --tenant NAME", program.display());
    tracing::info!(
        address = settings.listen.to_string(),
        url = format!("{base}/mcp"),
        database = if settings.uses_postgres() { "postgres" } else { "sqlite" },
        version = env!("CARGO_PKG_VERSION"),
        hint = secrets.as_ref().map(|_| format!("Make a token, under the same settings, with: {token_command}")),
        "listening"
    );
    // A container's terminal is copied to its log, so a deployment gets no token even there.
    let first_run = settings.listen.ip().is_loopback() && settings.public_url.is_none() && io::stdout().is_terminal();
    let Some(secrets) = secrets.filter(|_| first_run) else { return Ok(()) };

    let ttl = Duration::from_secs(TOKEN_DAYS * 24 * 3600);
    let grant = Grant { tenant: "default".parse()?, subject: "owner".parse()?, scopes: Scopes::ADMIN, ttl };
    let token = secrets.issue(&grant, Clock::system().now())?;
    let server =
        json!({"type": "http", "url": format!("{base}/mcp"), "headers": {"Authorization": format!("Bearer {token}")}});
    let configuration = json!({"mcpServers": {"taskyard": server}});
    writeln!(
        io::stdout(),
        "\ntaskyard is running at {base}/mcp\n\n\
         Paste this into your MCP client's configuration:\n\n{configuration:#}\n\n\
         Watch the work on the board:\n\n{base}/board#token={token}\n\n\
         This token is an admin's for the tenant \"default\", for {TOKEN_DAYS} days.\n\
         Make others, under the same settings, with: {token_command}\n"
    )?;
    Ok(())
}
