//! The built binary, killed and copied under load.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::support::{Client, Server, TestDatabase, eventually, sample::all_tasks};

const TENANTS: [&str; 2] = ["acme", "zenith"];
const STEPS: [&str; 4] = ["pending", "assigned", "in_progress", "completed"];

/// Writers that take tasks through their whole life, and what they have been told is stored.
#[derive(Default)]
struct Load {
    /// The last acknowledged step of each task, by tenant and id.
    acknowledged: Arc<Mutex<HashMap<(&'static str, String), usize>>>,
    stop: Arc<AtomicBool>,
    writers: JoinSet<()>,
}

impl Load {
    async fn start(&mut self, server: &Server) {
        self.stop.store(false, Ordering::SeqCst);
        for tenant in TENANTS.into_iter().cycle().take(8) {
            let client = server.client(tenant, "admin").await;
            let (acknowledged, stop) = (self.acknowledged.clone(), self.stop.clone());
            self.writers.spawn(async move {
                let note = |id: &str, step| _ = acknowledged.lock().insert((tenant, id.into()), step);
                while !stop.load(Ordering::SeqCst) && live_one_task(&client, note).await.is_some() {}
            });
        }
    }

    async fn acknowledge(&self, more: usize) {
        let target = self.acknowledged.lock().len() + more;
        eventually("more writes", async || (self.acknowledged.lock().len() >= target).then_some(())).await;
    }

    async fn finish(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        std::mem::take(&mut self.writers).join_all().await;
    }
}

async fn live_one_task(client: &Client, note: impl Fn(&str, usize)) -> Option<()> {
    let created = client.try_call("task_create_task", json!({"zone_id": "lobby", "task_type": "spot"})).await?.unwrap();
    let id = created["task"]["task_id"].as_str().unwrap();
    note(id, 0);
    let extras =
        [("robot_id", json!(format!("r-{id}"))), ("updated_by", json!("load")), ("completion_rate", json!(100))];
    for (step, (name, value)) in (1..).zip(extras) {
        client
            .try_call("task_update_status", json!({"task_id": id, "status": STEPS[step], name: value}))
            .await?
            .unwrap();
        note(id, step);
    }
    Some(())
}

fn step_of(task: &Value) -> usize {
    STEPS.iter().position(|status| task["status"] == *status).unwrap()
}

/// Every acknowledged step is there, and every task has exactly the history of its steps.
async fn assert_holds(server: &Server, acknowledged: &HashMap<(&'static str, String), usize>) {
    for tenant in TENANTS {
        let client = server.client(tenant, "admin").await;
        let mut stored = HashMap::new();
        for task in all_tasks(&client).await {
            let full = client.ok("task_get_task", json!({"task_id": task["task_id"]})).await;
            assert_eq!(full["task"]["history"].as_array().unwrap().len(), step_of(&task) + 1, "{full}");
            stored.insert(task["task_id"].as_str().unwrap().to_owned(), step_of(&task));
        }
        for ((_, id), step) in acknowledged.iter().filter(|((owner, _), _)| *owner == tenant) {
            assert!(
                stored.get(id) >= Some(step),
                "{id} was acknowledged at step {step}, and is at {:?}",
                stored.get(id)
            );
        }
    }
}

#[tokio::test]
async fn twenty_kills_under_load_lose_no_acknowledged_write() {
    let mut server = Server::with(&[("rate_limit", "0")]).await;
    let mut load = Load::default();

    for round in 0..20 {
        load.start(&server).await;
        load.acknowledge(10 + round).await;
        server.kill();
        load.finish().await;
        server.restart().await;
    }

    let acknowledged = load.acknowledged.lock().clone();
    assert_holds(&server, &acknowledged).await;
}

#[tokio::test]
async fn a_backup_taken_under_load_restores_whole() {
    let server = Server::on(Arc::new(TestDatabase::sqlite()), &[("rate_limit", "0")]).await;
    let restored = Arc::new(TestDatabase::sqlite());
    let copy = restored.data_dir().join("taskyard.db");
    let mut load = Load::default();
    load.start(&server).await;
    load.acknowledge(100).await;

    let before_backup = load.acknowledged.lock().clone();
    server.run(&["backup", copy.to_str().unwrap()]).await;
    load.acknowledge(10).await;
    load.finish().await;

    let again = server.command().args(["backup", copy.to_str().unwrap()]).output().unwrap();
    assert!(!again.status.success() && String::from_utf8_lossy(&again.stderr).contains("exists already"), "{again:?}");
    let check = rusqlite::Connection::open(&copy).unwrap().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(check, Ok("ok".to_owned()));
    assert_holds(&Server::on(restored, &[]).await, &before_backup).await;
}
