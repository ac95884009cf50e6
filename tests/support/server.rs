//! The built binary, as a child process on a free port.

use std::{
    fs,
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::Arc,
};

use nix::{sys::signal::Signal, unistd::Pid};
use parking_lot::RwLock;
use serde_json::Value;
use taskyard_core::Clock;
use taskyard_service::{auth::Secrets, config::variable};
use tempfile::NamedTempFile;

use super::{
    Client, Request, SECRET, TestDatabase, eventually, http_client,
    wire::{Route, Target},
};

const BINARY: &str = env!("CARGO_BIN_EXE_taskyard");

/// Dropping it kills the process.
pub struct Server {
    launcher: Command,
    child: Child,
    log: NamedTempFile,
    route: Route,
    url: String,
    variables: Vec<(String, String)>,
    database: Arc<TestDatabase>,
}

impl Server {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    /// With some settings changed: `[("limits.page_size", "10")]`.
    pub async fn with(settings: &[(&str, &str)]) -> Self {
        Self::on(Arc::new(TestDatabase::new().await), settings).await
    }

    /// On a database that others may be using.
    pub async fn on(database: Arc<TestDatabase>, settings: &[(&str, &str)]) -> Self {
        Self::launch(database, settings, Self::binary()).await
    }

    /// Started by `wrapper`, which gets the binary as its last argument and must `exec` it.
    pub async fn wrapped(database: Arc<TestDatabase>, mut wrapper: Command) -> Self {
        wrapper.arg(BINARY);
        Self::launch(database, &[], without_settings(wrapper)).await
    }

    async fn launch(database: Arc<TestDatabase>, settings: &[(&str, &str)], mut launcher: Command) -> Self {
        let chosen = [("listen", "127.0.0.1:0"), ("jwt_secret", SECRET)].into_iter().chain(settings.iter().copied());
        let settings = database.settings().into_iter().chain(chosen.map(|(key, value)| (key.into(), value.into())));
        let variables: Vec<_> = settings.map(|(key, value)| (variable(&key), value)).collect();
        let (child, log) = spawn(launcher.envs(variables.clone()));
        let route = Arc::new(RwLock::new(Target::Remote(http_client(), String::new())));
        let mut server = Self { launcher, child, log, route, url: String::new(), variables, database };
        server.await_listening().await;
        server
    }

    /// The binary, with none of the caller's own `TASKYARD_*` variables.
    pub fn binary() -> Command {
        without_settings(Command::new(BINARY))
    }

    /// The binary with this server's settings, for another of its commands.
    pub fn command(&self) -> Command {
        let mut command = Self::binary();
        command.envs(self.variables.clone()).env("TASKYARD_LISTEN", self.address());
        command
    }

    /// Runs a command that must succeed, and gives its standard output.
    pub async fn run(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } =
            tokio::process::Command::from(self.command()).args(arguments).output().await.unwrap();
        assert!(status.success(), "taskyard {arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// `http://127.0.0.1:PORT`. The port changes on a restart.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn database(&self) -> &Arc<TestDatabase> {
        &self.database
    }

    pub async fn client(&self, tenant: &str, scopes: &str) -> Client {
        let secrets = Secrets::load(&taskyard::settings::load(None, self.variables.clone(), &[]).unwrap()).unwrap();
        Client::new(&self.route, &Arc::new(secrets.expect("a secret")), &Clock::system(), tenant, scopes)
    }

    /// A raw request with no token.
    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(&self.route, method, path)
    }

    /// What the present process has logged so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Waits for a log line for which `wanted` holds.
    pub async fn logged(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually("a log line", async || self.find_line(&wanted)).await
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        nix::sys::signal::kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    /// Sends SIGKILL and waits for the end.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Sends SIGTERM and waits for the end.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.exited().await
    }

    pub async fn exited(&mut self) -> ExitStatus {
        eventually("the server's exit", async || self.child.try_wait().unwrap()).await
    }

    /// Kills the process if it still runs, and starts another. Clients follow it to its new port.
    pub async fn restart(&mut self) {
        self.kill();
        (self.child, self.log) = spawn(&mut self.launcher);
        self.await_listening().await;
    }

    async fn await_listening(&mut self) {
        let line = eventually("the server's start", async || {
            assert!(self.child.try_wait().unwrap().is_none(), "the server stopped: {}", self.log());
            self.find_line(&|line| line["message"] == "listening")
        })
        .await;
        self.url = format!("http://{}", line["address"].as_str().unwrap());
        *self.route.write() = Target::Remote(http_client(), self.url.clone());
    }

    fn find_line(&self, wanted: &impl Fn(&Value) -> bool) -> Option<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).find(wanted)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn without_settings(mut command: Command) -> Command {
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("TASKYARD_")) {
        command.env_remove(name);
    }
    command
}

fn spawn(command: &mut Command) -> (Child, NamedTempFile) {
    let log = NamedTempFile::new().unwrap();
    let output = log.reopen().unwrap();
    command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
    (command.spawn().unwrap(), log)
}
