//! A git repository named `shop`, and a shell in it.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::Arc,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, TestDatabase};

pub struct Desk {
    home: Arc<TempDir>,
    pub folder: PathBuf,
    pub database: Arc<TestDatabase>,
    variables: Vec<(String, String)>,
    pub server: Option<Arc<Server>>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    /// With no service: commands use the local database.
    pub async fn local() -> Self {
        let (home, database) = (Arc::new(tempfile::tempdir().unwrap()), Arc::new(TestDatabase::new().await));
        let folder = home.path().join("shop");
        fs::create_dir_all(folder.join(".git")).unwrap();
        fs::write(folder.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        let variable =
            |(key, value): (String, _)| (format!("TASKYARD_{}", key.replace('.', "_").to_uppercase()), value);
        Self {
            home,
            folder,
            variables: database.settings().into_iter().map(variable).collect(),
            database,
            server: None,
        }
    }

    /// With the variables that name a service, and the token of `tester`, an admin of `acme`.
    pub async fn remote() -> Self {
        let server = Server::start().await;
        let token = server.client("acme", "admin").await.token().to_owned();
        let desk = Self::local().await.with("TASKYARD_URL", server.url()).with("TASKYARD_TOKEN", &token);
        Self { server: Some(server.into()), ..desk }
    }

    pub async fn both() -> [Self; 2] {
        [Self::local().await, Self::remote().await]
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut desk = self.at(&self.folder);
        desk.variables.push((name.into(), value.into()));
        desk
    }

    /// On the service, with another token.
    pub async fn as_subject(&self, subject: &str, scopes: &str) -> Self {
        self.with(
            "TASKYARD_TOKEN",
            self.server.as_ref().unwrap().client("acme", scopes).await.as_subject(subject).token(),
        )
    }

    /// In another folder, which is made if need be.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        let folder = self.folder.join(folder);
        fs::create_dir_all(&folder).unwrap();
        let Self { home, database, variables, server, .. } = self;
        Self {
            home: home.clone(),
            folder,
            database: database.clone(),
            variables: variables.clone(),
            server: server.clone(),
        }
    }

    /// In a second worktree of the repository, laid out as git does.
    pub fn worktree(&self, name: &str) -> Self {
        let own = self.at(format!(".git/worktrees/{name}")).folder;
        fs::write(own.join("HEAD"), "ref: refs/heads/other\n").unwrap();
        fs::write(own.join("commondir"), "../..\n").unwrap();
        let desk = self.at(format!("../{name}"));
        fs::write(desk.folder.join(".git"), format!("gitdir: {}\n", own.display())).unwrap();
        desk
    }

    /// The words of `line` are split as a shell would at spaces and single quotes.
    pub fn command(&self, line: &str) -> Command {
        let words = line.split('\'').enumerate().flat_map(|(n, part)| match n % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let mut command = Server::binary();
        command.args(words).env_clear().envs(self.variables.clone()).env("HOME", self.home.path()).env("TZ", "UTC");
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.out
    }

    #[track_caller]
    pub fn data(&self, line: &str) -> Value {
        serde_json::from_str::<Value>(&self.ok(line)).unwrap()["data"].take()
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.data(&format!("call {tool} '{}'", arguments.to_string().replace('\'', "\\u0027")))
    }

    #[track_caller]
    pub fn task(&self, key: &str) -> Value {
        self.data(&format!("plan show {key} --json"))["task"].take()
    }

    #[track_caller]
    pub fn keys(&self, line: &str) -> Vec<String> {
        let data = self.data(&format!("{line} --json"));
        data["tasks"].as_array().unwrap().iter().map(|task| task["key"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, code: i32, phrases: &[&str]) {
        let ran = self.run(line);
        assert_eq!((ran.code, &*ran.out), (code, ""), "{line}: {ran:?}");
        assert_says(&ran.err, phrases);
    }

    /// Adds tasks that are called `Task 1` and so on.
    pub fn fill(&self, count: usize) {
        let task = |n| json!({"name": format!("Task {n}"), "description": "Something to be done."});
        self.call("split_tasks", json!({"updateMode": "append", "tasks": Vec::from_iter((1..=count).map(task))}));
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

/// A command that goes on running, until it is dropped.
pub struct Running {
    pub child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// An agent's `taskyard stdio`.
    pub fn agent(desk: &Desk) -> Self {
        let mut agent = Self::start(desk.command("stdio"));
        let client = json!({"name": "editor", "version": "1"});
        agent.rpc("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}));
        agent.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        agent
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.rpc("tools/call", json!({"name": tool, "arguments": arguments}))["structuredContent"]["data"].take()
    }

    pub fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.output.read_line(&mut line).unwrap(), 0, "it has ended");
        line.trim_end().to_owned()
    }

    fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn rpc(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str::<Value>(&self.line()).unwrap()["result"].take()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
