//! A folder of Shrimp's files and a database to import them into.

use serde_json::{Value, json};

use crate::support::{Client, Shell, TestYard, with};

/// A file with no fault in it.
pub const SAMPLE: &str = include_str!("fixtures/tasks.json");

pub fn sample() -> Value {
    serde_json::from_str(SAMPLE).unwrap()
}

/// A sound pending task, named after its id, with `changes` made to it.
pub fn task(id: &str, changes: Value) -> Value {
    let task = json!({
        "id": id,
        "name": format!("Task {id}"),
        "description": "Something to be done.",
        "status": "pending",
        "dependencies": [],
        "createdAt": "2025-06-01T08:00:00.000Z",
        "updatedAt": "2025-06-01T08:00:00.000Z",
    });
    with(task, changes)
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

pub struct Desk(Shell);

impl std::ops::Deref for Desk {
    type Target = Shell;

    fn deref(&self) -> &Shell {
        &self.0
    }
}

impl Desk {
    pub async fn new() -> Self {
        Self(Shell::new().await)
    }

    /// A desk that has imported the tasks, and the report.
    pub async fn with(tasks: &[Value]) -> (Self, String) {
        let desk = Self::new().await;
        desk.write("tasks.json", file_of(tasks));
        let report = desk.import("tasks.json");
        (desk, report)
    }

    /// The report of an import that must succeed.
    #[track_caller]
    pub fn import(&self, arguments: &str) -> String {
        self.ok(&format!("import shrimp --tenant acme {arguments}"))
    }

    /// The message of an import that must fail, and leave the plan empty.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        let ran = self.run(&format!("import shrimp --tenant acme {arguments}"));
        assert_eq!(ran.code, 1, "{}", ran.out);
        assert_eq!(self.export(""), json!({"tasks": []}));
        ran.err
    }

    #[track_caller]
    pub fn export(&self, arguments: &str) -> Value {
        self.ok(&format!("export shrimp --tenant acme {arguments}")).parse().unwrap()
    }

    /// The service on this database, and an agent that may do anything in it.
    pub async fn serve(&self) -> (TestYard, Client) {
        let yard = TestYard::builder().database(self.database.clone()).start().await;
        let agent = yard.client("acme", "admin").await;
        (yard, agent)
    }
}
