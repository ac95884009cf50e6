//! Who holds a task, when hosts open a session for each call or name every agent alike.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    plans::steps::{Editor, Steps, assert_refused, assert_says, check, split, task, with, yard},
    protocol::piped::Piped,
    support::{SECRET, Shell},
};

#[tokio::test]
async fn with_a_session_for_each_call_the_subject_finishes_its_task() {
    let (_yard, acme) = yard().await;
    let [first, second] = acme.add([task("First", &[]), task("Second", &[])]).await;
    let anew = async |tool, arguments| Editor::open(&acme).await.call(tool, arguments).await;

    anew("next_task", json!({})).await.unwrap();
    anew("update_task", json!({"taskId": first})).await.unwrap();
    assert_says(
        &anew("next_task", json!({})).await.unwrap(),
        &["# Second", "These run under your own identity", "First `T-1`"],
    );
    assert_refused(acme.as_subject("other").err("verify_task", check(&first, 90)).await, "CONFLICT", "is held by");
    anew("verify_task", check(&first, 40)).await.unwrap();
    assert_eq!(anew("verify_task", check(&first, 90)).await.unwrap()["task"]["status"], "completed");

    let loser = Editor::open(&acme).await;
    loser.call("execute_task", json!({"taskId": second})).await.unwrap();
    anew("execute_task", json!({"taskId": second})).await.unwrap();
    assert_refused(loser.call("verify_task", check(&second, 90)).await.unwrap_err(), "CONFLICT", "no longer hold");
}

#[tokio::test]
async fn every_plan_tool_takes_agent_and_renews_that_agents_lease() {
    let (yard, acme) = yard().await;
    for tool in acme.tools().await.iter().filter(|tool| !tool["name"].as_str().unwrap().starts_with("task_")) {
        assert!(tool["inputSchema"]["properties"]["agent"].is_object(), "{}", tool["name"]);
    }
    let [id] = acme.add([task("A", &[])]).await;
    acme.ok("next_task", json!({"agent": "ann", "lease_seconds": 600})).await;
    for (tool, arguments) in [
        ("list_tasks", json!({})),
        ("query_task", json!({"query": "A"})),
        ("split_tasks", split("append", [task("B", &[])])),
        ("init_project_rules", json!({})),
        ("list_events", json!({})),
        ("request_approval", json!({"taskId": id, "question": "May I?", "wait_seconds": 0})),
    ] {
        yard.advance(Duration::from_secs(400)).await;
        acme.ok(tool, with(arguments, json!({"agent": "ann"}))).await;
        assert_eq!(
            acme.detail(&id).await["holder"]["leaseUntil"],
            json!(yard.now() + Duration::from_secs(600)),
            "{tool}"
        );
    }
}

#[tokio::test]
async fn an_empty_project_and_an_unknown_tag_are_not_finished_work() {
    let (_yard, acme) = yard().await;
    acme.in_project("shop").add([with(task("A", &[]), json!({"tags": ["backend", "db"]}))]).await;

    let empty = acme.ok("next_task", json!({})).await;
    assert_says(&empty, &["Project \"default\" has no tasks", "These projects have: shop."]);
    let untagged = acme.in_project("shop").ok("next_task", json!({"tags": ["back-end"]})).await;
    assert_says(&untagged, &["project \"shop\" has the tag back-end", "these tags: backend, db."]);
    for reply in [empty, untagged] {
        assert!(
            reply["reason"] == "done" && !reply["guidance"].as_str().unwrap().contains("Nothing is left"),
            "{reply}"
        );
    }
}

/// `taskyard stdio` in a folder of its own, whose agent always calls itself `claude`.
struct Process(Piped);

impl Process {
    async fn start(shell: &Shell, folder: &str, client: &str) -> Self {
        Self(Piped::of_client(client, shell.at(folder).command("stdio --project shop")).await)
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.0.call(tool, with(arguments, json!({"agent": "claude"}))).await
    }
}

#[tokio::test]
async fn two_live_processes_of_one_name_are_two_agents_and_a_dead_ones_task_is_free_at_once() {
    let shell = Shell::new().await.with("TASKYARD_JWT_SECRET", SECRET);
    let mut one = Process::start(&shell, "main", "claude-code").await;
    let mut two = Process::start(&shell, "feature", "codex").await;
    one.call("split_tasks", split("append", [task("First", &[]), task("Second", &[])])).await;

    assert_eq!(one.call("next_task", json!({})).await["data"]["task"]["name"], "First");
    assert_eq!(two.call("next_task", json!({})).await["data"]["task"]["name"], "Second");
    assert_eq!(one.call("next_task", json!({})).await["data"]["task"]["holder"]["agent"], "claude");
    for (tool, arguments) in [("execute_task", json!({"taskId": "T-1"})), ("verify_task", check("T-1", 90))] {
        assert!(two.call(tool, arguments).await["error"].as_str().unwrap().contains("still running"), "{tool}");
    }

    // A wait that began before the death ends with it.
    two.call("verify_task", check("T-2", 90)).await;
    let (taken, _) = tokio::join!(two.call("next_task", json!({"wait_seconds": 45})), one.0.child.kill());
    assert_eq!(taken["data"]["task"]["name"], "First");
    let history = two.call("get_task_detail", json!({"taskId": "T-1"})).await["data"]["task"]["history"].take();
    let by: Vec<_> = history
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line["by"].as_str().unwrap().split(", pid").next().unwrap())
        .collect();
    assert_eq!(
        by,
        ["owner/claude (claude-code in main", "owner/claude (claude-code in main", "owner/claude (codex in feature"]
    );

    // As a host does that starts a process for each call.
    two.0.child.kill().await.unwrap();
    let mut three = Process::start(&shell, "feature", "codex").await;
    assert_eq!(three.call("verify_task", check("T-1", 90)).await["data"]["task"]["status"], "completed");
}
