//! The work that the tests' jobs wait on.

use serde_json::{Value, json};

use crate::support::{Client, TestYard};

/// A yard, and an admin of one tenant.
pub async fn yard() -> (TestYard, Client) {
    let yard = TestYard::builder().tools(crate::protocol::fixtures::registry()).start().await;
    let acme = yard.client("acme", "admin").await;
    (yard, acme)
}

pub fn approve(comment: &str) -> Value {
    json!({"action": "accept", "content": {"approved": true, "comment": comment}})
}

pub fn approval_of(task: &str) -> Value {
    json!({"taskId": task, "question": "May I drop the old table?"})
}

pub fn plan_of(name: &str) -> Value {
    let task = json!({"name": name, "description": "Something that needs doing.", "implementationGuide": "Do it."});
    json!({"updateMode": "append", "tasks": [task]})
}

pub fn claim_by(robot: &str) -> Value {
    json!({"robot_id": robot, "wait_seconds": 600})
}

pub trait Work {
    /// A pending task of the fleet.
    async fn create(&self, zone: &str) -> String;
    /// One that robot `r1` has begun.
    async fn begun(&self) -> String;
    async fn report(&self, task: &str, percent: u8);
    async fn complete(&self, task: &str);
    async fn task(&self, task: &str) -> Value;
    /// A task of the plan.
    async fn plan(&self, name: &str) -> String;
}

impl Work for Client {
    async fn create(&self, zone: &str) -> String {
        let data = self.ok("task_create_task", json!({"zone_id": zone, "task_type": "routine"})).await;
        data["task"]["task_id"].as_str().unwrap().into()
    }

    async fn begun(&self) -> String {
        let task = self.create("lobby").await;
        self.ok("task_claim_next", json!({"robot_id": "r1"})).await;
        self.ok("task_update_status", json!({"task_id": task, "status": "in_progress", "robot_id": "r1"})).await;
        task
    }

    async fn report(&self, task: &str, percent: u8) {
        self.ok("task_heartbeat", json!({"task_id": task, "robot_id": "r1", "completion_rate": percent})).await;
    }

    async fn complete(&self, task: &str) {
        let done = json!({"task_id": task, "status": "completed", "robot_id": "r1", "completion_rate": 100});
        self.ok("task_update_status", done).await;
    }

    async fn task(&self, task: &str) -> Value {
        self.ok("task_get_task", json!({"task_id": task})).await["task"].take()
    }

    async fn plan(&self, name: &str) -> String {
        self.ok("split_tasks", plan_of(name)).await["tasks"][0]["id"].as_str().unwrap().into()
    }
}
