//! The real work behind jobs, and the same waits for a client that has no Tasks.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};
use taskyard_runtime::jobs::Topic;

use crate::protocol::{
    peer::Peer,
    work::{Work, claim_by, yard},
};

#[tokio::test]
async fn waiting_claims_are_served_oldest_first_in_the_commit_that_brings_work() {
    let (_yard, acme) = yard().await;
    let peer = Peer::new(&acme);
    let elsewhere =
        peer.start("task_claim_next", json!({"robot_id": "r0", "zone_ids": ["roof"], "wait_seconds": 600})).await;
    let picky =
        peer.start("task_claim_next", json!({"robot_id": "r1", "zone_ids": ["a", "b"], "wait_seconds": 600})).await;
    let (second, third) =
        (peer.start("task_claim_next", claim_by("r2")).await, peer.start("task_claim_next", claim_by("r3")).await);

    for (zone, job, next) in [("b", &picky, &second), ("a", &second, &third), ("c", &third, &elsewhere)] {
        let task = acme.create(zone).await;
        assert_eq!(peer.data(job).await["task"]["task_id"], task);
        assert_eq!(
            (acme.task(&task).await["status"].take(), peer.status(next).await),
            (json!("assigned"), json!("working"))
        );
    }
}

#[tokio::test]
async fn a_commit_has_only_the_first_of_each_line_in_its_own_zone_to_look_at() {
    let (yard, acme) = yard().await;
    let (peer, mut jobs) = (Peer::new(&acme), Vec::new());
    let filters = [json!(["a"]), json!(["a"]), json!(["b"]), json!(["b", "a"]), json!(["b", "a"]), json!([])];
    for (robot, zones) in filters.iter().enumerate() {
        let claim = json!({"robot_id": format!("r{robot}"), "zone_ids": zones, "wait_seconds": 600});
        jobs.push(peer.start("task_claim_next", claim).await);
    }
    let (state, zone) = (yard.service().read(&acme.caller()).await.unwrap(), Topic::Work(Some("a".into())));
    let heads: BTreeSet<_> = state.jobs.heads(&zone).map(|job| job.id.to_string()).collect();
    assert_eq!(heads, [jobs[0].clone(), jobs[3].clone()].into());
    assert_eq!(state.jobs.due_times().next().map(|(at, _)| at), Some(yard.now() + Duration::from_secs(600)));
}

#[tokio::test]
async fn cancelling_a_waiting_claim_strands_no_task() {
    let (_yard, acme) = yard().await;
    for peer in Peer::both(&acme).await {
        let (zone, robot) = (peer.version, format!("heir of {}", peer.version));
        let cancelled = peer.start("task_claim_next", claim_by("quitter")).await;
        let heir = peer.start("task_claim_next", claim_by(&robot)).await;
        peer.cancel(&cancelled).await;
        let task = acme.create(zone).await;
        assert_eq!(peer.data(&heir).await["task"]["task_id"], task);
    }
}

#[tokio::test]
async fn a_cancel_that_races_with_work_leaves_the_task_pending_or_in_the_result() {
    let (_yard, acme) = yard().await;
    let (old, new) = (Peer::old(&acme).await, Peer::new(&acme));
    for round in 0..20 {
        let (zone, robot) = (format!("zone {round}"), format!("r{round}"));
        let job =
            old.start("task_claim_next", json!({"robot_id": robot, "zone_ids": [zone], "wait_seconds": 600})).await;
        let cancel = async {
            tokio::time::sleep(Duration::from_micros(round * 200)).await;
            old.open("tasks/cancel", json!({"taskId": job})).await.reply.json().await
        };
        let (task, cancel) = tokio::join!(acme.create(&zone), cancel);
        if cancel.get("error").is_some() {
            assert_eq!(new.data(&job).await["task"]["task_id"], task);
        } else {
            assert_eq!(acme.task(&task).await["status"], "pending");
        }
    }
}

