//! A folder of Shrimp's files and a database to import them into.

use std::{fs, process::Output, sync::Arc};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Client, Server, TestDatabase, TestYard};

/// A file with no fault in it.
pub const SAMPLE: &str = include_str!("fixtures/tasks.json");

pub fn sample() -> Value {
    serde_json::from_str(SAMPLE).unwrap()
}

/// A sound pending task, named after its id, with `changes` made to it.
pub fn task(id: &str, changes: Value) -> Value {
    let mut task = json!({
        "id": id,
        "name": format!("Task {id}"),
        "description": "Something to be done.",
        "status": "pending",
        "dependencies": [],
        "createdAt": "2025-06-01T08:00:00.000Z",
        "updatedAt": "2025-06-01T08:00:00.000Z",
    });
    task.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    task
}

pub fn after(id: &str, dependencies: &[&str]) -> Value {
    task(id, json!({"dependencies": dependencies.iter().map(|id| json!({"taskId": id})).collect::<Vec<_>>()}))
}

/// A file with its first task on line 2, and one task a line.
pub fn file_of(tasks: &[Value]) -> String {
    format!("{{\"tasks\": [\n{}\n]}}", tasks.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n"))
}

/// Each task as `id<-dependency,dependency`.
pub fn graph(export: &Value) -> Vec<String> {
    let line = |task: &Value| {
        let links = task["dependencies"].as_array().unwrap().iter().map(|link| link["taskId"].as_str().unwrap());
        format!("{}<-{}", task["id"].as_str().unwrap(), links.collect::<Vec<_>>().join(","))
    };
    export["tasks"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

pub struct Desk {
    folder: TempDir,
    database: Arc<TestDatabase>,
}

impl Desk {
    pub async fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), database: Arc::new(TestDatabase::new().await) }
    }

    /// A desk that has imported the tasks, and the report.
    pub async fn with(tasks: &[Value]) -> (Self, String) {
        let desk = Self::new().await;
        desk.write("tasks.json", file_of(tasks));
        let report = desk.import("tasks.json");
        (desk, report)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn run(&self, verb: &str, arguments: &str) -> Output {
        let mut command = Server::binary();
        command.current_dir(&self.folder).args([verb, "shrimp", "--tenant", "acme"]).args(arguments.split_whitespace());
        for (key, value) in self.database.settings() {
            command.args(["--set", &format!("{key}={value}")]);
        }
        command.output().unwrap()
    }

    #[track_caller]
    fn output(&self, verb: &str, arguments: &str) -> String {
        let output = self.run(verb, arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The report of an import that must succeed.
    #[track_caller]
    pub fn import(&self, arguments: &str) -> String {
        self.output("import", arguments)
    }

    /// The message of an import that must fail, and leave the plan empty.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        let output = self.run("import", arguments);
        assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stdout));
        assert_eq!(self.export(""), json!({"tasks": []}));
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    pub fn export(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output("export", arguments)).unwrap()
    }

    /// The service on this database, and an agent that may do anything in it.
    pub async fn serve(&self) -> (TestYard, Client) {
        let yard = TestYard::builder().database(self.database.clone()).start().await;
        let agent = yard.client("acme", "admin").await;
        (yard, agent)
    }
}
