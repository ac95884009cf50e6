//! A tenant with some of everything, and a way to look at all of it.

use serde_json::{Value, json};

use super::Client;

/// The ids in a populated tenant.
#[derive(Clone, Debug)]
pub struct Sample {
    pub schedule: String,
    pub pending: String,
    pub claimed: String,
    pub completed: String,
    pub plan_task: String,
    pub archived: String,
    pub removal: String,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

pub async fn create_task(client: &Client, zone: &str) -> String {
    text(&client.ok("task_create_task", json!({"zone_id": zone, "task_type": "spot"})).await["task"]["task_id"])
}

pub async fn task_count(client: &Client) -> u64 {
    client.ok("task_list_tasks", json!({"limit": 1})).await["total"].as_u64().unwrap()
}

pub async fn pending_ids(client: &Client) -> Vec<String> {
    let pending = client.ok("task_get_pending_tasks", json!({"max_count": 1000})).await;
    pending["tasks"].as_array().unwrap().iter().map(|task| text(&task["task_id"])).collect()
}

pub async fn all_tasks(client: &Client) -> Vec<Value> {
    let mut tasks = Vec::new();
    loop {
        let page = client.ok("task_list_tasks", json!({"limit": 1000, "offset": tasks.len()})).await;
        tasks.extend_from_slice(page["tasks"].as_array().unwrap());
        if page["tasks"][0].is_null() {
            return tasks;
        }
    }
}

/// The one call of [`populate`] that has an idempotency key.
pub fn first_spill() -> Value {
    json!({"zone_id": "lobby", "task_type": "emergency", "notes": "Confidential spill",
        "dedupe_key": "spill", "metadata": {"sensor": [1, 2.5, null]}, "idempotency_key": "first spill"})
}

/// Nothing in it falls due within hours, so a running timer leaves it alone.
pub async fn populate(client: &Client) -> Sample {
    let call = async |tool, arguments| client.ok(tool, arguments).await;
    let settings = json!({"timezone": "Asia/Shanghai", "auto_generate": false, "closed_dates": ["2090-01-01"]});
    call("task_configure", settings).await;
    let zone = |id, name| json!({"zone_id": id, "name": name, "building_id": "tower"});
    let zones = [zone("lobby", "Lobby"), zone("café\0/2", "二楼咖啡厅"), zone("dock", "Dock")];
    call("task_put_zones", json!({"zones": zones})).await;
    let slots = json!([{"start": "08:00", "end": "10:00"}, {"start": "22:00", "end": "02:00", "days": [1, 2, 3]}]);
    let daily = |zone| json!({"zone_id": zone, "task_type": "routine", "frequency": "daily", "time_slots": slots});
    let schedule = text(&call("task_create_schedule", daily("lobby")).await["schedule"]["schedule_id"]);
    let deleted = call("task_create_schedule", daily("dock")).await;
    call("task_generate_daily_tasks", json!({"date": "2090-01-02"})).await;
    call("task_delete_schedule", json!({"schedule_id": deleted["schedule"]["schedule_id"]})).await;

    let completed = create_task(client, "café\0/2").await;
    call("task_update_status", json!({"task_id": completed, "status": "assigned", "robot_id": "r0"})).await;
    call("task_update_status", json!({"task_id": completed, "status": "in_progress"})).await;
    call("task_update_status", json!({"task_id": completed, "status": "completed", "completion_rate": 97.5})).await;
    create_task(client, "dock").await;
    let claim = call("task_claim_next", json!({"robot_id": "r1", "zone_ids": ["dock"], "lease_seconds": 86400})).await;
    let pending = text(&call("task_create_task", first_spill()).await["task"]["task_id"]);
    call("task_pause", json!({"paused": true, "zone_id": "café\0/2", "reason": "Confidential party"})).await;

    call("init_project_rules", json!({"rules": "Confidential rules."})).await;
    let research = json!({"topic": "Parsers", "currentState": "Confidential findings", "nextSteps": "Choose one"});
    call("research_mode", research).await;
    let task = |name, on: &[&str]| json!({"name": name, "description": "Confidential work 解析器", "dependencies": on});
    let tasks = [task("Lexer", &[]), task("Parser", &["Lexer"]), task("Printer", &["Parser"]), task("Dropped", &[])];
    let plan = call("split_tasks", json!({"updateMode": "append", "tasks": tasks})).await;
    let [lexer, plan_task, _, archived] = [0, 1, 2, 3].map(|place| text(&plan["tasks"][place]["id"]));
    call("execute_task", json!({"taskId": lexer})).await;
    let summary = "The lexer reads every token of the grammar.";
    call("verify_task", json!({"taskId": lexer, "score": 90, "summary": summary})).await;
    let removal = text(&call("delete_task", json!({"taskId": archived})).await["removalId"]);

    Sample { schedule, pending, claimed: text(&claim["task"]["task_id"]), completed, plan_task, archived, removal }
}

/// What the reading tools say of a tenant.
pub async fn survey(client: &Client) -> Vec<Value> {
    let mut reads = vec![
        ("task_configure", json!({})),
        ("task_list_zones", json!({})),
        ("task_list_schedules", json!({"include_inactive": true})),
        ("task_list_tasks", json!({})),
        ("task_list_tasks", json!({"zone_id": "café\0/2", "status": "completed"})),
        ("task_get_pending_tasks", json!({})),
        ("task_preview", json!({"date_from": "2090-01-01", "date_to": "2090-01-03"})),
        ("init_project_rules", json!({})),
        ("list_tasks", json!({"status": "all"})),
        ("list_tasks", json!({"status": "ready"})),
        ("query_task", json!({"query": "解析"})),
    ];
    reads.extend(all_tasks(client).await.iter().map(|task| ("task_get_task", json!({"task_id": task["task_id"]}))));
    let mut replies = Vec::new();
    for (tool, arguments) in reads {
        replies.push(client.ok(tool, arguments).await);
    }
    replies
}