#[tokio::test]
async fn a_claim_wakes_when_time_alone_brings_work_even_if_those_before_it_left() {
    let (yard, acme) = yard().await;
    let peer = Peer::new(&acme);
    let cancelled = peer.start("task_claim_next", claim_by("r1")).await;
    let impatient = peer.start("task_claim_next", json!({"robot_id": "r2", "wait_seconds": 60})).await;
    let patient = peer.start("task_claim_next", claim_by("r3")).await;
    let later = json!({"zone_id": "lobby", "task_type": "routine", "scheduled_start": "2026-03-02T08:05:00Z"});
    acme.ok("task_create_task", later).await;
    peer.cancel(&cancelled).await;

    yard.advance_to("2026-03-02T08:04:59Z").await;
    assert_eq!(
        (peer.data(&impatient).await["task"].take(), peer.status(&patient).await),
        (Value::Null, json!("working"))
    );
    yard.advance_to("2026-03-02T08:05:00Z").await;
    assert_eq!(peer.data(&patient).await["task"]["zone_id"], "lobby");
}

#[tokio::test]
async fn a_claim_wakes_when_a_pause_is_lifted_or_its_zone_comes_free() {
    let (_yard, acme) = yard().await;
    let (peer, first) = (Peer::new(&acme), acme.begun().await);
    let in_lobby = |robot| json!({"robot_id": robot, "zone_ids": ["lobby", "hall"], "wait_seconds": 600});
    let second = acme.create("lobby").await;
    let job = peer.start("task_claim_next", in_lobby("r2")).await;
    assert_eq!(peer.status(&job).await, "working");
    acme.complete(&first).await;
    assert_eq!(peer.data(&job).await["task"]["task_id"], second);

    acme.ok("task_pause", json!({"paused": true})).await;
    let (third, job) = (acme.create("hall").await, peer.start("task_claim_next", in_lobby("r3")).await);
    assert_eq!(peer.status(&job).await, "working");
    acme.ok("task_pause", json!({"paused": false})).await;
    assert_eq!(peer.data(&job).await["task"]["task_id"], third);
}

#[tokio::test]
async fn a_task_that_is_assigned_to_a_waiting_robot_ends_its_wait_when_it_is_due() {
    let (yard, acme) = yard().await;
    let peer = Peer::new(&acme);
    let later = json!({"zone_id": "lobby", "task_type": "routine", "scheduled_start": "2026-03-02T08:01:00Z"});
    let task = acme.ok("task_create_task", later).await["task"]["task_id"].take();
    let (first, second) =
        (peer.start("task_claim_next", claim_by("r1")).await, peer.start("task_claim_next", claim_by("r2")).await);
    acme.ok("task_update_status", json!({"task_id": task, "status": "assigned", "robot_id": "r2"})).await;
    assert_eq!(peer.status(&second).await, "working");
    yard.advance(Duration::from_secs(60)).await;
    assert_eq!(
        (peer.status(&first).await, peer.data(&second).await["task"]["task_id"].take()),
        (json!("working"), task)
    );
}

#[tokio::test]
async fn a_claim_that_was_collected_goes_to_the_next_in_line_when_its_lease_ends() {
    let (yard, acme) = yard().await;
    let (peer, task) = (Peer::new(&acme), acme.plan("only").await);
    let late = peer.start("next_task", json!({"agent": "ann", "lease_seconds": 60, "wait_seconds": 600})).await;
    let heir = peer.start("next_task", json!({"agent": "bob", "wait_seconds": 600})).await;
    peer.data(&late).await;
    assert_eq!(peer.status(&heir).await, "working");
    yard.advance(Duration::from_secs(60)).await;
    assert_eq!(peer.data(&heir).await["task"]["id"], task);
}

#[tokio::test]
async fn next_task_waits_for_a_dependency_in_its_own_project() {
    let (_yard, acme) = yard().await;
    let site = acme.in_project("site");
    let first = site.plan("first").await;
    let mut plan = crate::protocol::work::plan_of("second");
    plan["tasks"][0]["dependencies"] = json!(["first"]);
    site.ok("split_tasks", plan).await;
    site.ok("next_task", json!({"agent": "ann"})).await;
    let peer = Peer::old(&site).await;
    let job = peer.start("next_task", json!({"agent": "bob", "wait_seconds": 600})).await;
    acme.plan("in another project").await;
    assert_eq!(peer.status(&job).await, "working");

    let summary = "It was done, and then it was checked with some care.";
    site.ok("verify_task", json!({"taskId": first, "score": 90, "summary": summary, "agent": "ann"})).await;
    let task = &peer.data(&job).await["task"];
    assert_eq!((&task["name"], &task["status"]), (&json!("second"), &json!("in_progress")));
}

