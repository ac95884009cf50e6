//! `taskyard board`

use std::sync::Arc;

use anyhow::{Context, Result};
use taskyard_service::{config::Settings, tools::Registry};

use super::{
    Flags, board_link, gui,
    local::Whose,
    serve::stop_signal,
    terminal::{
        remote::Remote,
        screen::{self, Page},
    },
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    whose: Whose,
    /// Print the link, and start no browser
    #[arg(long)]
    no_open: bool,
}

pub async fn run(settings: Arc<Settings>, flags: &Flags, Args { whose, no_open }: Args) -> Result<()> {
    if let Some(remote) = Remote::from_variables(&whose, flags)? {
        let link = remote.board();
        Page::of(format!("{link}\nIf it asks you to sign in, paste your token.")).print()?;
        browse(link, no_open).await;
        return Ok(());
    }
    let stop = stop_signal().context("Cannot listen for signals")?;
    let mut settings = Arc::unwrap_or_clone(settings);
    // The link is printed, and is an argument of the browser's process, so its token must open nothing else.
    gui::sign_for_this_run(&mut settings);
    let (service, url) = gui::serve_on_loopback(settings, Arc::new(Registry::standard())).await?;
    let served = async {
        let caller = whose.caller(&service, "owner").await?;
        let link = board_link::link(&gui::signed(service.settings(), &url, &caller)?, &caller.project);
        Page::of(format!("{link}\nThe board of project {} is open until you press Ctrl-C.", caller.project)).print()?;
        tokio::spawn(browse(link, no_open));
        stop.await;
        Ok(())
    };
    let served = served.await;
    service.shutdown().await;
    served
}

async fn browse(link: String, no_open: bool) {
    // A browser that runs in the terminal does not return until it is closed.
    if !no_open && !matches!(tokio::task::spawn_blocking(move || webbrowser::open(&link)).await, Ok(Ok(()))) {
        screen::remark("No browser could be started. Open the link yourself, or name one in BROWSER.");
    }
}
