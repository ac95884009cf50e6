//! Several processes on one database.

use std::sync::Arc;

use serde_json::json;
use taskyard_core::Clock;
use taskyard_service::Service;

use crate::support::{
    PATIENCE, TestDatabase, TestYard, postgres_url,
    sample::{create_task, pending_ids, populate, survey},
};

#[tokio::test]
async fn catching_up_and_loading_give_the_state_that_the_writer_has() {
    let yard = TestYard::new().await;
    let replica = yard.replica().await;
    let (writer, follower) = (yard.client("acme", "admin").await, replica.client("acme", "admin").await);
    create_task(&follower, "lobby").await;

    populate(&writer).await;

    let expected = survey(&writer).await;
    assert_eq!(survey(&follower).await, expected);
    replica.restart().await;
    assert_eq!(survey(&follower).await, expected);
}

#[tokio::test]
async fn a_read_sees_the_write_that_another_process_just_acknowledged() {
    let yard = TestYard::new().await;
    let replica = yard.replica().await;
    let clients = [yard.client("acme", "admin").await, replica.client("acme", "admin").await];

    for turn in 0..10 {
        let (one, other) = (&clients[turn % 2], &clients[1 - turn % 2]);
        let id = create_task(one, "lobby").await;
        assert_eq!(pending_ids(other).await, [&*id]);
        other.ok("task_update_status", json!({"task_id": id, "status": "cancelled"})).await;
        assert_eq!(pending_ids(one).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_watcher_hears_what_another_process_wrote() {
    let yard = TestYard::new().await;
    let replica = yard.replica().await;
    let acme = yard.client("acme", "admin").await;
    let mut watch = replica.service().watch(&acme.caller());
    replica.service().read(&acme.caller()).await.unwrap();
    watch.skip();

    let id = create_task(&acme, "lobby").await;

    let touched = tokio::time::timeout(PATIENCE, watch.next()).await.unwrap();
    assert!(touched.includes("fleet_task", &id) && !touched.includes("fleet_task", "another"), "{touched:?}");
}

#[tokio::test]
async fn a_commit_on_postgresql_is_announced_to_other_processes() {
    let Some(url) = postgres_url() else { return };
    let (listener, mut connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
    let (heard, mut rings) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
            if let tokio_postgres::AsyncMessage::Notification(ring) = message {
                let _ = heard.send(ring.payload().to_owned());
            }
        }
    });
    listener.batch_execute("LISTEN taskyard").await.unwrap();

    let yard = TestYard::builder().clock(Clock::system()).start().await;
    create_task(&yard.client("ringer", "admin").await, "lobby").await;

    // Other tests' tenants ring on the same database.
    while tokio::time::timeout(PATIENCE, rings.recv()).await.unwrap().unwrap() != "ringer" {}
}

#[tokio::test]
async fn a_process_drops_a_history_that_the_database_no_longer_has() {
    let yard = TestYard::new().await;
    let replica = yard.replica().await;
    let (writer, follower) = (yard.client("acme", "admin").await, replica.client("acme", "admin").await);

    // The new history is shorter than the one in memory, then as long, then longer.
    for length in [3, 2, 2, 4] {
        yard.service().delete_tenant(&writer.caller(), false).await.unwrap();
        let mut ids = Vec::new();
        for _ in 0..length {
            ids.push(create_task(&writer, "lobby").await);
        }
        assert_eq!(pending_ids(&follower).await, ids);
    }
}

#[tokio::test]
async fn a_newer_schema_stops_writes_readiness_and_the_next_start() {
    let yard = TestYard::builder().database(Arc::new(TestDatabase::sqlite())).start().await;
    let acme = yard.client("acme", "admin").await;
    create_task(&acme, "lobby").await;

    let file = rusqlite::Connection::open(yard.database().data_dir().join("taskyard.db")).unwrap();
    file.execute("INSERT INTO migrations VALUES (999)", []).unwrap();

    assert_eq!(acme.err("task_create_task", json!({"zone_id": "z", "task_type": "spot"})).await.code, "UNAVAILABLE");
    assert_eq!(yard.request("GET", "/ready").send().await.status, 503);
    let refusal = Service::open(yard.settings().clone(), Clock::system()).await.err().unwrap();
    assert!(format!("{refusal:#}").contains("schema is version 999"), "{refusal:#}");
}

#[tokio::test]
async fn processes_that_start_at_once_on_an_empty_database_all_start() {
    let builder = TestYard::builder().database(Arc::new(TestDatabase::new().await));

    let yards = futures::future::join_all((0..4).map(|_| builder.clone().start())).await;

    for yard in &yards {
        create_task(&yard.client("acme", "admin").await, "lobby").await;
    }
    assert_eq!(pending_ids(&yards[0].client("acme", "admin").await).await.len(), 4);
}
