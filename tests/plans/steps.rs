//! The steps that most tests take.

use serde_json::{Value, json};

use crate::support::{Client, Failure, TestYard};

pub const SUMMARY: &str = "Did the work, and every check of it passes.";

pub async fn yard() -> (TestYard, Client) {
    let yard = TestYard::new().await;
    let client = yard.client("acme", "admin").await;
    (yard, client)
}

pub fn task(name: &str, dependencies: &[&str]) -> Value {
    json!({"name": name, "description": "Some work that has to be done.", "dependencies": dependencies})
}

pub fn under(parent: &str, name: &str) -> Value {
    with(task(name, &[]), json!({"parent": parent}))
}

pub fn changing(name: &str, path: &str) -> Value {
    with(task(name, &[]), json!({"relatedFiles": [{"path": path, "type": "TO_MODIFY"}]}))
}

pub fn agent(name: &str) -> Value {
    json!({"agent": name})
}

/// The names of the client's tasks that a service holds in memory.
pub async fn in_memory(yard: &TestYard, client: &Client) -> Vec<String> {
    let caller = client.caller();
    yard.service()
        .read(&caller)
        .await
        .unwrap()
        .plans
        .plan(&caller.project)
        .tasks()
        .map(|task| task.name.clone())
        .collect()
}

/// `base` with more fields.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn split(mode: &str, tasks: impl IntoIterator<Item = Value>) -> Value {
    json!({"updateMode": mode, "tasks": Vec::from_iter(tasks)})
}

/// One text field of each of a reply's `tasks`.
pub fn each(data: &Value, field: &str) -> Vec<String> {
    data["tasks"].as_array().unwrap().iter().map(|task| task[field].as_str().unwrap().to_owned()).collect()
}

pub fn check(id: &str, score: u8) -> Value {
    json!({"taskId": id, "score": score, "summary": SUMMARY})
}

#[track_caller]
pub fn assert_refused(failure: Failure, code: &str, saying: &str) {
    assert!(failure.code == code && failure.message.contains(saying), "wanted {code} with {saying:?}: {failure:?}");
}

#[track_caller]
pub fn assert_says(data: &Value, phrases: &[&str]) {
    let guidance = data["guidance"].as_str().unwrap();
    for phrase in phrases {
        assert!(guidance.contains(phrase), "{phrase:?} is not in:\n{guidance}");
    }
}

pub trait Steps {
    /// Appends tasks, and gives their ids.
    async fn add<const N: usize>(&self, tasks: [Value; N]) -> [String; N];
    async fn finish(&self, id: &str);
    async fn detail(&self, id: &str) -> Value;
    async fn change(&self, id: &str, fields: Value) -> Value;
    /// The whole plan.
    async fn all(&self) -> Value;
    async fn names(&self, status: &str) -> Vec<String>;
    /// The name of the task that `next_task` gives, or the reason for none.
    async fn next(&self, arguments: Value) -> String;
}

impl Steps for Client {
    async fn add<const N: usize>(&self, tasks: [Value; N]) -> [String; N] {
        each(&self.ok("split_tasks", split("append", tasks)).await, "id").try_into().unwrap()
    }

    async fn finish(&self, id: &str) {
        self.ok("execute_task", json!({"taskId": id})).await;
        self.ok("verify_task", check(id, 100)).await;
    }

    async fn detail(&self, id: &str) -> Value {
        self.ok("get_task_detail", json!({"taskId": id})).await["task"].take()
    }

    async fn change(&self, id: &str, fields: Value) -> Value {
        self.ok("update_task", with(json!({"taskId": id}), fields)).await["task"].take()
    }

    async fn all(&self) -> Value {
        json!({"tasks": self.ok("list_tasks", json!({"pageSize": 1000})).await["tasks"]})
    }

    async fn names(&self, status: &str) -> Vec<String> {
        each(&self.ok("list_tasks", json!({"status": status, "pageSize": 1000})).await, "name")
    }

    async fn next(&self, arguments: Value) -> String {
        let data = self.ok("next_task", arguments).await;
        data["task"]["name"].as_str().or(data["reason"].as_str()).unwrap().to_owned()
    }
}

pub fn hello() -> Value {
    json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "editor", "version": "1"}})
}

/// A connection with a session of its own, as an editor has.
pub struct Editor {
    client: Client,
    session: String,
}

impl Editor {
    pub async fn open(client: &Client) -> Self {
        let reply = client.rpc_request("initialize", hello()).send().await;
        Self { client: client.clone(), session: reply.header("mcp-session-id").to_owned() }
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value, Failure> {
        let request = self.client.rpc_request("tools/call", json!({"name": tool, "arguments": arguments}));
        let mut response = request.header("mcp-session-id", &self.session).send().await.json().await;
        let mut envelope = response["result"]["structuredContent"].take();
        match (envelope["error_code"].as_str(), envelope["error"].as_str()) {
            (Some(code), Some(message)) => Err(Failure { code: code.into(), message: message.into() }),
            _ => Ok(envelope["data"].take()),
        }
    }
}