#[tokio::test]
async fn generation_as_a_job_commits_its_tasks_with_its_result_once_per_key() {
    let (_yard, acme) = yard().await;
    let slots = json!([{"start": "08:00", "end": "10:00"}]);
    let schedule = json!({"zone_id": "lobby", "task_type": "routine", "frequency": "daily", "time_slots": slots});
    acme.ok("task_create_schedule", schedule).await;
    for (peer, date) in Peer::both(&acme).await.iter().zip(["2026-03-10", "2026-03-11"]) {
        let arguments = json!({"date": date, "idempotency_key": date});
        let job = peer.start("task_generate_daily_tasks", arguments.clone()).await;
        assert_eq!(peer.start("task_generate_daily_tasks", arguments).await, job);
        assert_eq!(peer.data(&job).await["generated_count"], 1);
        assert_eq!(acme.ok("task_list_tasks", json!({"date_from": date, "date_to": date})).await["total"], 1);
        let other = acme.err("task_generate_daily_tasks", json!({"date": "2026-04-01", "idempotency_key": date})).await;
        assert_eq!(other.code, "CONFLICT");
    }
}

#[tokio::test]
async fn a_job_outwaits_the_limit_that_ends_a_plain_wait() {
    let (yard, acme) = yard().await;
    let (peer, task) = (Peer::old(&acme).await, acme.create("lobby").await);
    let arguments = json!({"task_id": task, "timeout_seconds": 900});
    let plain = peer.open("tools/call", json!({"name": "task_wait", "arguments": arguments})).await;
    let job = peer.start("task_wait", arguments).await;

    yard.advance(Duration::from_secs(50)).await;
    assert_eq!(plain.result().await["structuredContent"]["data"]["finished"], false);
    yard.advance(Duration::from_secs(849)).await;
    assert_eq!(peer.status(&job).await, "working");
    yard.advance(Duration::from_secs(1)).await;
    assert_eq!(peer.data(&job).await["finished"], false);
}

#[tokio::test]
async fn a_plain_wait_opens_a_stream_at_once_and_reports_progress() {
    let (_yard, acme) = yard().await;
    for peer in [Peer::greet(&acme, "2025-06-18", json!({})).await, Peer::stateless(&acme, json!({}))] {
        let task = acme.begun().await;
        acme.report(&task, 10).await;
        let quiet = peer.open("tools/call", json!({"name": "task_wait", "arguments": {"task_id": task}})).await;
        assert!(quiet.reply.is_stream());
        let call = json!({"name": "task_wait", "arguments": {"task_id": task}, "_meta": {"progressToken": "p"}});
        let mut told = peer.open("tools/call", call.clone()).await;
        assert_eq!(told.notice("notifications/progress").await["progress"], 10.0);
        acme.report(&task, 60).await;
        assert_eq!(told.notice("notifications/progress").await["progress"], 60.0);

        acme.complete(&task).await;
        let at_once = peer.open("tools/call", call).await;
        assert!(!at_once.reply.is_stream());
        for wait in [quiet, told, at_once] {
            assert_eq!(wait.result().await["structuredContent"]["data"]["finished"], true);
        }
    }
}

#[tokio::test]
async fn a_plain_claim_that_was_cancelled_or_dropped_takes_nothing() {
    let (_yard, acme) = yard().await;
    let call = json!({"name": "task_claim_next", "arguments": claim_by("r1")});
    let peer = Peer::old(&acme).await;
    let mut cancelled = peer.open("tools/call", call.clone()).await;
    peer.tell(json!({"method": "notifications/cancelled", "params": {"requestId": 7}})).await;
    assert_eq!(cancelled.try_next().await, None);
    drop(cancelled);
    drop(Peer::stateless(&acme, json!({})).open("tools/call", call).await);

    let task = acme.create("lobby").await;
    // A write that follows would come after any claim that the first had set off.
    acme.create("hall").await;
    assert_eq!(acme.task(&task).await["status"], "pending");
}
