use serde_json::json;

use crate::{
    events::{daily, follow},
    plans::steps::{assert_refused, with, yard},
    support::sample::create_task,
};

#[tokio::test]
async fn a_task_has_a_version_that_only_edits_raise() {
    let (yard, acme) = yard().await;
    let id = create_task(&acme, "lobby").await;
    let edit = |more| with(json!({"task_id": id}), more);
    let updates = json!({"notes": "Wet", "scheduled_start": "2026-03-03 09:00", "metadata": {"a": 1}});
    acme.as_subject("bo").ok("task_update_task", edit(json!({"updates": updates, "if_version": 1}))).await;

    let stale = acme.err("task_update_task", edit(json!({"updates": {"notes": ""}, "if_version": 1}))).await;
    assert_refused(
        stale,
        "CONFLICT",
        "if_version: it is at version 2, not 1. In version 2, \"bo\" changed metadata, notes, scheduled_start",
    );
    assert_eq!(
        acme.ok("task_get_task", edit(json!({}))).await["edits"][0]["changes"]["notes"],
        json!({"from": null, "to": "Wet"})
    );

    // More than its history keeps.
    for n in 0..110 {
        acme.ok("task_update_task", edit(json!({"updates": {"notes": format!("n{n}")}}))).await;
    }
    let back = &acme.ok("task_update_task", edit(json!({"revert_to": 1}))).await["task"];
    assert!(["notes", "scheduled_start", "metadata"].iter().all(|field| back[field].is_null()), "{back}");
    acme.ok("task_update_status", edit(json!({"status": "cancelled"}))).await;
    yard.restart().await;
    assert_eq!(acme.ok("task_list_tasks", json!({})).await["tasks"][0]["version"], 113);
    assert_eq!(follow(&acme, edit(json!({}))).await.0.len(), 114);
}

#[tokio::test]
async fn a_schedule_takes_single_dates_and_goes_back_unless_it_would_overlap() {
    let (_yard, acme) = yard().await;
    let made = acme.ok("task_create_schedule", with(daily("lobby"), json!({"except_dates": ["2026-04-01"]}))).await;
    let edit = |more| with(json!({"schedule_id": made["schedule"]["schedule_id"]}), more);

    let dates = json!({"add_except_dates": ["2026/4/3", "2026-04-02"], "remove_except_dates": "2026-04-01", "end_date": "2026-06-01"});
    let changed = &acme.ok("task_update_schedule", edit(json!({"updates": dates}))).await["schedule"];
    assert_eq!((&changed["except_dates"], &changed["version"]), (&json!(["2026-04-02", "2026-04-03"]), &json!(2)));
    for (more, code, saying) in [
        (
            json!({"updates": {"add_except_dates": ["2026-04-02", "soon"]}}),
            "INVALID_PARAM",
            "updates.add_except_dates[1]: \"soon\"",
        ),
        (
            json!({"updates": {"time_slots": [{"start": "08:00", "end": "25:00"}]}}),
            "INVALID_PARAM",
            "updates.time_slots[0].end: \"25:00\"",
        ),
        (json!({"updates": {"priority": 1}, "if_version": 1}), "CONFLICT", "changed end_date, except_dates"),
        (
            json!({"updates": {"priority": 1}, "revert_to": 1}),
            "INVALID_PARAM",
            "revert_to: it goes with no other change",
        ),
        (json!({}), "INVALID_PARAM", "updates: it is empty"),
    ] {
        let refusal = acme.err("task_update_schedule", edit(more)).await;
        assert!(!refusal.message.starts_with("arguments"), "{refusal:?}");
        assert_refused(refusal, code, saying);
    }

    let later = acme.ok("task_create_schedule", with(daily("lobby"), json!({"start_date": "2026-07-01"}))).await;
    assert_refused(acme.err("task_update_schedule", edit(json!({"revert_to": 1}))).await, "CONFLICT", "overlaps");
    acme.ok("task_delete_schedule", json!({"schedule_id": later["schedule"]["schedule_id"]})).await;
    let back = acme.ok("task_update_schedule", edit(json!({"revert_to": 1}))).await;
    assert_eq!(back["schedule"], with(made["schedule"].clone(), json!({"version": 3})));

    let (deleted, _) = follow(&acme, json!({"types": "schedule.deleted"})).await;
    assert_eq!(deleted[0]["was"]["time_slots"], daily("lobby")["time_slots"]);
}

#[tokio::test]
async fn the_settings_have_versions_too() {
    let (_yard, acme) = yard().await;
    let first = acme.ok("task_configure", json!({})).await["settings"].take();
    acme.ok("task_configure", json!({"timezone": "Asia/Shanghai", "closed_dates": ["2026-04-01"], "if_version": 1}))
        .await;

    let stale = acme.err("task_configure", json!({"closed_dates": [], "if_version": 1})).await;
    assert_refused(stale, "CONFLICT", "changed closed_dates, timezone");
    assert_eq!(
        acme.ok("task_configure", json!({"revert_to": 1})).await["settings"],
        with(first, json!({"version": 3}))
    );
}
