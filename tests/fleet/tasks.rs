//! Creating and changing tasks, and their history.

use serde_json::json;

use crate::fleet::helpers::*;

#[tokio::test]
async fn a_task_comes_back_as_it_was_given_with_instants_in_utc() {
    let (yard, acme) = fleet().await;
    acme.configure(json!({"timezone": "Asia/Shanghai"})).await;
    let given = json!({
        "priority": 2, "notes": "  咖啡\n'; --\u{0}", "created_by": "front desk",
        "metadata": {"z": [1, 2.5, null], "a": {"priority": "3", "blank": ""}},
    });
    let times = json!({"scheduled_start": "2026/3/3 8:00", "scheduled_end": "2026-03-03T03:00:00+01:00"});
    let id = acme.add_task("lobby", with(given.clone(), times)).await;
    yard.restart().await;

    let task = acme.task(&json!(format!(" {} ", id.as_str().unwrap().to_uppercase()))).await;

    let times = json!({"scheduled_start": "2026-03-03T00:00:00Z", "scheduled_end": "2026-03-03T02:00:00Z"});
    assert_has(&task, with(times, json!({"tenant_id": "acme", "status": "pending", "attempt": 1})));
    assert_eq!(task["metadata"].to_string(), given["metadata"].to_string());
    assert_has(&task, given);
}

#[tokio::test]
async fn an_emergency_has_priority_one_whatever_is_asked() {
    let (_yard, acme) = fleet().await;
    let id = acme.add_task("lobby", json!({"task_type": "emergency", "priority": 9})).await;
    assert_eq!(acme.task(&id).await["priority"], 1);

    let reply = acme.ok("task_update_task", json!({"task_id": id, "updates": {"priority": 4}})).await;
    assert_eq!(reply["task"]["priority"], 1);
}

#[tokio::test]
async fn a_bad_task_is_refused_by_the_name_of_its_fault() {
    let (_yard, acme) = fleet().await;
    for (more, code, words) in [
        (json!({"scheduled_start": "tomorrow"}), "INVALID_PARAM", "scheduled_start"),
        (json!({"scheduled_start": "03/04/2026 08:00"}), "INVALID_PARAM", "ambiguous"),
        (json!({"scheduled_end": "2026-03-02T07:00:00Z"}), "INVALID_PARAM", "scheduled_end"),
        (json!({"metadata": [1]}), "INVALID_PARAM", "metadata"),
        (json!({"schedule_id": "nightly"}), "INVALID_PARAM", "schedule_id"),
        (json!({"schedule_id": uuid::Uuid::new_v4()}), "NOT_FOUND", "Schedule"),
    ] {
        let refusal = acme.err("task_create_task", with(json!({"zone_id": "lobby", "task_type": "spot"}), more)).await;
        assert_refused(refusal, code, words);
    }
    assert_eq!(acme.tasks(json!({})).await, json!([]));
}

#[tokio::test]
async fn the_history_names_the_subject_beside_who_the_call_said_it_was() {
    let (yard, acme) = fleet().await;
    let id = acme.add_task("lobby", json!({"created_by": "front desk"})).await;
    yard.advance(minutes(1)).await;
    let assign = with(report(&id, "assigned"), json!({"updated_by": "the boss"}));
    acme.as_subject("dispatcher").ok("task_update_status", assign).await;
    acme.set_status(&id, "in_progress").await;
    yard.advance(minutes(20)).await;
    acme.set_status(&id, "completed").await;

    let task = acme.task(&id).await;

    let times = json!({"actual_start": "2026-03-02T08:01:00Z", "actual_end": "2026-03-02T08:21:00Z"});
    assert_has(&task, with(times, json!({"assigned_robot_id": "r1", "completion_rate": 100.0})));
    let history = &task["history"];
    assert_eq!(each(history, "status"), json!(["pending", "assigned", "in_progress", "completed"]));
    assert_eq!(each(history, "from_status"), json!([null, "pending", "assigned", "in_progress"]));
    assert_eq!(each(history, "updated_by"), json!(["front desk", "the boss", "system", "system"]));
    assert_eq!(each(history, "subject"), json!(["tester", "dispatcher", "tester", "tester"]));
}

#[tokio::test]
async fn a_report_that_lacks_what_its_status_needs_changes_nothing() {
    let (_yard, acme) = fleet().await;
    let id = acme.add_task("lobby", json!({})).await;
    let refusal = async |more| acme.err("task_update_status", with(json!({"task_id": id}), more)).await;
    assert_refused(refusal(json!({"status": "assigned"})).await, "INVALID_PARAM", "robot_id");
    acme.set_status(&id, "assigned in-progress").await;
    let before = acme.task(&id).await;

    let done = |more| with(json!({"status": "completed", "completion_rate": 90}), more);
    for (more, words) in [
        (json!({"status": "completed"}), "completion_rate"),
        (done(json!({"completion_rate": 101})), "completion_rate"),
        (json!({"status": "failed"}), "failure_reason"),
        (json!({"status": "failed", "failure_reason": " "}), "failure_reason"),
        (done(json!({"actual_end": "2026-03-02T07:59:00Z"})), "actual_end"),
        (done(json!({"retry": true})), "retry"),
    ] {
        assert_refused(refusal(more).await, "INVALID_PARAM", words);
    }
    assert_refused(refusal(done(json!({"robot_id": "r2"}))).await, "INVALID_STATE", "does not hold");

    assert_eq!(acme.task(&id).await, before);
    let none_done = acme.ok("task_update_status", with(report(&id, "completed"), json!({"completion_rate": 0}))).await;
    assert_eq!(none_done["task"]["completion_rate"], 0.0);
}

