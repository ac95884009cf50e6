use std::time::Duration;

use serde_json::json;

use crate::{
    board::{each, fleet_task, get},
    support::TestYard,
};

#[tokio::test]
async fn a_slot_is_planned_until_it_is_a_task_and_a_night_slot_shows_on_both_days() {
    let yard = TestYard::at("2026-03-28T12:00:00Z").await;
    let acme = yard.client("acme", "admin").await;
    acme.ok("task_configure", json!({"timezone": "Europe/London", "auto_generate": false})).await;
    let slots = json!([{"start": "23:00", "end": "03:00"}]);
    let nightly = json!({"zone_id": "lobby", "task_type": "deep", "frequency": "daily", "time_slots": slots});
    acme.ok("task_create_schedule", nightly).await;
    let starts = ["2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"];

    let sunday = get(&acme, "/api/fleet/timeline?date=2026-03-29").await;
    let short_day = json!({"date": "2026-03-29", "start": "2026-03-29T00:00:00Z", "end": "2026-03-29T23:00:00Z"});
    assert_eq!(sunday["days"], json!([short_day]));
    assert_eq!(each(&sunday["zones"]["lobby"]["planned"], "start"), json!(starts));

    acme.ok("task_generate_daily_tasks", json!({"date": "2026-03-28"})).await;
    let lobby = &get(&acme, "/api/fleet/timeline?date=2026-03-29").await["zones"]["lobby"];
    assert_eq!(each(&lobby["tasks"], "start"), json!([starts[0]]));
    assert_eq!(each(&lobby["planned"], "start"), json!([starts[1]]));
}

#[tokio::test]
async fn a_one_off_with_no_date_is_planned_once_in_a_week() {
    let yard = TestYard::at("2026-03-02T12:00:00Z").await;
    let acme = yard.client("acme", "admin").await;
    let slots = json!([{"start": "08:00", "end": "09:00"}]);
    let once = json!({"zone_id": "lobby", "task_type": "deep", "frequency": "once", "time_slots": slots});
    acme.ok("task_create_schedule", once).await;
    let week = get(&acme, "/api/fleet/timeline?days=7").await;
    assert_eq!(each(&week["zones"]["lobby"]["planned"], "start"), json!(["2026-03-03T08:00:00Z"]));
}

#[tokio::test]
async fn the_queue_lists_what_is_due_first_and_says_why_each_waits() {
    let yard = TestYard::at("2026-03-02T08:00:00Z").await;
    let acme = yard.client("acme", "admin").await;
    fleet_task(&acme, "busy", json!({})).await;
    acme.ok("task_claim_next", json!({"robot_id": "r1"})).await;
    fleet_task(&acme, "later", json!({"priority": 1, "scheduled_start": "2026-03-02T09:00:00Z"})).await;
    fleet_task(&acme, "busy", json!({"priority": 9})).await;
    fleet_task(&acme, "free", json!({})).await;

    let queue = get(&acme, "/api/fleet/queue").await;
    assert_eq!(each(&queue["tasks"], "zone_id"), json!(["free", "busy", "later"]));
    assert_eq!(each(&queue["tasks"], "obstacle"), json!([null, "zone_busy", "not_due"]));
    let first = get(&acme, "/api/fleet/queue?limit=1").await;
    assert_eq!((each(&first["tasks"], "zone_id"), &first["total"]), (json!(["free"]), &json!(3)));
}

#[tokio::test]
async fn an_emergency_needs_attention_from_when_it_is_due_until_it_is_claimed_and_again_past_its_end() {
    let yard = TestYard::at("2026-03-02T08:00:00Z").await;
    let acme = yard.client("acme", "admin").await;
    let times = json!({"task_type": "emergency", "scheduled_start": "2026-03-02T08:05:00Z", "scheduled_end": "2026-03-02T08:30:00Z"});
    fleet_task(&acme, "lobby", times).await;
    let listed = async || each(&get(&acme, "/api/fleet/overview").await["emergencies"], "status");

    assert_eq!(listed().await, json!([]));
    yard.advance_to("2026-03-02T08:05:00Z").await;
    assert_eq!(listed().await, json!(["pending"]));
    acme.ok("task_claim_next", json!({"robot_id": "r1", "lease_seconds": 3600})).await;
    assert_eq!(listed().await, json!([]));
    yard.advance_to("2026-03-02T08:30:00Z").await;
    assert_eq!(listed().await, json!(["assigned"]));
}

#[tokio::test]
async fn a_lost_robot_is_shown_for_a_day_and_its_last_attempt_until_it_is_acknowledged() {
    let yard = TestYard::at("2026-03-02T08:00:00Z").await;
    let acme = yard.client("acme", "admin").await;
    acme.ok("task_configure", json!({"max_attempts": 1})).await;
    let id = fleet_task(&acme, "lobby", json!({"estimated_duration": 30})).await;
    acme.ok("task_claim_next", json!({"robot_id": "r1", "robot_name": "Atlas", "lease_seconds": 60})).await;
    acme.ok("task_update_status", json!({"task_id": id, "status": "in_progress"})).await;
    yard.advance(Duration::from_secs(61)).await;

    assert_eq!(each(&get(&acme, "/api/fleet/overview").await["out_of_attempts"], "task_id"), json!([id]));
    let robot = &get(&acme, "/api/fleet/robots").await["robots"]["r1"];
    assert_eq!(json!([robot["name"], robot["failed"], robot["hold"]["zone_id"]]), json!(["Atlas", 1, "lobby"]));

    yard.advance_to("2026-03-03T08:02:00Z").await;
    let acme = yard.client("acme", "admin").await;
    fleet_task(&acme, "lobby", json!({})).await;
    assert_eq!(each(&get(&acme, "/api/fleet/overview").await["out_of_attempts"], "task_id"), json!([id]));
    let alert = acme.ok("list_alerts", json!({"kinds": ["failed"]})).await["alerts"][0]["alert_id"].take();
    acme.ok("acknowledge_alert", json!({"alert_id": alert})).await;
    assert_eq!(get(&acme, "/api/fleet/overview").await["out_of_attempts"], json!([]));
    assert_eq!(get(&acme, "/api/fleet/robots").await["robots"], json!({}));
}
