//! Which task a robot gets, and what a robot's own token may do.

use serde_json::json;

use crate::fleet::helpers::*;

#[tokio::test]
async fn a_claim_takes_the_most_urgent_task_that_is_due() {
    let (_yard, acme) = fleet().await;
    assert_has(&acme.claim("r1", json!({})).await, json!({"task": null, "reason": "empty"}));
    let relaxed = acme.add_task("a", json!({"priority": 7})).await;
    acme.add_task("b", json!({"priority": 1, "scheduled_start": "2026-03-02T09:00:00Z"})).await;
    let urgent = acme.add_task("c", json!({"priority": 2})).await;

    let reply = acme.claim("r1", json!({"robot_name": "Dusty"})).await;

    let expected = json!({
        "task_id": urgent, "status": "assigned", "assigned_robot_id": "r1", "assigned_robot_name": "Dusty",
        "lease_expires_at": "2026-03-02T08:05:00Z",
    });
    assert_has(&reply["task"], expected);
    assert_eq!(acme.next_for("r2").await, relaxed);
    let nothing = json!({"task": null, "reason": "not_due", "next_due_at": "2026-03-02T09:00:00Z"});
    assert_has(&acme.claim("r3", json!({})).await, nothing);
}

#[tokio::test]
async fn a_claim_keeps_within_its_filters() {
    let (_yard, acme) = fleet().await;
    acme.add_task("a", json!({"priority": 1})).await;
    let deep = acme.add_task("b", json!({"task_type": "deep"})).await;
    let far = acme.add_task("c", json!({"priority": 9})).await;

    assert_eq!(acme.claim("r1", json!({"zone_ids": ["c"], "task_types": ["deep"]})).await["reason"], "empty");
    assert_eq!(acme.claim("r1", json!({"zone_ids": ["c"]})).await["task"]["task_id"], far);
    assert_eq!(acme.claim("r2", json!({"task_types": ["Deep", "routine"]})).await["task"]["task_id"], deep);
}

#[tokio::test]
async fn only_an_emergency_sends_a_second_robot_into_a_zone() {
    let (_yard, acme) = fleet().await;
    let (first, second) =
        (acme.add_task("lobby", json!({})).await, acme.add_task("lobby", json!({"priority": 1})).await);
    acme.set_status(&first, "assigned").await;
    assert_eq!(acme.next_for("r2").await, "zone_busy");

    let emergency = acme.add_task("lobby", json!({"task_type": "emergency"})).await;
    assert_eq!(acme.next_for("r2").await, emergency);

    acme.set_status(&first, "in_progress completed").await;
    assert_eq!(acme.next_for("r1").await, "zone_busy");
    acme.set_status(&emergency, "cancelled").await;
    assert_eq!(acme.next_for("r1").await, second);
}

#[tokio::test]
async fn a_task_whose_estimate_no_longer_fits_is_skipped_unless_it_never_did() {
    let (yard, acme) = fleet().await;
    for (zone, estimate) in [("fits", 20), ("tight", 21), ("never", 61), ("whole", 60)] {
        acme.add_schedule("09:00-10:00", json!({"zone_id": zone, "estimated_duration": estimate})).await;
    }
    yard.advance_to("2026-03-02T09:00:01Z").await;
    assert_eq!(
        acme.claim("r0", json!({"zone_ids": ["whole"], "lease_seconds": 3600})).await["task"]["zone_id"],
        "whole"
    );
    yard.advance_to("2026-03-02T09:40:00Z").await;

    for (robot, zone) in [("r1", "fits"), ("r2", "never")] {
        assert_eq!(acme.claim(robot, json!({})).await["task"]["zone_id"], zone);
    }
    assert_eq!(acme.next_for("r3").await, "too_late");
    let behind = acme.add_task("tight", json!({"task_type": "routine"})).await;
    assert_eq!(acme.next_for("r3").await, behind);
}

#[tokio::test]
async fn a_robot_that_holds_a_task_gets_that_one_back() {
    let (yard, acme) = fleet().await;
    let id = acme.add_task("lobby", json!({})).await;
    acme.claim("r1", json!({"lease_seconds": 60})).await;
    acme.add_task("hall", json!({"task_type": "emergency"})).await;
    yard.advance(seconds(30)).await;

    let again = acme.claim("r1", json!({"zone_ids": ["hall"]})).await;

    assert_eq!(again["resumed"], true);
    assert_has(&again["task"], json!({"task_id": id, "lease_expires_at": "2026-03-02T08:01:30Z"}));
    assert_eq!(each(&acme.task(&id).await["history"], "updated_by"), json!(["system", "r1"]));
}

#[tokio::test]
async fn a_waiting_claim_wakes_for_a_new_task_one_coming_due_and_a_zone_coming_free() {
    let (yard, acme) = fleet().await;
    let wait =
        async |robot: &str| begin_wait(&acme, "task_claim_next", json!({"robot_id": robot, "wait_seconds": 40})).await;

    let mut waiting = wait("r1").await;
    let new = acme.add_task("lobby", json!({})).await;
    assert_eq!(answer(&mut waiting).await["task"]["task_id"], new);

    let later = acme.add_task("hall", json!({"scheduled_start": "2026-03-02T08:00:10Z"})).await;
    let mut waiting = wait("r2").await;
    yard.advance(seconds(10)).await;
    assert_eq!(answer(&mut waiting).await["task"]["task_id"], later);

    let behind = acme.add_task("lobby", json!({})).await;
    let mut waiting = wait("r3").await;
    acme.set_status(&new, "in_progress completed").await;
    assert_eq!(answer(&mut waiting).await["task"]["task_id"], behind);

    let mut waiting = wait("r4").await;
    yard.advance(seconds(40)).await;
    assert_has(&answer(&mut waiting).await, json!({"task": null, "reason": "empty"}));
}

#[tokio::test]
async fn a_work_token_acts_as_its_own_robot_on_its_own_tasks_alone() {
    let (yard, acme) = fleet().await;
    let r1 = yard.client("acme", "fleet:work").await.as_subject("r1");
    let theirs = acme.add_task("hall", json!({})).await;
    acme.claim("r2", json!({})).await;
    let (own, unclaimed) = (acme.add_task("lobby", json!({})).await, acme.add_task("roof", json!({})).await);
    assert_eq!(r1.next_for("r1").await, own);
    let before = acme.tasks(json!({})).await;

    for (tool, arguments) in [
        ("task_claim_next", json!({"robot_id": "r2"})),
        ("task_heartbeat", json!({"task_id": theirs, "robot_id": "r2"})),
        ("task_heartbeat", json!({"task_id": theirs, "robot_id": "r1"})),
        ("task_update_status", report(&theirs, "in_progress")),
        ("task_update_status", with(report(&theirs, "cancelled"), json!({"robot_id": "r1"}))),
        ("task_update_status", report(&unclaimed, "cancelled")),
        ("task_update_status", report(&unclaimed, "assigned")),
        ("task_update_status", with(report(&own, "in_progress"), json!({"robot_id": "r2"}))),
    ] {
        assert_refused(r1.err(tool, arguments).await, "FORBIDDEN", r#"robot "r1" alone"#);
    }

    assert_eq!(r1.tasks(json!({})).await, before);
    r1.beat(&own, "r1").await.unwrap();
    r1.set_status(&own, "in_progress completed").await;
    assert_has(&r1.task(&own).await["history"][3], json!({"updated_by": "r1", "subject": "r1"}));
}
