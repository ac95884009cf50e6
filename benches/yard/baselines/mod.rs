//! What taskyard is measured against.

mod commit;
mod native;

use std::{
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::Result;
pub use commit::{postgres_commit, sqlite_commit};
pub use native::Native;
use serde_json::Value;

use crate::{
    Bench,
    compare::Load,
    http::{Client, Endpoint},
    process::Process,
    repository,
    yard::Yard,
};

/// Holds the result that a no-op server gives to every call.
const REPLY_VARIABLE: &str = "NOOP_RESULT";
const SETUP: &str = "Put Node 22 or later on `PATH` and run `tests/clients/setup`.";

/// A task of ours, whose request and reply the no-op servers copy.
pub struct Sample {
    pub id: String,
    pub result: Value,
}

impl Sample {
    pub async fn of(yard: &Yard) -> Result<Self> {
        let mut connection = yard.endpoint.connection().await?;
        let id = connection.create(&yard.client, 0).await?;
        let reply = connection.call(&yard.client, "task_get_task", format_args!(r#"{{"task_id":"{id}"}}"#)).await?;
        Ok(Self { result: reply.result()?, id })
    }
}

/// A server that answers `task_get_task` without doing anything.
pub struct NoOp {
    pub endpoint: Endpoint,
    id: String,
    _process: Process,
}

impl NoOp {
    pub fn start(bench: &Bench, mut command: Command, sample: &Sample) -> Result<Self> {
        command.env(REPLY_VARIABLE, sample.result.to_string()).stdin(Stdio::null());
        let mut process = Process::start(bench, &mut command)?;
        Ok(Self { endpoint: process.listening()?, id: sample.id.clone(), _process: process })
    }

    /// It gets the same requests as taskyard, token and all, and ignores what it does not need.
    pub fn load<'a>(&'a self, name: &str, client: &'a Client, connections: usize) -> Load<'a> {
        Load::new(name, async move |budget| {
            self.endpoint.drive(connections, budget, async |connection, _| connection.get(client, &self.id).await).await
        })
    }
}

fn installed(path: &str) -> Result<PathBuf, &'static str> {
    Some(repository("tests/clients").join(path)).filter(|path| path.exists()).ok_or(SETUP)
}

/// Runs a script of tests/clients that needs an npm package, or says how to get that.
pub fn node(package: &str, script: &str) -> Result<Command, &'static str> {
    installed(&format!("node_modules/{package}"))?;
    let recent =
        Command::new("node").args(["-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)"]).status();
    recent.ok().filter(|status| status.success()).ok_or(SETUP)?;
    let mut command = Command::new("node");
    command.arg(installed(script)?).env("NODE_ENV", "production");
    Ok(command)
}

pub fn typescript_no_op(major: u8) -> Result<Command, &'static str> {
    let package = if major == 1 { "@modelcontextprotocol/sdk" } else { "@modelcontextprotocol/server" };
    let mut command = node(package, "baselines/noop.mjs")?;
    command.arg(major.to_string());
    Ok(command)
}

pub fn python_no_op(major: u8) -> Result<Command, &'static str> {
    let mut command = Command::new(installed(&format!(".venv{major}/bin/python"))?);
    command.arg(installed("baselines/noop.py")?);
    Ok(command)
}
