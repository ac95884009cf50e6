//! The built binary's commands, run in a folder and on a database of their own.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use taskyard_service::config::variable;
use tempfile::TempDir;

use super::{Server, TestDatabase};

#[derive(Clone)]
pub struct Shell {
    home: Arc<TempDir>,
    pub folder: PathBuf,
    pub database: Arc<TestDatabase>,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Runs a command to its end, with that input.
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let (output, text) = (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Its output if it succeeded, and otherwise its complaint.
    pub fn said(self) -> Result<String, String> {
        if self.code == 0 { Ok(self.out) } else { Err(self.err) }
    }
}

impl Shell {
    /// In the empty folder `shop`.
    pub async fn new() -> Self {
        let (home, database) = (Arc::new(tempfile::tempdir().unwrap()), Arc::new(TestDatabase::new().await));
        let variables = database.settings().into_iter().map(|(key, value)| (variable(&key), value)).collect();
        Self { folder: home.path().into(), home, database, variables }.at("shop")
    }

    /// With one more environment variable.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut shell = self.clone();
        shell.variables.push((name.into(), value.into()));
        shell
    }

    /// In another folder, which is made if need be.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        let folder = self.folder.join(folder);
        fs::create_dir_all(&folder).unwrap();
        Self { folder, ..self.clone() }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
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
        Ran::of(&mut self.command(line), "")
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.out
    }
}
