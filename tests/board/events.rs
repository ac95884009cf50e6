use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};

use crate::{
    board::{fleet_task, plan_task},
    support::{Reply, TestYard},
};

async fn next(stream: &mut Reply) -> (String, Value) {
    let event = stream.next_event().await.expect("the stream ended");
    (event.name, serde_json::from_str::<Value>(&event.data).unwrap()["areas"].clone())
}

#[tokio::test]
async fn a_stream_names_only_the_areas_of_its_own_tenant_and_scopes() {
    let yard = TestYard::new().await;
    let (acme, rival) = (yard.client("acme", "admin").await, yard.client("rival", "admin").await);
    let mut stream = yard.client("acme", "plans:read").await.request("GET", "/api/events").send().await;
    let mut rivals = rival.request("GET", "/api/events").send().await;
    assert_eq!(next(&mut stream).await, ("ready".into(), json!(["alerts", "jobs", "plans"])));
    assert_eq!(next(&mut rivals).await.0, "ready");

    fleet_task(&acme, "lobby", json!({})).await;
    plan_task(&acme, "Dig", &[]).await;
    assert_eq!(next(&mut stream).await, ("change".into(), json!(["plans"])));

    assert!(rivals.next_event().now_or_never().is_none());

    yard.service().stopping().cancel();
    assert!(rivals.next_event().await.is_none());
}

#[tokio::test]
async fn a_stream_tells_of_another_replicas_commit() {
    let yard = TestYard::new().await;
    let mut stream = yard.client("acme", "admin").await.request("GET", "/api/events").send().await;
    next(&mut stream).await;
    let replica = yard.replica().await;
    fleet_task(&replica.client("acme", "admin").await, "lobby", json!({})).await;
    assert!(next(&mut stream).await.1.as_array().unwrap().contains(&json!("fleet")));
}

#[tokio::test]
async fn what_a_slow_reader_missed_is_gathered_into_one_event() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let mut stream = acme.request("GET", "/api/events").send().await;
    next(&mut stream).await;
    for _ in 0..30 {
        fleet_task(&acme, "lobby", json!({})).await;
    }
    plan_task(&acme, "Dig", &[]).await;
    assert_eq!(next(&mut stream).await.1, json!(["fleet"]));
    assert_eq!(next(&mut stream).await.1, json!(["fleet", "plans"]));
}

#[tokio::test]
async fn a_stream_ends_with_its_token() {
    let yard = TestYard::new().await;
    let brief = yard.client("acme", "admin").await.lasting(Duration::from_secs(60));
    let mut stream = brief.request("GET", "/api/events").send().await;
    next(&mut stream).await;
    yard.advance(Duration::from_secs(600)).await;
    assert!(stream.next_event().await.is_none());
}

#[tokio::test]
async fn shrimps_routes_give_its_tasks_and_its_updates_for_one_project() {
    let yard = TestYard::at("2026-03-02T08:00:00Z").await;
    let acme = yard.client("acme", "admin").await;
    let mut stream = acme.request("GET", "/api/tasks/stream?project=shop").send().await;
    let mut other = acme.request("GET", "/api/tasks/stream").send().await;
    assert_eq!(stream.next_event().await.unwrap().data, "connected");
    other.next_event().await;

    let id = plan_task(&acme.in_project("shop"), "Sell", &[]).await;
    let update = stream.next_event().await.unwrap();
    assert_eq!((update.name, update.data), ("update".into(), json!({"timestamp": yard.now().millis()}).to_string()));
    let now = "2026-03-02T08:00:00Z";
    let task = json!({
        "id": id, "name": "Sell", "description": "All of *Sell*, well.", "status": "pending", "dependencies": [],
        "createdAt": now, "updatedAt": now,
    });
    assert_eq!(acme.request("GET", "/api/tasks?project=shop").send().await.json().await, json!({"tasks": [task]}));

    assert!(other.next_event().now_or_never().is_none());
}
