//! A renewed lease is stored apart from its task, and nobody can tell.

use std::time::Duration;

use serde_json::{Value, json};
use taskyard_service::Touched;

use crate::{
    plans::steps::{Steps, task, yard},
    support::{Client, TestYard, sample::create_task},
};

const MINUTE: Duration = Duration::from_secs(60);

/// The kinds of record that a call writes.
async fn written(yard: &TestYard, client: &Client, tool: &str, arguments: Value) -> Vec<String> {
    let mut watch = yard.service().watch(&client.caller());
    client.ok(tool, arguments).await;
    let Touched::Keys(keys) = watch.next().await else { panic!("{tool} replaced everything") };
    keys.iter().map(|(kind, _)| kind.to_string()).collect()
}

#[tokio::test]
async fn no_way_of_renewing_rewrites_the_task() {
    let (yard, acme) = yard().await;
    let ([planned], spill) = (acme.add([task("A", &[])]).await, create_task(&acme, "lobby").await);
    acme.ok("next_task", json!({"agent": "ann", "lease_seconds": 300})).await;
    acme.ok("task_claim_next", json!({"robot_id": "r1"})).await;

    for (tool, arguments, kind) in [
        ("update_task", json!({"taskId": planned, "agent": "ann"}), "plan_renewal"),
        ("execute_task", json!({"taskId": planned, "agent": "ann"}), "plan_renewal"),
        ("task_heartbeat", json!({"task_id": spill, "robot_id": "r1", "completion_rate": 40}), "fleet_renewal"),
        ("next_task", json!({"agent": "ann"}), "plan_renewal"),
        ("task_claim_next", json!({"robot_id": "r1"}), "fleet_renewal"),
    ] {
        yard.advance(MINUTE).await;
        assert_eq!(written(&yard, &acme, tool, arguments).await, [kind], "{tool}");
    }
}

#[tokio::test]
async fn every_reader_sees_a_renewal_and_none_outlives_its_lease() {
    let (yard, acme) = yard().await;
    let replica = yard.replica().await;
    let there = replica.client("acme", "admin").await;
    let ([planned], spill) = (acme.add([task("A", &[])]).await, create_task(&acme, "lobby").await);
    acme.ok("next_task", json!({"agent": "ann", "lease_seconds": 600})).await;
    acme.ok("task_claim_next", json!({"robot_id": "r1"})).await;
    yard.advance(MINUTE).await;
    acme.change(&planned, json!({"agent": "ann"})).await;
    let beat = acme.ok("task_heartbeat", json!({"task_id": spill, "robot_id": "r1", "completion_rate": 40})).await;
    assert_eq!(beat["task"]["lease_expires_at"], "2026-03-02T08:06:00Z");

    yard.restart().await;
    for client in [&acme, &there] {
        assert_eq!(client.ok("task_list_tasks", json!({})).await["tasks"][0], beat["task"]);
        assert_eq!(client.detail(&planned).await["holder"]["leaseUntil"], "2026-03-02T08:11:00Z");
    }

    // The replica hears of all this at once.
    acme.change(&planned, json!({"agent": "ann", "release": true})).await;
    acme.ok("next_task", json!({"agent": "bob", "lease_seconds": 60})).await;
    acme.ok("task_update_status", json!({"task_id": spill, "status": "in_progress", "completion_rate": 50})).await;
    assert_eq!(there.detail(&planned).await["holder"]["leaseUntil"], "2026-03-02T08:02:00Z");
    assert_eq!(there.ok("task_get_task", json!({"task_id": spill})).await["task"]["completion_rate"], 50.0);
}
