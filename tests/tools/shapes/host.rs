//! The service in this process, on a copy of a SQLite file and a clock that stands still.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::body::{Body, to_bytes};
use http::{Request, header::CONTENT_TYPE};
use serde_json::Value;
use taskyard_core::{Clock, Record, Replay, effort};
use taskyard_server::{http::App, telemetry::metrics};
use taskyard_service::{
    auth::{Grant, Scopes, Secrets},
    tools::Registry,
};
use taskyard_store::Snapshot;
use tempfile::TempDir;

const FILE: &str = "taskyard.db";
const START: &str = "2026-03-02T08:00:00Z";
const SECRET: &str = "a secret for tenants of awkward shapes";
static TOOLS: LazyLock<Arc<Registry>> = LazyLock::new(Registry::standard);

pub struct Host {
    app: App,
    secrets: Secrets,
    folder: TempDir,
}

/// The database of a [`Host`] that has stopped.
pub struct Saved(TempDir);

/// What this process has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub read_steps: f64,
    pub writer_steps: f64,
    pub writer_seconds: f64,
}

/// The bytes of a tenant's live records and their indexes.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub counted: f64,
    /// What the allocator was asked for.
    pub real: f64,
}

impl Host {
    pub async fn open(from: Option<&Saved>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        if let Some(saved) = from {
            fs::copy(saved.file(), folder.path().join(FILE))?;
        }
        let data = folder.path().to_str().context("The path is not UTF-8")?;
        let settings = taskyard::settings::with(&[("data_dir", data), ("jwt_secret", SECRET), ("rate_limit", "0")])?;
        let secrets = Secrets::load(&settings)?.context("No secret")?;
        let app = App::open(settings.into(), Clock::manual(START.parse().map_err(anyhow::Error::msg)?), TOOLS.clone())
            .await?;
        Ok(Self { app, secrets, folder })
    }

    /// Sends a request, and then does all that it made due. Gives the body, unless that is a stream.
    pub async fn send(&self, tenant: &str, method: &str, path: &str, body: &str) -> Result<(u16, Vec<u8>)> {
        let (subject, ttl) = ("owner".parse()?, Duration::from_secs(3600));
        let grant = Grant { tenant: tenant.parse()?, subject, scopes: Scopes::ADMIN, ttl };
        let token = self.secrets.issue(&grant, self.app.service().now())?;
        let request = Request::builder().method(method).uri(path).header("host", "localhost");
        let request =
            request.header("authorization", format!("Bearer {token}")).header(CONTENT_TYPE, "application/json");
        let answering = Box::pin(self.app.handle(request.body(Body::from(body.to_owned()))?));
        let response = tokio::time::timeout(Duration::from_secs(120), answering).await.context("No answer")?;
        let status = response.status().as_u16();
        let is_stream =
            response.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/event-"));
        let reply = if is_stream { Vec::new() } else { to_bytes(response.into_body(), usize::MAX).await?.to_vec() };
        ensure!(status < 500, "{status}: {}", String::from_utf8_lossy(&reply));
        self.app.service().tick().await?;
        Ok((status, reply))
    }

    /// The `data` of a call that must succeed.
    pub async fn call(&self, tenant: &str, tool: &str, arguments: Value) -> Result<Value> {
        let (status, reply) = self.send(tenant, "POST", &format!("/api/tools/{tool}"), &arguments.to_string()).await?;
        ensure!(status == 200, "{tool} gave {}", String::from_utf8_lossy(&reply));
        Ok(serde_json::from_slice::<Value>(&reply)?["data"].take())
    }

    pub async fn stop(self) -> Result<Saved> {
        self.app.shutdown().await;
        let saved = Saved(self.folder);
        open(&saved.file())?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(saved)
    }
}

fn open(file: &Path) -> Result<rusqlite::Connection> {
    Ok(rusqlite::Connection::open(file)?)
}

impl Saved {
    fn file(&self) -> PathBuf {
        self.0.path().join(FILE)
    }

    /// Loads a tenant's records of the kinds that start with `part`, as a process does.
    pub fn memory(&self, tenant: &str, part: &str) -> Result<Memory> {
        let sql = "SELECT kind, key, body FROM records WHERE tenant = ?1 AND live = 1
                   UNION ALL SELECT ?2, key, body FROM fleet_tasks WHERE tenant = ?1 AND live = 1";
        let rows: Vec<(String, String, String)> = open(&self.file())?
            .prepare(sql)?
            .query_map([tenant, taskyard_fleet::Task::KIND], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let mut snapshot = Snapshot::default();
        let (loaded, spent) = effort::within(Box::new(|_| true), || {
            let mut rows = rows.iter().filter(|(kind, ..)| kind.starts_with(part));
            rows.try_for_each(|(kind, key, body)| snapshot.replay(Replay { kind, key, body: Some(body.as_str()) }))
        });
        loaded.transpose()?;
        Ok(Memory { counted: snapshot.weight() as f64, real: spent.bytes as f64 })
    }
}

impl Work {
    pub fn so_far() -> Self {
        let text = metrics::render();
        let value = |name| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0.0);
        Self {
            read_steps: value(r#"taskyard_steps_total{on="reads"}"#),
            writer_steps: value(r#"taskyard_steps_total{on="writer"}"#),
            writer_seconds: value("taskyard_commit_seconds_sum"),
        }
    }

    pub fn since(self, before: Self) -> Self {
        Self {
            read_steps: self.read_steps - before.read_steps,
            writer_steps: self.writer_steps - before.writer_steps,
            writer_seconds: self.writer_seconds - before.writer_seconds,
        }
    }

    pub fn steps(self) -> f64 {
        self.read_steps + self.writer_steps
    }
}
