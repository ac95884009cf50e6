use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{TestYard, sample::task_count};

fn spill(key: &str) -> Value {
    json!({"zone_id": "lobby", "task_type": "spot", "priority": 3, "metadata": {"a": 1, "b": 2}, "idempotency_key": key})
}

#[tokio::test]
async fn a_repeated_call_gets_the_first_reply_from_any_replica() {
    let yard = TestYard::new().await;
    let replica = yard.replica().await;
    let clients = [yard.client("acme", "admin").await, replica.client("acme", "admin").await];

    let replies = join_all((0..32).map(|turn| clients[turn % 2].ok("task_create_task", spill("k")))).await;
    let id = &replies[0]["task"]["task_id"];
    clients[0].ok("task_update_status", json!({"task_id": id, "status": "cancelled"})).await;
    yard.restart().await;

    assert!(replies.iter().all(|reply| *reply == replies[0]));
    assert_eq!(clients[0].ok("task_create_task", spill("k")).await, replies[0]);
    assert_eq!(task_count(&clients[0]).await, 1);
}

#[tokio::test]
async fn a_call_is_the_same_if_it_reads_the_same() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let first = acme.ok("task_create_task", spill("k")).await;

    let loose = json!({"idempotency_key": " k", "metadata": "{\"b\": 2, \"a\": 1}", "priority": "3", "task_type": "SPOT",
        "zone_id": " lobby ", "notes": null, "tenant_id": "acme"});

    assert_eq!(acme.ok("task_create_task", loose).await, first);
}

#[tokio::test]
async fn another_call_under_the_key_conflicts() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    acme.ok("task_create_task", spill("k")).await;
    let rules = json!({"rules": "Be kind.", "idempotency_key": "r"});
    acme.in_project("one").ok("init_project_rules", rules.clone()).await;
    let mut other = spill("k");
    other["priority"] = 4.into();

    let refusals = [
        acme.err("task_create_task", other).await,
        acme.err("task_configure", json!({"max_attempts": 2, "idempotency_key": "k"})).await,
        acme.in_project("two").err("init_project_rules", rules).await,
    ];

    for refusal in refusals {
        assert_eq!(refusal.code, "CONFLICT");
        assert!(refusal.message.starts_with("idempotency_key:"), "{refusal:?}");
    }
    assert_eq!(task_count(&acme).await, 1);
}

#[tokio::test]
async fn a_key_belongs_to_one_subject_of_one_tenant_for_a_day() {
    let yard = TestYard::new().await;
    let (acme, zenith) = (yard.client("acme", "admin").await, yard.client("zenith", "admin").await);
    for client in [&acme, &acme.as_subject("other"), &zenith] {
        client.ok("task_create_task", spill("k")).await;
    }
    assert_eq!((task_count(&acme).await, task_count(&zenith).await), (2, 1));

    yard.advance(Duration::from_secs(24 * 3600 - 1)).await;
    zenith.ok("task_create_task", spill("k")).await;
    assert_eq!(task_count(&zenith).await, 1);

    yard.advance(Duration::from_secs(1)).await;
    zenith.ok("task_create_task", spill("k")).await;
    assert_eq!(task_count(&zenith).await, 2);
}

#[tokio::test]
async fn a_refused_call_does_not_use_up_its_key() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "hall", "name": "Hall"}]})).await;
    assert_eq!(acme.err("task_create_task", spill("k")).await.code, "NOT_FOUND");

    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "lobby", "name": "Lobby"}]})).await;

    assert_eq!(acme.ok("task_create_task", spill("k")).await["task"]["zone_name"], "Lobby");
}
