//! Clients that pick a replica at random for each request, and record what they are told.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{
    faults::checker::{Call, Event, History, Seen},
    support::{Client, Server, eventually, sample::all_tasks},
};

const TENANTS: usize = 4;
const STEPS: [&str; 4] = ["pending", "assigned", "in_progress", "completed"];
/// After this a client stops listening, as real ones do, and the call's fate is unknown.
const GIVE_UP: Duration = Duration::from_secs(3);

struct Shared {
    /// By tenant, then replica.
    clients: Vec<Vec<Client>>,
    events: Mutex<Vec<Event>>,
    ticks: AtomicU64,
    stop: AtomicBool,
}

pub struct Workload {
    shared: Arc<Shared>,
    workers: JoinSet<()>,
}

impl Workload {
    pub async fn start(replicas: &[Server], workers: usize) -> Self {
        let mut clients = vec![Vec::new(); TENANTS];
        for (tenant, clients) in clients.iter_mut().enumerate() {
            for replica in replicas {
                clients.push(replica.client(&format!("tenant-{tenant}"), "admin").await);
            }
            clients[0].ok("task_configure", json!({"auto_generate": false})).await;
            for zone in ["hall", "dock"] {
                let schedule = json!({"zone_id": format!("{tenant}/{zone}"), "task_type": "routine", "frequency": "daily",
                    "time_slots": [{"start": "08:00", "end": "10:00"}]});
                clients[0].ok("task_create_schedule", schedule).await;
            }
        }
        let shared = Arc::new(Shared { clients, events: Mutex::default(), ticks: 0.into(), stop: false.into() });
        let worker =
            |n: usize| Worker { shared: shared.clone(), tenant: n % TENANTS, rng: StdRng::seed_from_u64(n as u64) };
        Self { workers: (0..workers).map(|n| worker(n).run()).collect(), shared }
    }

    /// Waits until `more` further calls have been answered.
    pub async fn answer(&self, more: usize) {
        let target = self.shared.events.lock().len() + more;
        eventually("more answers", async || (self.shared.events.lock().len() >= target).then_some(())).await;
    }

    pub async fn finish(self) -> History {
        self.shared.stop.store(true, SeqCst);
        self.workers.join_all().await;
        let mut stored = Vec::new();
        for clients in &self.shared.clients {
            stored.extend(all_tasks(&clients[0]).await.iter().map(seen));
        }
        History { events: self.shared.events.lock().clone(), stored }
    }
}

fn seen(task: &Value) -> Seen {
    let text = |field: &str| task[field].as_str().map(str::to_owned);
    Seen {
        id: text("task_id").unwrap(),
        owner: text("zone_id").unwrap().split('/').next().unwrap().parse().unwrap(),
        step: STEPS.iter().position(|status| task["status"] == *status).unwrap(),
        robot: text("assigned_robot_id"),
        occurrence: text("schedule_id").map(|schedule| format!("{schedule} {}", task["scheduled_start"])),
    }
}

struct Worker {
    shared: Arc<Shared>,
    tenant: usize,
    rng: StdRng,
}

impl Worker {
    async fn run(mut self) {
        while !self.shared.stop.load(SeqCst) {
            if self.step().await.is_none() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
    }

    async fn step(&mut self) -> Option<Vec<Seen>> {
        let name = self.rng.random::<u64>();
        match self.rng.random_range(0..10) {
            0 | 1 => {
                let task = json!({"zone_id": format!("{}/{name}", self.tenant), "task_type": "spot"});
                self.call(Call::Create, "task_create_task", task).await
            }
            2 | 3 => {
                let claim = json!({"robot_id": format!("r{name}"), "lease_seconds": 86400});
                let id = self.call(Call::Claim, "task_claim_next", claim).await?.pop()?.id;
                self.call(Call::Advance, "task_update_status", json!({"task_id": id, "status": "in_progress"})).await?;
                let done = json!({"task_id": id, "status": "completed", "completion_rate": 100});
                self.call(Call::Advance, "task_update_status", done).await
            }
            4 => {
                // The date moves on as the run does, so that several callers race for each.
                let day = self.shared.ticks.load(SeqCst) / 400;
                let date = format!("{}-01-{:02}", 2090 + day / 28, 1 + day % 28);
                self.call(Call::Generate, "task_generate_daily_tasks", json!({"date": date})).await
            }
            5 => self.call(Call::List, "task_get_pending_tasks", json!({"max_count": 3})).await,
            _ => {
                // Something that was acknowledged a moment ago, in this tenant or another.
                let id = {
                    let events = self.shared.events.lock();
                    let recent =
                        events.iter().rev().take(40).filter(|event| name % 4 == 0 || event.tenant == self.tenant);
                    recent.flat_map(|event| &event.tasks).next().map(|task| task.id.clone())
                }?;
                self.call(Call::Get(id.clone()), "task_get_task", json!({"task_id": id})).await
            }
        }
    }

    /// `None` if the call's fate is unknown.
    async fn call(&mut self, call: Call, tool: &str, arguments: Value) -> Option<Vec<Seen>> {
        let Shared { clients, events, ticks, .. } = &*self.shared;
        let (client, sent) = (clients[self.tenant].choose(&mut self.rng)?, ticks.fetch_add(1, SeqCst));
        let tasks: Vec<Seen> = match tokio::time::timeout(GIVE_UP, client.try_call(tool, arguments)).await.ok()?? {
            Ok(data) => {
                let listed = data["tasks"].as_array().into_iter().flatten();
                listed.chain(data.get("task").filter(|task| !task.is_null())).map(seen).collect()
            }
            Err(failure) if failure.code == "UNAVAILABLE" => return None,
            Err(failure) if failure.code == "NOT_FOUND" && matches!(call, Call::Get(_)) => Vec::new(),
            Err(failure) => panic!("{tool} was refused: {failure:?}"),
        };
        let answered = ticks.fetch_add(1, SeqCst);
        events.lock().push(Event { tenant: self.tenant, call, sent, answered, tasks: tasks.clone() });
        Some(tasks)
    }
}
