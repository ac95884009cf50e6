use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    events::{daily, follow, types},
    plans::steps::{Steps, assert_refused, split, task, yard},
    support::{TestYard, sample::create_task},
};

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

#[tokio::test]
async fn a_fleets_day_is_told_in_order_with_who_did_what() {
    let (yard, acme) = yard().await;
    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "lobby", "name": "Lobby"}]})).await;
    let id = create_task(&acme, "lobby").await;
    acme.ok("task_claim_next", json!({"robot_id": "r1", "lease_seconds": 60})).await;
    acme.ok("task_heartbeat", json!({"task_id": id, "robot_id": "r1"})).await;
    acme.ok("task_pause", json!({"paused": true, "until": "2026-03-02T08:10:00Z"})).await;
    yard.advance(HOUR).await;

    let (events, _) = follow(&acme, json!({})).await;
    let told: Vec<_> =
        events.iter().map(|event| format!("{} {}", event["type"], event["by"]).replace('"', "")).collect();
    assert_eq!(
        told,
        [
            "zone.stored tester",
            "task.created tester",
            "task.assigned tester/r1",
            "pause.set tester",
            "task.lapsed system",
            "task.created system",
            "pause.lifted system",
            "alert.raised system",
        ]
    );
    let lapse = json!({"at": "2026-03-02T09:00:00Z", "type": "task.lapsed", "area": "fleet", "task_id": id, "by": "system",
        "zone_id": "lobby", "task_type": "spot", "status": "cancelled", "from_status": "assigned", "robot_id": "r1", "reason": "lease lapsed"});
    assert_eq!((&events[4], &events[5]["retry_of"]), (&lapse, &json!(id)));
}

#[tokio::test]
async fn a_refused_call_leaves_no_event_and_a_repeated_one_no_second() {
    let (_yard, acme) = yard().await;
    acme.err("split_tasks", split("append", [task("A", &["B"]), task("B", &["A"])])).await;
    for _ in 0..2 {
        acme.ok("task_create_task", json!({"zone_id": "lobby", "task_type": "spot", "idempotency_key": "k"})).await;
    }
    assert_eq!(types(&acme, json!({})).await, ["task.created"]);
}

#[tokio::test]
async fn a_token_sees_its_own_areas_project_and_jobs() {
    let (yard, acme) = yard().await;
    let id = create_task(&acme, "lobby").await;
    acme.add([task("Here", &[])]).await;
    acme.in_project("other").add([task("There", &[])]).await;
    acme.rpc("tools/call", json!({"name": "task_wait", "arguments": {"task_id": id}, "task": {}})).await;
    let (planner, robot) = (
        yard.client("acme", "plans:read").await.as_subject("p"),
        yard.client("acme", "fleet:work").await.as_subject("r"),
    );

    let seen = async |client| -> Vec<Value> {
        follow(client, json!({}))
            .await
            .0
            .iter()
            .map(|event| event.get("name").unwrap_or(&event["area"]).clone())
            .collect()
    };
    let (elsewhere, stranger) = (planner.in_project("other"), yard.client("zenith", "admin").await);
    assert_eq!(seen(&acme).await, ["fleet", "Here", "jobs"]);
    assert_eq!(seen(&planner).await, ["Here"]);
    assert_eq!(seen(&elsewhere).await, ["There"]);
    assert_eq!(seen(&robot).await, ["fleet"]);
    assert!(seen(&stranger).await.is_empty());
    assert_refused(planner.err("list_events", json!({"area": "fleet"})).await, "FORBIDDEN", "fleet:read");
    assert_refused(robot.err("list_events", json!({"area": "plans"})).await, "FORBIDDEN", "plans:read");
}

