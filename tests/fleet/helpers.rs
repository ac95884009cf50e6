//! Short ways to say what most fleet tests say.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use taskyard_core::Code;
use taskyard_service::{Service, auth::Caller, tools::Registry};

use crate::support::{Client, Failure, Reply, TestYard};

/// A yard at `start`, and a manager of its tenant.
pub async fn fleet_at(start: &str) -> (TestYard, Client) {
    let yard = TestYard::at(start).await;
    let acme = yard.client("acme", "fleet:manage").await;
    (yard, acme)
}

/// On Monday 2026-03-02, at 08:00 UTC.
pub async fn fleet() -> (TestYard, Client) {
    fleet_at("2026-03-02T08:00:00Z").await
}

/// The same, with the lobby in building `hq` and the gym in `annex`.
pub async fn buildings() -> (TestYard, Client) {
    let (yard, acme) = fleet().await;
    let lobby = json!({"zone_id": "lobby", "name": "Lobby", "building_id": "hq", "area_m2": 120});
    acme.ok("task_put_zones", json!({"zones": [lobby, {"zone_id": "gym", "name": "Gym", "building_id": "annex"}]}))
        .await;
    (yard, acme)
}

/// The same, with building `hq`: `z1` to `z5` on those floors, `z1b` beside `z1`, and these robots.
pub async fn tower(dispatch: &str, robots: Value) -> (TestYard, Client) {
    let (yard, acme) = fleet().await;
    let zone = |id: &str| json!({"zone_id": id, "name": id, "building_id": "hq", "floor": format!("{}F", &id[1..2])});
    acme.ok("task_put_zones", json!({"zones": (["z1", "z1b", "z2", "z3", "z4", "z5"].map(zone))})).await;
    acme.ok("task_put_robots", json!({"robots": robots})).await;
    acme.configure(json!({"dispatch": dispatch})).await;
    (yard, acme)
}

pub async fn fleet_with(setting: &str, value: usize) -> (TestYard, Client) {
    let yard = TestYard::builder().set(setting, value).start().await;
    let acme = yard.client("acme", "fleet:manage").await;
    (yard, acme)
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn minutes(count: u64) -> Duration {
    seconds(count * 60)
}

/// `base`, with the fields of `more` added or replaced.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn parsed<T: DeserializeOwned>(arguments: Value) -> T {
    serde_json::from_value(arguments).unwrap()
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// Slots from `08:00-10:00 14:00-15:00`.
pub fn slots(times: &str) -> Value {
    let slot = |times: &str| times.split_once('-').map(|(start, end)| json!({"start": start, "end": end})).unwrap();
    times.split_whitespace().map(slot).collect()
}

/// The arguments of a daily schedule for the lobby, unless `more` says otherwise.
pub fn schedule(times: &str, more: Value) -> Value {
    with(json!({"zone_id": "lobby", "task_type": "routine", "frequency": "daily", "time_slots": slots(times)}), more)
}

/// Checks the fields that `expected` names.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[field], value, "{field} of {actual:#}");
    }
}

#[track_caller]
pub fn assert_refused(failure: Failure, code: &str, words: &str) {
    assert!(failure.code == code && failure.message.contains(words), "wanted {code} with {words:?}: {failure:?}");
}

/// A report with all that its status needs.
pub fn report(task: &Value, status: &str) -> Value {
    let needed = match status {
        "assigned" => json!({"robot_id": "r1"}),
        "completed" => json!({"completion_rate": 100}),
        "failed" => json!({"failure_reason": "brush jammed"}),
        _ => json!({}),
    };
    with(json!({"task_id": task, "status": status}), needed)
}

/// Ids are JSON values, so that they go straight into arguments and comparisons.
pub trait Fleet {
    async fn add_schedule(&self, times: &str, more: Value) -> Value;
    async fn edit_schedule(&self, id: &Value, updates: Value) -> Result<Value, Failure>;
    async fn generate(&self, date: &str) -> Value;
    async fn add_task(&self, zone: &str, more: Value) -> Value;
    async fn task(&self, id: &Value) -> Value;
    async fn tasks(&self, filter: Value) -> Value;
    async fn set_status(&self, id: &Value, statuses: &str) -> Value;
    async fn claim(&self, robot: &str, more: Value) -> Value;
    /// The id of the task that a plain claim gets, or the reason that it gets none.
    async fn next_for(&self, robot: &str) -> Value;
    async fn beat(&self, id: &Value, robot: &str) -> Result<Value, Failure>;
    async fn configure(&self, settings: Value) -> Value;
    /// For March 2026.
    async fn service_report(&self, building: &str) -> Value;
}

