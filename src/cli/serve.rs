//! `taskyard serve`

use std::{io, sync::Arc};

use anyhow::{Context, Result};
use taskyard_core::Clock;
use taskyard_server::{http, http::App};
use taskyard_service::{config::Settings, tools::Registry};

use super::banner;

pub(crate) async fn run(settings: Arc<Settings>) -> Result<()> {
    let mut settings = Arc::unwrap_or_clone(settings);
    let stop = stop_signal().context("Cannot listen for signals")?;
    // Each connection is an open file, and many systems start a process with room for only 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(settings.http.connections as u64 + 1024) {
        tracing::warn!(cause = error.to_string(), "cannot raise the limit on open files");
    }
    let listener = http::bind(settings.listen)
        .with_context(|| format!("Cannot listen on {} (choose another with --listen HOST:PORT)", settings.listen))?;
    // With port 0, only now is the address known.
    settings.listen = listener.local_addr()?;
    let bind_metrics = |at| http::bind(at).with_context(|| format!("Cannot listen on {at} (see metrics_listen)"));
    let scraped = settings.metrics_listen.map(bind_metrics).transpose()?;
    let settings = Arc::new(settings);

    let app = App::open(settings.clone(), Clock::system(), Registry::standard()).await?;
    if let Some(listener) = scraped {
        tracing::info!(address = listener.local_addr()?.to_string(), "serving metrics");
        app.serve_metrics(listener);
    }
    app.start_timers();
    banner::show(&settings)?;
    app.serve(listener, stop).await;
    app.shutdown().await;
    tracing::info!("stopped");
    Ok(())
}

/// Resolves on SIGTERM or Ctrl-C. It listens from the moment of the call, so that none is missed during the start.
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    #[cfg(windows)]
    let (mut terminate, mut interrupt) = (tokio::signal::windows::ctrl_close()?, tokio::signal::windows::ctrl_c()?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    })
}
