//! Rules and reads that know nothing of budgets are held to them all the same.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Map, Value, json};
use taskyard_core::{Code, Result, Timestamp};
use taskyard_service::{
    Service, Tx,
    auth::{Access, Caller},
    tools::{Effect, Registry, Tool},
};

use crate::support::{
    TestYard, eventually,
    sample::{create_task, task_count},
};

type Nothing = Map<String, Value>;

static SPINNING: AtomicBool = AtomicBool::new(false);
static RELEASED: AtomicBool = AtomicBool::new(false);

async fn hoard(service: &Service, caller: &Caller, _: Nothing) -> Result<Nothing> {
    let (state, mut copies) = (service.read(caller).await?, Vec::new());
    while state.fleet.pending(&[], Timestamp::MAX).next().is_some() {
        copies.push(vec![1_u8; 10_000]);
    }
    Ok(Nothing::new())
}

async fn spin(service: &Service, caller: &Caller, _: Nothing) -> Result<Nothing> {
    let state = service.read(caller).await?;
    while state.fleet.pending(&[], Timestamp::MAX).next().is_some() && !RELEASED.load(SeqCst) {
        SPINNING.store(true, SeqCst);
    }
    Ok(Nothing::new())
}

async fn yard() -> TestYard {
    let mut tools = Registry::standard_tools();
    tools.push(Tool::new("hoard", Access::FleetRead, Effect::Reads, "Takes ever more memory.", hoard));
    tools.push(Tool::new("spin", Access::FleetRead, Effect::Reads, "Computes until it is released.", spin));
    TestYard::builder().set("memory.total_bytes", "64MiB").tools(Registry::new(tools)).start().await
}

#[tokio::test]
async fn a_command_that_would_hold_the_writer_for_ever_is_refused_and_undone() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    create_task(&acme, "lobby").await;

    let endless = |tx: &mut Tx| {
        while let Some(task) = Vec::from_iter(tx.state().fleet.pending(&[], Timestamp::MAX).cloned()).pop() {
            tx.fleet().put(taskyard_fleet::Task { notes: Some("Again".into()), ..(*task).clone() });
        }
        Ok(())
    };
    let refusal = yard.service().write(&acme.caller(), endless).await.unwrap_err();

    assert_eq!(refusal.code, Code::LimitExceeded, "{refusal}");
    assert_eq!(acme.ok("task_list_tasks", json!({})).await["tasks"][0]["notes"], Value::Null);
    create_task(&acme, "hall").await;
    assert_eq!(task_count(&acme).await, 2);
}

#[tokio::test]
async fn a_read_that_would_take_all_the_memory_is_refused() {
    let yard = yard().await;
    let acme = yard.client("acme", "admin").await;
    create_task(&acme, "lobby").await;

    let refusal = acme.err("hoard", json!({})).await;

    assert!(refusal.code == "LIMIT_EXCEEDED" && refusal.message.contains("memory.total_bytes"), "{refusal:?}");
    assert_eq!(task_count(&acme).await, 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn heavy_reads_leave_the_only_worker_to_other_tenants() {
    let yard = yard().await;
    let (acme, zenith) = (yard.client("acme", "admin").await, yard.client("zenith", "admin").await);
    create_task(&acme, "lobby").await;
    let heavy =
        [(); 8].map(|()| acme.clone()).map(|acme| tokio::spawn(async move { acme.ok("spin", json!({})).await }));
    eventually("a heavy read", async || SPINNING.load(SeqCst).then_some(())).await;

    let served = tokio::spawn(async move {
        create_task(&zenith, "dock").await;
        task_count(&zenith).await
    });

    assert_eq!(served.await.unwrap(), 1);
    RELEASED.store(true, SeqCst);
    for read in heavy {
        read.await.unwrap();
    }
}
