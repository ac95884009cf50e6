//! The limits that are counted in bytes: a tenant's live work, replies and parsed bodies.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{
    Client, Failure, TestYard, eventually,
    sample::{create_task, task_count},
};

async fn add_large(client: &Client) -> Result<Value, Failure> {
    let task = json!({"zone_id": "hall", "task_type": "spot", "notes": "n".repeat(60_000)});
    client.outcome("task_create_task", task).await.map(|mut reply| reply["task"]["task_id"].take())
}

/// Adds tasks of 60 KB until one is refused.
async fn fill(client: &Client) -> (Vec<Value>, Failure) {
    let mut ids = Vec::new();
    while ids.len() < 100 {
        match add_large(client).await {
            Ok(id) => ids.push(id),
            Err(refusal) => return (ids, refusal),
        }
    }
    panic!("nothing was refused");
}

#[tokio::test]
async fn a_full_tenant_takes_no_new_work_and_can_finish_what_it_has() {
    let yard = TestYard::builder().set("memory.tenant_bytes", "320KB").start().await;
    let (replica, acme) = (yard.replica().await, yard.client("acme", "admin").await);
    let elsewhere = replica.client("acme", "admin").await;
    assert_eq!(task_count(&elsewhere).await, 0);

    let (ids, refusal) = fill(&acme).await;
    let small = json!({"zone_id": "dock", "task_type": "spot"});
    while acme.outcome("task_create_task", small.clone()).await.is_ok() {}

    assert_eq!((ids.len(), &*refusal.code), (5, "LIMIT_EXCEEDED"));
    assert!(refusal.message.contains("312.50 KiB (memory.tenant_bytes)"), "{refusal:?}");
    // A process that catches up, and one that loads, come to the same figure.
    yard.restart().await;
    let refusal = acme.err("task_create_task", small.clone()).await;
    assert_eq!(elsewhere.err("task_create_task", small).await, refusal);
    let grow = json!({"task_id": ids[1], "updates": {"metadata": {"log": "m".repeat(20_000)}}});
    assert_eq!(acme.err("task_update_task", grow).await.code, "LIMIT_EXCEEDED");
    add_large(&yard.client("globex", "admin").await).await.unwrap();

    let claimed = acme.ok("task_claim_next", json!({"robot_id": "r1"})).await["task"]["task_id"].take();
    acme.ok("task_update_status", json!({"task_id": claimed, "status": "in_progress"})).await;
    acme.ok("task_update_status", json!({"task_id": claimed, "status": "completed", "completion_rate": 100})).await;
    acme.ok("task_update_status", json!({"task_id": ids[1], "status": "cancelled"})).await;
    add_large(&acme).await.unwrap();
}

#[tokio::test]
async fn the_timer_generates_nothing_in_a_full_tenant_until_there_is_room() {
    let yard = TestYard::builder().set("memory.tenant_bytes", "6KB").start().await;
    let acme = yard.client("acme", "admin").await;
    let slots: Value =
        (10..20).map(|hour| json!({"start": format!("{hour}:00"), "end": format!("{hour}:45")})).collect();
    acme.ok("task_configure", json!({"grace_minutes": 1440})).await;
    let daily = json!({"zone_id": "hall", "task_type": "routine", "frequency": "daily", "time_slots": slots});
    acme.ok("task_create_schedule", daily).await;
    yard.advance_to("2026-03-02T10:00:00Z").await;

    yard.advance_to("2026-03-03T00:00:00Z").await;
    assert_eq!(task_count(&acme).await, 10);

    for task in acme.ok("task_list_tasks", json!({})).await["tasks"].as_array().unwrap() {
        acme.ok("task_update_status", json!({"task_id": task["task_id"], "status": "cancelled"})).await;
    }
    yard.advance_to("2026-03-03T00:05:00Z").await;
    assert_eq!(task_count(&acme).await, 20);
}

#[tokio::test]
async fn large_tenants_together_stay_within_the_process_and_leave_room_for_a_small_one() {
    let yard = TestYard::builder().set("memory.total_bytes", "1MB").start().await;

    let (first, _) = fill(&yard.client("first", "admin").await).await;
    let (second, refusal) = fill(&yard.client("second", "admin").await).await;

    assert_eq!((first.len(), second.len()), (8, 2));
    assert!(refusal.message.contains("memory.total_bytes"), "{refusal:?}");
    create_task(&yard.client("small", "admin").await, "lobby").await;
}

#[tokio::test]
async fn large_replies_wait_for_one_that_is_unsent_while_others_are_served() {
    let yard = TestYard::builder().set("memory.reply_bytes", "2MiB").start().await;
    let (acme, globex) = (yard.client("acme", "admin").await, yard.client("globex", "admin").await);
    for _ in 0..20 {
        add_large(&acme).await.unwrap();
    }
    let task = |n| json!({"name": format!("Step {n}"), "description": "d".repeat(60_000)});
    acme.ok("split_tasks", json!({"updateMode": "append", "tasks": Value::from_iter((0..20).map(task))})).await;
    let waits = async || {
        let text = yard.request("GET", "/metrics").send().await.text().await;
        text.lines().find_map(|line| line.strip_prefix("taskyard_reply_waits_total ")?.parse().ok()).unwrap_or(0)
    };
    let unsent = acme.rpc_request("tools/call", json!({"name": "task_list_tasks", "arguments": {}})).send().await;
    let before: u64 = waits().await;

    // One reads the database, one reads memory, and one is no tool.
    let lists = join_all(["task_list_tasks", "task_get_pending_tasks"].map(|tool| acme.ok(tool, json!({}))));
    let view = async { acme.request("GET", "/api/tasks").send().await.json().await };
    let meanwhile = async {
        eventually("three to wait", async || (waits().await >= before + 3).then_some(())).await;
        create_task(&acme, "lobby").await;
        assert_eq!(task_count(&globex).await, 0);
        drop(unsent);
    };
    let (lists, view, ()) = tokio::join!(lists, view, meanwhile);

    let counts = [&lists[0], &lists[1], &view].map(|reply| reply["tasks"].as_array().unwrap().len());
    assert_eq!(counts, [21, 20, 20]);
}

#[tokio::test]
async fn a_reply_that_could_never_fit_is_refused_with_advice_that_works() {
    let yard = TestYard::builder().set("memory.total_bytes", "4MB").start().await;
    let acme = yard.client("acme", "admin").await;
    for _ in 0..20 {
        add_large(&acme).await.unwrap();
    }

    let refusal = acme.err("task_list_tasks", json!({})).await;

    assert!(refusal.code == "LIMIT_EXCEEDED" && refusal.message.contains("smaller limit"), "{refusal:?}");
    assert_eq!(acme.ok("task_list_tasks", json!({"limit": 5})).await["total"], 20);
}

#[tokio::test]
async fn a_body_that_would_parse_to_more_than_the_budget_is_refused_unparsed() {
    let yard =
        TestYard::builder().set("http.buffered_bytes", 4_000_000).set("memory.total_bytes", "16MB").start().await;
    let acme = yard.client("acme", "admin").await;
    let metadata = json!({"path": vec![[0, 0]; 10_000]});

    for metadata in [metadata.to_string().into(), metadata] {
        let refusal =
            acme.err("task_create_task", json!({"zone_id": "z", "task_type": "spot", "metadata": metadata})).await;
        assert!(refusal.code == "LIMIT_EXCEEDED" && refusal.message.contains("http.buffered_bytes"), "{refusal:?}");
    }
}
