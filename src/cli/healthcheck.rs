//! `taskyard healthcheck`, so that a container needs no other program for its probe.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use taskyard_service::config::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Ask /ready, which also needs the database, instead of /health
    #[arg(long)]
    ready: bool,
}

pub(crate) async fn run(settings: &Settings, args: Args) -> Result<()> {
    let url = format!("http://{}/{}", settings.local_address(), if args.ready { "ready" } else { "health" });
    // Plain HTTP to this machine needs neither a proxy nor the system's certificates.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(3)).build()?;
    let response = client.get(&url).send().await.with_context(|| format!("No answer from {url}"))?;
    let status = response.status();
    ensure!(status.is_success(), "{url} answered {status}: {}", response.text().await.unwrap_or_default());
    Ok(())
}
