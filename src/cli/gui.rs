//! The board beside `taskyard stdio`: from the start under Shrimp's `ENABLE_GUI`, or else once a question needs it.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::Router;
use taskyard_core::Clock;
use taskyard_server::{http, http::App};
use taskyard_service::{
    Service,
    auth::{Caller, Grant, Secrets},
    config::Settings,
    jobs::Board,
    tools::Registry,
};
use tokio::{net::TcpListener, sync::OnceCell};

use super::board_link::LinkFile;

const TOKEN_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

type OpenBoard = (Board, Arc<LinkFile>);

/// Opens the service and starts its timers. If `ENABLE_GUI` asks for it, it is also served on loopback, behind the
/// same checks as ever, until it is shut down.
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
        service.start_timers();
        (service, None)
    };
    Ok((service, OwnBoard { tools, open: OnceCell::new_with(open) }))
}

/// The board that a stdio process serves.
pub(super) struct OwnBoard {
    tools: Arc<Registry>,
    open: OnceCell<OpenBoard>,
}

impl OwnBoard {
    /// Opens it if need be, unless `public_url` says that a service has one.
    pub(crate) async fn get(&self, service: &Service, caller: &Caller) -> Option<Board> {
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
        opened
            .inspect_err(|error| tracing::error!(cause = format!("{error:#}"), "cannot open the board"))
            .ok()
            .map(|(board, _)| board.clone())
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open.initialized()
    }

    /// Makes its link lead to the caller's project.
    pub(crate) fn follow(&self, caller: &Caller) {
        self.open.get().inspect(|(_, file)| file.lead_to(&caller.project));
    }
}

async fn serve_board(settings: Arc<Settings>, tools: Arc<Registry>, caller: &Caller) -> Result<(Service, OpenBoard)> {
    let (service, url) = serve_on_loopback(settings, tools, Router::new()).await?;

    let settings = service.settings();
    let signed = format!("{url}#token={}", token_like(caller, settings)?);
    let file = Arc::new(LinkFile::new(&settings.data_dir, signed, caller.project.clone()));
    let (path, kept) = (file.path.display().to_string(), file.clone());
    file.save().with_context(|| format!("Cannot write {path}"))?;
    tokio::spawn(service.stopping().clone().run_until_cancelled_owned(async move { kept.keep_alive().await }));
    tracing::warn!(url, sign_in_link = path, "the board is open");
    Ok((service, (Board { url, sign_in_file: Some(path) }, file)))
}

/// Signs with a secret that nothing else has, so that the board's token ends with this process. Tokens from
/// `taskyard token` are still accepted.
fn sign_for_this_run(settings: &mut Settings) -> Result<()> {
    if !settings.uses_postgres() || settings.jwt_secret.is_some() {
        settings.jwt_secondary_secret = Secrets::load(settings)?.map(Secrets::into_signing);
    }
    settings.jwt_secret = Some(format!("{}{}", uuid::Uuid::new_v4(), uuid::Uuid::new_v4()).into());
    settings.tokens.issue = false;
    Ok(())
}

/// Opens the service, with its timers and `more` routes, and gives the URL of its board.
pub(super) async fn serve_on_loopback(
    settings: Arc<Settings>,
    tools: Arc<Registry>,
    more: Router,
) -> Result<(Service, String)> {
    let (mut settings, listener) = (Arc::unwrap_or_clone(settings), listen()?);
    sign_for_this_run(&mut settings)?;
    (settings.listen, settings.public_url) = (listener.local_addr()?, None);
    let url = format!("{}/board", http::base_url(&settings));
    let app = App::open_with(settings.into(), Clock::system(), tools, more).await?;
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

/// A token with the caller's tenant, subject and scopes.
pub(super) fn token_like(caller: &Caller, settings: &Settings) -> Result<String> {
    let secrets = Secrets::load(settings)?.context("There is no secret to sign the board's token with")?;
    let (tenant, subject) = (caller.tenant().clone(), caller.subject().clone());
    let grant = Grant { tenant, subject, scopes: caller.identity().scopes, ttl: TOKEN_LIFE };
    secrets.issue(&grant, Clock::system().now())
}