#[tokio::test]
async fn filters_narrow_the_list_as_people_write_them() {
    let (yard, acme) = yard().await;
    let [old] = acme.add([task("Old", &[])]).await;
    let spill = create_task(&acme, "lobby").await;
    for _ in 0..30 {
        create_task(&acme, "hall").await;
    }
    yard.advance(3 * DAY).await;
    acme.ok("next_task", json!({"agent": "ann"})).await;
    acme.as_subject("bo").ok("task_update_status", json!({"task_id": spill, "status": "cancelled"})).await;

    let recent = ["task.started", "task.cancelled"];
    for (filter, expected) in [
        (json!({"since": "yesterday"}), &recent[..]),
        (json!({"since": "2 hours ago"}), &recent),
        (json!({"since": "2026-03-05"}), &recent),
        (json!({"since": "2026-03-05T08:00:00Z"}), &recent),
        (json!({"since": "2026-03-05T08:00:01Z"}), &[]),
        (json!({"types": ["Task Started", "cancelled"]}), &recent),
        (json!({"area": "plans", "types": "task"}), &["task.created", "task.started"]),
        (json!({"task_id": old}), &["task.created", "task.started"]),
        (json!({"task_id": spill.to_uppercase(), "limit": 1}), &["task.created", "task.cancelled"]),
        (json!({"by": "ann"}), &["task.started"]),
        (json!({"by": "tester/ann"}), &["task.started"]),
        (json!({"by": "bo"}), &["task.cancelled"]),
        (json!({"by": "b"}), &[]),
    ] {
        assert_eq!(types(&acme, filter.clone()).await, expected, "{filter}");
    }
    for (arguments, saying) in [
        (
            json!({"types": ["task.complete"]}),
            "types[0]: \"task.complete\" is not a type of event. The nearest is task.completed.",
        ),
        (json!({"since": "lately"}), "since: \"lately\" is not a time."),
        (json!({"after": "2026-03-05"}), "after: \"2026-03-05\" is not a cursor."),
    ] {
        assert_refused(acme.err("list_events", arguments).await, "INVALID_PARAM", saying);
    }
}

#[tokio::test]
async fn a_cursor_from_an_empty_page_skips_nothing_and_repeats_nothing() {
    let (yard, acme) = yard().await;
    create_task(&acme, "lobby").await;
    yard.advance(HOUR).await;
    let (none, next) = follow(&acme, json!({"since": "10m"})).await;
    acme.add([task("New", &[])]).await;

    let (events, _) = follow(&acme, json!({"after": next})).await;
    assert_eq!((none.len(), events.len(), &events[0]["name"]), (0, 1, &json!("New")));
}

#[tokio::test]
async fn pages_of_any_size_make_the_same_list_even_inside_one_commit() {
    let (_yard, acme) = yard().await;
    for round in 0..3 {
        acme.ok("split_tasks", split("append", (0..70).map(|n| task(&format!("T{round}.{n}"), &[])))).await;
        create_task(&acme, "lobby").await;
    }
    let (whole, end) = follow(&acme, json!({"limit": 1000})).await;
    assert_eq!((whole.len(), &whole[69]["name"], &whole[70]["area"]), (213, &json!("T0.69"), &json!("fleet")));
    for limit in [1, 7, 64, 65, 71] {
        assert_eq!(follow(&acme, json!({"limit": limit})).await, (whole.clone(), end.clone()), "{limit}");
    }
}

#[tokio::test]
async fn a_page_of_long_events_ends_early() {
    let (_yard, acme) = yard().await;
    for letter in ["a", "b", "c", "d", "e", "f"] {
        acme.ok("init_project_rules", json!({"rules": letter.repeat(60_000)})).await;
    }
    let page = acme.ok("list_events", json!({})).await;
    assert_eq!((page["events"].as_array().unwrap().len(), &page["more"]), (3, &json!(true)));
    let (events, _) = follow(&acme, json!({})).await;
    assert_eq!((events.len(), &events[5]["changes"]["rules"]["from"]), (6, &json!("e".repeat(60_000))));
}

