//! The event log, and the versions that make every edit recoverable.

mod fleet_edits;
mod listing;
mod plan_edits;
mod renewals;
mod replay;
mod stand_up;
mod terminal;

use serde_json::{Value, json};

use crate::support::Client;

/// Every event that `filter` admits after its cursor, read page by page, and the last page's cursor.
async fn follow(client: &Client, mut filter: Value) -> (Vec<Value>, Value) {
    let mut events = Vec::new();
    loop {
        let page = client.ok("list_events", filter.clone()).await;
        events.extend_from_slice(page["events"].as_array().unwrap());
        filter["after"] = page["next"].clone();
        if page["more"] == false {
            return (events, filter["after"].take());
        }
    }
}

async fn types(client: &Client, filter: Value) -> Vec<String> {
    follow(client, filter).await.0.iter().map(|event| event["type"].as_str().unwrap().to_owned()).collect()
}

fn daily(zone: &str) -> Value {
    json!({"zone_id": zone, "task_type": "routine", "frequency": "daily", "time_slots": [{"start": "09:00", "end": "10:00"}]})
}
