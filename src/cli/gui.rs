//! The board beside `taskyard stdio`: from the start under Shrimp's `ENABLE_GUI`, or else once a question needs it.

use std::{
    env, fs,
    io::Write,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::{net::TcpListener, sync::OnceCell};

use crate::{
    auth::{Caller, Grant, Secrets},
    base::Clock,
    config::Settings,
    http::{self, App},
    service::{Service, jobs::Board},
    tools::Registry,
};

const TOKEN_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);
const LINK_FILE: &str = "board-link.txt";

/// Opens the service and starts its timers. If `ENABLE_GUI` asks for it, it is also served on loopback, behind the
/// same checks as ever, until it is shut down.
pub async fn open(settings: Arc<Settings>, tools: Arc<Registry>, caller: &Caller) -> Result<Service> {
    Ok(start(settings, tools, caller).await?.0)
}

/// [`open`], with the way to the board.
pub(super) async fn start(
    settings: Arc<Settings>,
    tools: Arc<Registry>,
    caller: &Caller,
) -> Result<(Service, OwnBoard)> {
    let enabled =
        env::var("ENABLE_GUI").is_ok_and(|value| ["true", "1"].contains(&value.trim().to_lowercase().as_str()));
    let (service, open) = if enabled {
        let (service, board) = serve_board(settings, tools.clone(), caller).await?;
        (service, Some(board))
    } else {
        let service = Service::open(settings, Clock::system()).await?;
        tools.register_waits(&service);
        service.start_timers();
        (service, None)
    };
    Ok((service, OwnBoard { tools, open: OnceCell::new_with(open) }))
}

/// The board that a stdio process serves.
pub(super) struct OwnBoard {
    tools: Arc<Registry>,
    open: OnceCell<Board>,
}

impl OwnBoard {
    /// Opens it if need be, unless `public_url` says that a service has one.
    pub async fn get(&self, service: &Service, caller: &Caller) -> Option<Board> {
        if service.settings().public_url.is_some() {
            return None;
        }
        let open = async || {
            let (beside, board) = serve_board(service.settings().clone().into(), self.tools.clone(), caller).await?;
            let stopping = service.stopping().clone();
            tokio::spawn(async move {
                stopping.cancelled().await;
                beside.shutdown().await;
            });
            anyhow::Ok(board)
        };
        let opened = self.open.get_or_try_init(open).await;
        opened.inspect_err(|error| tracing::error!(cause = format!("{error:#}"), "cannot open the board")).ok().cloned()
    }
}

async fn serve_board(settings: Arc<Settings>, tools: Arc<Registry>, caller: &Caller) -> Result<(Service, Board)> {
    let mut settings = Arc::unwrap_or_clone(settings);
    if settings.uses_postgres() && settings.jwt_secret.is_none() {
        sign_for_this_run(&mut settings);
    }
    let (service, url) = serve_on_loopback(settings, tools).await?;

    // Editors keep a server's standard error as a log, so the link with the token goes to a private file.
    let settings = service.settings();
    let file = save(&settings.data_dir, &sign_in_link(settings, &url, caller)?)
        .with_context(|| format!("Cannot write {LINK_FILE} in {}", settings.data_dir.display()))?;
    tracing::warn!(url, sign_in_link = file.display().to_string(), "the board is open");
    Ok((service, Board { url, sign_in_file: Some(file.display().to_string()) }))
}

/// Gives the settings a secret that nothing else has, so that its tokens end with this process.
pub(super) fn sign_for_this_run(settings: &mut Settings) {
    settings.jwt_secret = Some(format!("{}{}", uuid::Uuid::new_v4(), uuid::Uuid::new_v4()).into());
}

/// Opens the service, with its timers, and gives the URL of its board.
pub(super) async fn serve_on_loopback(mut settings: Settings, tools: Arc<Registry>) -> Result<(Service, String)> {
    let listener = listen()?;
    (settings.listen, settings.public_url) = (listener.local_addr()?, None);
    let url = format!("{}/board", http::base_url(&settings));
    let app = App::open(settings.into(), Clock::system(), tools).await?;
    app.start_timers();
    let service = app.service().clone();
    tokio::spawn(async move { app.serve(listener, std::future::pending()).await });
    Ok((service, url))
}

/// On `WEB_PORT`, or on any free port if that is unset or taken, as when a second editor window starts.
fn listen() -> Result<TcpListener> {
    let wanted = env::var("WEB_PORT").unwrap_or_default();
    let port = match wanted.trim() {
        "" => 0,
        text => text.parse().with_context(|| format!("WEB_PORT is {text:?}. Use a number from 1 to 65535"))?,
    };
    let bind = |port| http::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let fall_back = |error: std::io::Error| {
        tracing::warn!(port, cause = error.to_string(), "cannot listen on WEB_PORT, so the board takes a free port");
        bind(0)
    };
    bind(port).or_else(fall_back).context("Cannot listen on loopback for the board")
}

pub(super) fn sign_in_link(settings: &Settings, url: &str, caller: &Caller) -> Result<String> {
    let secrets = Secrets::load(settings)?.context("There is no secret to sign the board's token with")?;
    let (tenant, subject) = (caller.tenant().clone(), caller.subject().clone());
    let grant = Grant { tenant, subject, scopes: caller.identity().scopes, ttl: TOKEN_LIFE };
    let project: String = url::form_urlencoded::byte_serialize(caller.project.as_str().as_bytes()).collect();
    Ok(format!("{url}#token={}&project={project}", secrets.issue(&grant, Clock::system().now())?))
}

fn save(folder: &Path, link: &str) -> std::io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let (path, mut options) = (folder.join(LINK_FILE), fs::OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    writeln!(options.write(true).create(true).truncate(true).open(&path)?, "{link}")?;
    Ok(path)
}