#[tokio::test]
async fn a_cursor_carries_on_after_an_archive_is_imported_under_an_earlier_clock() {
    let (yard, acme) = yard().await;
    for _ in 0..5 {
        create_task(&acme, "lobby").await;
    }
    let (before, next) = follow(&acme, json!({})).await;
    let archive = tempfile::NamedTempFile::new().unwrap();
    yard.service().export_archive(&acme.caller(), archive.reopen().unwrap(), Box::new(|_, _| {})).await.unwrap();

    let other = TestYard::at("2026-03-02T07:59:00Z").await;
    let moved = other.client("acme", "admin").await;
    other
        .service()
        .import_archive(&moved.caller(), archive.reopen().unwrap(), false, Box::new(|_, _| {}))
        .await
        .unwrap();
    moved.ok("task_create_schedule", daily("lobby")).await;

    assert_eq!(types(&moved, json!({"after": next})).await, ["schedule.created"]);
    let (all, later) = follow(&moved, json!({"limit": 2})).await;
    assert_eq!((&all[..5], all.len()), (&before[..], 6));
    assert_refused(acme.err("list_events", json!({"after": later})).await, "INVALID_PARAM", "present history");
}

#[tokio::test]
async fn events_go_after_their_time_and_so_does_a_cursor_that_nobody_used() {
    let yard = TestYard::builder().set("events.keep_days", 10).start().await;
    let acme = yard.client("acme", "admin").await;
    create_task(&acme, "lobby").await;
    create_task(&acme, "lobby").await;
    let (_, left) = follow(&acme, json!({})).await;

    // One who starts at the very edge still gets to the next page.
    yard.advance(10 * DAY - Duration::from_secs(1)).await;
    let first = acme.ok("list_events", json!({"limit": 1})).await;
    let (_, polled) = follow(&acme, json!({"after": left})).await;
    yard.advance(Duration::from_secs(60)).await;
    assert_eq!(types(&acme, json!({"after": first["next"]})).await, ["task.created"]);

    assert!(types(&acme, json!({})).await.is_empty());
    assert_refused(acme.err("list_events", json!({"after": left})).await, "INVALID_PARAM", "too old");
    yard.advance(DAY).await;
    acme.add([task("New", &[])]).await;
    assert_eq!(types(&acme, json!({"after": polled})).await, ["task.created"]);
}

#[tokio::test]
async fn a_service_that_keeps_no_events_says_so() {
    let yard = TestYard::builder().set("events.keep_days", 0).start().await;
    let acme = yard.client("acme", "admin").await;
    create_task(&acme, "lobby").await;
    assert_refused(acme.err("list_events", json!({})).await, "INVALID_STATE", "events.keep_days");
    let keeping = yard.replica_builder().set("events.keep_days", 90).start().await;
    assert!(types(&keeping.client("acme", "admin").await, json!({})).await.is_empty());
}

#[tokio::test]
async fn a_wait_ends_with_a_wanted_event_from_another_replica_or_with_its_time() {
    let (yard, acme) = yard().await;
    let replica = yard.replica().await;
    let there = replica.client("acme", "admin").await;
    let mut waiting = Box::pin(acme.ok("list_events", json!({"types": ["task.completed"], "wait_seconds": 30})));
    let work = async {
        let [id] = there.add([task("A", &[])]).await;
        there.ok("execute_task", json!({"taskId": id})).await;
        id
    };
    let id = tokio::select! {
        early = &mut waiting => panic!("it did not wait: {early}"),
        id = work => id,
    };
    let (woken, ()) = tokio::join!(waiting, there.finish(&id));
    assert_eq!(woken["events"][0]["task_id"], id);

    let passing = async {
        loop {
            yard.advance(Duration::from_secs(10)).await;
        }
    };
    let began = yard.now();
    let quiet = tokio::select! {
        quiet = acme.ok("list_events", json!({"after": woken["next"], "wait_seconds": 30})) => quiet,
        () = passing => unreachable!(),
    };
    assert!(quiet["events"] == json!([]) && yard.now().since(began).as_secs() >= 30, "{quiet}");
}