impl Fleet for Client {
    async fn add_schedule(&self, times: &str, more: Value) -> Value {
        self.ok("task_create_schedule", schedule(times, more)).await["schedule"]["schedule_id"].take()
    }

    async fn edit_schedule(&self, id: &Value, updates: Value) -> Result<Value, Failure> {
        self.outcome("task_update_schedule", json!({"schedule_id": id, "updates": updates})).await
    }

    async fn generate(&self, date: &str) -> Value {
        self.ok("task_generate_daily_tasks", json!({"date": date})).await
    }

    async fn add_task(&self, zone: &str, more: Value) -> Value {
        let arguments = with(json!({"zone_id": zone, "task_type": "spot"}), more);
        self.ok("task_create_task", arguments).await["task"]["task_id"].take()
    }

    async fn task(&self, id: &Value) -> Value {
        self.ok("task_get_task", json!({"task_id": id})).await["task"].take()
    }

    async fn tasks(&self, filter: Value) -> Value {
        self.ok("task_list_tasks", filter).await["tasks"].take()
    }

    async fn set_status(&self, id: &Value, statuses: &str) -> Value {
        let mut reply = Value::Null;
        for status in statuses.split_whitespace() {
            reply = self.ok("task_update_status", report(id, status)).await;
        }
        reply
    }

    async fn claim(&self, robot: &str, more: Value) -> Value {
        self.ok("task_claim_next", with(json!({"robot_id": robot}), more)).await
    }

    async fn next_for(&self, robot: &str) -> Value {
        let reply = self.claim(robot, json!({})).await;
        reply.pointer("/task/task_id").unwrap_or(&reply["reason"]).clone()
    }

    async fn beat(&self, id: &Value, robot: &str) -> Result<Value, Failure> {
        self.outcome("task_heartbeat", json!({"task_id": id, "robot_id": robot})).await
    }

    async fn configure(&self, settings: Value) -> Value {
        self.ok("task_configure", settings).await["settings"].take()
    }

    async fn service_report(&self, building: &str) -> Value {
        let month = json!({"building_id": building, "date_from": "2026-03-01", "date_to": "2026-03-31"});
        self.ok("task_service_report", month).await
    }
}

/// Calls a tool in this process, for a test that makes very many calls or orders them exactly.
pub async fn call_directly(service: &Service, caller: &Caller, tool: &str, arguments: Value) -> Result<Value, Code> {
    let mut reply = Registry::standard().get(tool).unwrap().call(service, caller.clone(), parsed(arguments)).await;
    reply.code.map_or_else(|| Ok(reply.structured["data"].take()), Err)
}

/// Starts a call that has to wait. Its answer comes as a stream, which opens once it is waiting.
pub async fn begin_wait(client: &Client, tool: &str, arguments: Value) -> Reply {
    let reply = client.rpc_request("tools/call", json!({"name": tool, "arguments": arguments})).send().await;
    assert!(format!("{:?}", reply.header("content-type")).contains("text/event-stream"), "{tool} did not wait");
    reply
}

/// The `data` that ends a wait.
pub async fn answer(waiting: &mut Reply) -> Value {
    waiting.next_message().await.unwrap()["result"]["structuredContent"]["data"].take()
}

/// Starts a call as a job, and gives that job's id.
pub async fn start_job(client: &Client, tool: &str, arguments: Value) -> Value {
    client.rpc("tools/call", json!({"name": tool, "arguments": arguments, "task": {}})).await["result"]["task"]["taskId"].take()
}

/// The `data` that ends a job.
pub async fn job_result(client: &Client, job: &Value) -> Value {
    client.rpc("tasks/result", json!({"taskId": job})).await["result"]["structuredContent"]["data"].take()
}
