//! A tenant's share of the disk.

use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{Client, TestYard, sample::create_task};

fn plan_task(name: &str) -> Value {
    json!({"updateMode": "append", "tasks": [{"name": name, "description": "Some work that has to be done."}]})
}

/// Rewrites the notes of T-1 until that is refused. Gives how often it was not, and the refusal.
async fn fill(client: &Client) -> (usize, Value) {
    for turn in 0..200 {
        let notes = Uuid::new_v4().to_string().repeat(555);
        let reply = client.call("update_task", json!({"taskId": "T-1", "notes": notes})).await;
        if reply["success"] == false {
            return (turn, reply);
        }
    }
    panic!("8 MB of edits were kept");
}

#[tokio::test]
async fn a_tenant_at_its_quota_adds_nothing_and_still_finishes_and_deletes_its_work() {
    let yard = TestYard::builder().set("database.tenant_bytes", "1MiB").start().await;
    let acme = yard.client("acme", "admin").await;
    let spill = create_task(&acme, "lobby").await;
    for name in ["Rewritten", "Finished", "Deleted"] {
        acme.ok("split_tasks", plan_task(name)).await;
    }

    // Until its rows are counted, what it has replaced counts too.
    let mut edits = 0;
    let refusal = loop {
        let (more, refusal) = fill(&acme).await;
        edits += more;
        yard.tick().await;
        if more == 0 {
            break refusal;
        }
    };

    assert!((22..30).contains(&edits), "{edits} edits of 40 KB");
    assert_eq!(refusal["error_code"], "LIMIT_EXCEEDED");
    assert!(refusal["error"].as_str().unwrap().contains("database.tenant_bytes"), "{refusal}");
    yard.restart().await;
    assert_eq!(acme.err("split_tasks", plan_task("New")).await.code, "LIMIT_EXCEEDED");
    assert_eq!(
        acme.err("task_create_task", json!({"zone_id": "hall", "task_type": "spot"})).await.code,
        "LIMIT_EXCEEDED"
    );
    acme.ok("execute_task", json!({"taskId": "T-2"})).await;
    let summary = "Did the work, and every check of it passes.";
    acme.ok("verify_task", json!({"taskId": "T-2", "score": 100, "summary": summary})).await;
    acme.ok("delete_task", json!({"taskId": "T-3"})).await;
    acme.ok("task_claim_next", json!({"robot_id": "r1"})).await;
    for status in ["in_progress", "completed"] {
        acme.ok("task_update_status", json!({"task_id": spill, "status": status, "completion_rate": 100})).await;
    }
    create_task(&yard.client("zenith", "admin").await, "lobby").await;
}

#[tokio::test]
async fn what_retention_deletes_is_room_again() {
    let yard = TestYard::builder().set("database.tenant_bytes", "1MiB").set("retention_days", 2).start().await;
    let acme = yard.client("acme", "admin").await;
    acme.ok("split_tasks", plan_task("Rewritten")).await;
    fill(&acme).await;

    yard.advance(Duration::from_hours(49)).await;

    assert!(fill(&yard.client("acme", "admin").await).await.0 > 12);
}
