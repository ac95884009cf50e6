//! The built binary as a server, and the calls that many scenarios make.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use taskyard_core::Clock;
use taskyard_service::{
    auth::{Grant, Scopes, Secrets},
    config::Settings,
};
use tempfile::TempDir;

use crate::{
    Bench,
    http::{Client, Connection, Endpoint},
    process::Process,
};

pub const TENANT: &str = "acme";
const SECRET: &str = "a secret for the benchmark's own servers";
/// Limits that one tenant's load would pass. They are still checked.
const RAISED_LIMITS: [(&str, &str); 3] = [
    ("TASKYARD_RATE_LIMIT", "10000000"),
    ("TASKYARD_LIMITS_UNFINISHED_TASKS", "100000000"),
    ("TASKYARD_LIMITS_RUNNING_JOBS", "100000"),
];

pub struct Yard {
    pub endpoint: Endpoint,
    /// A client of [`TENANT`].
    pub client: Client,
    _process: Process,
    _folder: Option<TempDir>,
}

/// The binary that is measured.
pub fn program() -> PathBuf {
    std::env::var_os("TASKYARD_BIN")
        .map_or(env!("CARGO_BIN_EXE_taskyard").into(), |path| crate::repository("").join(path))
}

/// The binary on a data folder, with none of the caller's own settings.
pub fn binary(data: &Path) -> Command {
    let mut command = Command::new(program());
    command.env_clear().env("TASKYARD_DATA_DIR", data).env("TASKYARD_JWT_SECRET", SECRET).stdin(Stdio::null());
    command
}

/// The command that serves a data folder on a free port.
pub fn serve(data: &Path, variables: &[(&str, &str)]) -> Command {
    let mut command = binary(data);
    command.env("TASKYARD_LISTEN", "127.0.0.1:0").envs(RAISED_LIMITS).envs(variables.iter().copied());
    command
}

/// The settings of this process's own use of a data folder.
pub fn settings(data: &Path) -> Result<Settings> {
    let chosen = [("data_dir", data.to_str().context("The path is not UTF-8")?), ("jwt_secret", SECRET)];
    taskyard::settings::load(None, RAISED_LIMITS.map(|(name, value)| (name.into(), value.into())), &chosen)
}

pub fn token(tenant: &str) -> Result<String> {
    token_of(tenant, "bench")
}

pub fn token_of(tenant: &str, subject: &str) -> Result<String> {
    let secrets = Secrets::load(&taskyard::settings::with(&[("jwt_secret", SECRET)])?)?.context("No secret")?;
    let ttl = Duration::from_secs(24 * 3600);
    let grant = Grant { tenant: tenant.parse()?, subject: subject.parse()?, scopes: Scopes::ADMIN, ttl };
    secrets.issue(&grant, Clock::system().now())
}

impl Yard {
    pub async fn empty(bench: &Bench) -> Result<Self> {
        Self::owning(bench, bench.folder()?, &[]).await
    }

    /// On a folder that goes when the server does.
    pub async fn owning(bench: &Bench, folder: TempDir, variables: &[(&str, &str)]) -> Result<Self> {
        let mut yard = Self::start(bench, folder.path(), variables).await?;
        yard._folder = Some(folder);
        Ok(yard)
    }

    /// Resolves once the tenant is in memory.
    pub async fn start(bench: &Bench, data: &Path, variables: &[(&str, &str)]) -> Result<Self> {
        let mut process = Process::start(bench, &mut serve(data, variables))?;
        let endpoint = process.listening()?;
        let mut connection = endpoint.connection().await?;
        let client = Client::handshake(&token(TENANT)?, &mut connection).await?;
        // Of a zone with no tasks, so that its reply takes no memory.
        connection.call(&client, "task_get_pending_tasks", r#"{"zone_ids":["none"]}"#).await?;
        Ok(Self { endpoint, client, _process: process, _folder: None })
    }

    pub async fn tenant(&self, tenant: &str) -> Result<Client> {
        Client::handshake(&token(tenant)?, &mut self.endpoint.connection().await?).await
    }

    /// Resident bytes, once the server has had time to give back what it no longer needs.
    pub async fn settled_memory(&self, bench: &Bench) -> Result<f64> {
        tokio::time::sleep(Duration::from_millis(bench.scaled(2000, 100))).await;
        self.endpoint.meter.memory()
    }
}

impl Connection {
    /// Creates a task that is due at once, and gives its id.
    pub async fn create(&mut self, client: &Client, zone: usize) -> Result<String> {
        let arguments = format_args!(r#"{{"zone_id":"zone-{zone}","task_type":"routine"}}"#);
        self.call(client, "task_create_task", arguments).await?.require(r#""status":"pending""#)?.text("task_id")
    }

    pub async fn get(&mut self, client: &Client, id: &str) -> Result<()> {
        self.call(client, "task_get_task", format_args!(r#"{{"task_id":"{id}"}}"#)).await?.require(id).map(drop)
    }

    /// `more` is further arguments, each after a comma.
    pub async fn set_status(&mut self, client: &Client, id: &str, status: &str, more: &str) -> Result<()> {
        let wanted = format!(r#""status":"{status}""#);
        let arguments = format_args!(r#"{{"task_id":"{id}",{wanted}{more}}}"#);
        self.call(client, "task_update_status", arguments).await?.require(&wanted).map(drop)
    }

    /// Creates a task, then claims, starts and completes the first in the queue.
    pub async fn life_cycle(&mut self, client: &Client, step: usize) -> Result<()> {
        // Robots stay out of a zone that is being worked, so each unfinished task has its own.
        self.create(client, step % 100_000).await?;
        let robot = self.number;
        let claim = self.call(client, "task_claim_next", format_args!(r#"{{"robot_id":"robot-{robot}"}}"#)).await?;
        ensure!(!claim.has(r#""resumed":true"#), "A robot got back a task that it had completed");
        let id = claim.require(r#""status":"assigned""#)?.text("task_id")?;
        self.set_status(client, &id, "in_progress", "").await?;
        self.set_status(client, &id, "completed", r#","completion_rate":100"#).await
    }
}