#[tokio::test]
async fn three_reports_of_one_spill_are_one_task_until_that_work_is_finished() {
    let (yard, acme) = fleet().await;
    let spill = json!({"zone_id": "lobby", "task_type": "spot", "dedupe_key": "spill-7"});
    let tell = async || acme.ok("task_create_task", spill.clone()).await;

    let reports = json!(futures::future::join_all([tell(), tell(), tell()]).await);

    let id = &reports[0]["task"]["task_id"];
    assert_eq!(each(&each(&reports, "task"), "task_id"), json!([id, id, id]));
    assert_eq!(reports.as_array().unwrap().iter().filter(|reply| reply["deduplicated"] == false).count(), 1);

    acme.set_status(id, "assigned in_progress").await;
    yard.restart().await;
    assert_eq!(&tell().await["task"]["task_id"], id);
    let failed = acme.ok("task_update_status", with(report(id, "failed"), json!({"retry": true}))).await;
    assert_eq!(tell().await["task"]["task_id"], failed["retry"]["task_id"]);
    acme.set_status(&failed["retry"]["task_id"], "cancelled").await;
    assert_eq!(tell().await["deduplicated"], false);
}

#[tokio::test]
async fn only_a_pending_task_can_be_moved_or_reprioritised() {
    let (_yard, acme) = fleet().await;
    let first = acme.add_task("hall", json!({})).await;
    let window = json!({"scheduled_start": "2026-03-02T12:00:00Z", "scheduled_end": "2026-03-02T13:00:00Z"});
    let id = acme.add_task("lobby", with(window, json!({"notes": "wet"}))).await;
    let update = async |updates| acme.outcome("task_update_task", json!({"task_id": id, "updates": updates})).await;

    let past_its_end = update(json!({"scheduled_start": "2026-03-02T14:00:00Z", "priority": 2})).await;
    assert_refused(past_its_end.unwrap_err(), "INVALID_PARAM", "updates.scheduled_end");
    assert_refused(update(json!({})).await.unwrap_err(), "INVALID_PARAM", "updates: it is empty");
    let changes = json!({"scheduled_start": "2026-03-02T08:00:00Z", "priority": 2, "metadata": {"floor": 1}});
    let reply = update(with(changes.clone(), json!({"notes": ""}))).await.unwrap();

    assert_has(&reply["task"], with(changes, json!({"notes": null})));
    assert_eq!((acme.next_for("r1").await, acme.next_for("r2").await), (id.clone(), first));
    assert_refused(update(json!({"priority": 3})).await.unwrap_err(), "INVALID_STATE", "only a pending task");
    assert_eq!(each(&acme.task(&id).await["history"], "event"), json!(["created", "updated", "status_changed"]));
}

#[tokio::test]
async fn editing_a_task_again_and_again_does_not_grow_it_without_bound() {
    let (yard, acme) = fleet().await;
    let id = acme.add_task("lobby", json!({})).await;
    let (service, caller) = (yard.service(), acme.caller());
    let edit =
        |_| call_directly(&service, &caller, "task_update_task", json!({"task_id": id, "updates": {"priority": 3}}));

    futures::future::try_join_all((0..120).map(edit)).await.unwrap();

    let history = acme.task(&id).await["history"].take();
    assert_eq!((history.as_array().unwrap().len(), &history[0]["event"]), (101, &json!("created")));
}

#[tokio::test]
async fn a_wait_ends_when_the_task_finishes_or_the_time_is_up() {
    let (yard, acme) = fleet().await;
    let id = acme.add_task("lobby", json!({})).await;
    let wait = async |timeout: u32| acme.ok("task_wait", json!({"task_id": id, "timeout_seconds": timeout})).await;

    let at_once = wait(0).await;
    assert_eq!((&at_once["finished"], &at_once["task"]["status"]), (&json!(false), &json!("pending")));

    let mut waiting = begin_wait(&acme, "task_wait", json!({"task_id": id, "timeout_seconds": 5})).await;
    yard.advance(seconds(5)).await;
    assert_eq!(answer(&mut waiting).await["finished"], false);

    let mut waiting = begin_wait(&acme, "task_wait", json!({"task_id": id})).await;
    acme.set_status(&id, "assigned in_progress failed").await;
    let done = answer(&mut waiting).await;
    assert_eq!((&done["finished"], &done["task"]["status"]), (&json!(true), &json!("failed")));
    assert_eq!(wait(40).await["finished"], true);
    assert_refused(acme.err("task_wait", json!({"task_id": uuid::Uuid::new_v4()})).await, "NOT_FOUND", "Task");
}
