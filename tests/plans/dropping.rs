//! Work that is dropped or put off.

use std::time::Duration;

use serde_json::{Value, json};

use crate::plans::steps::*;

fn dropping(more: Value) -> Value {
    with(json!({"close": "wont_do", "reason": "We bought one."}), more)
}

#[tokio::test]
async fn dropped_work_is_counted_apart_and_its_dependents_wait_for_a_planner() {
    let (yard, acme) = yard().await;
    let executor = yard.client("acme", "plans:execute").await;
    acme.add([task("build", &[]), task("use", &["build"]), task("later", &["use"])]).await;
    assert_refused(executor.err("update_task", dropping(json!({"taskId": "build"}))).await, "FORBIDDEN", "planner");
    assert_refused(
        acme.err("update_task", json!({"taskId": "build", "close": "duplicate"})).await,
        "INVALID_PARAM",
        "reason",
    );

    let data = acme.ok("update_task", dropping(json!({"taskId": "build"}))).await;

    assert_eq!(json!([data["task"]["status"], data["task"]["resolution"]]), json!(["completed", "wont_do"]));
    assert_says(&data, &["use `T-2` blocked", "T-1 \"build\" was dropped: We bought one."]);
    let listed = acme.ok("list_tasks", json!({})).await;
    assert_eq!(
        listed["counts"],
        json!({"total": 3, "ready": 0, "blocked": 2, "running": 0, "completed": 0, "dropped": 1})
    );
    assert_eq!(executor.next(json!({})).await, "stuck");
    assert_refused(
        executor.err("update_task", json!({"taskId": "use", "blockedReason": ""})).await,
        "FORBIDDEN",
        "planner",
    );
    assert_refused(
        acme.err("split_tasks", split("append", [task("x", &["build"])])).await,
        "INVALID_PARAM",
        "was dropped",
    );
    acme.change("use", json!({"blockedReason": ""})).await;
    assert_says(&executor.ok("next_task", json!({})).await, &["# use", "Dropped, not done. We bought one."]);
}

#[tokio::test]
async fn a_drop_names_all_that_it_reached_and_dependents_is_refused_without_one() {
    let (_yard, acme) = yard().await;
    acme.add([task("epic", &[]), under("epic", "leaf"), task("use", &["leaf"]), task("other", &[])]).await;
    let stray = json!({"taskId": "epic", "dependents": "release", "comment": "Go ahead without it."});
    assert_refused(acme.err("update_task", stray).await, "INVALID_PARAM", "dependents: it goes with close");

    let data = acme.ok("update_task", dropping(json!({"taskId": "epic"}))).await;

    assert_says(&data, &["reached:\n- leaf `T-2` completed (dropped: wont_do)\n- use `T-3` blocked"]);
}

#[tokio::test]
async fn the_holder_of_a_dropped_task_is_not_told_that_it_was_done() {
    let (_yard, acme) = yard().await;
    acme.add([task("build", &[])]).await;
    acme.next(agent("ann")).await;
    acme.ok("update_task", dropping(json!({"taskId": "build", "agent": "lead"}))).await;

    let refusal = acme.err("verify_task", with(check("build", 90), agent("ann"))).await;

    assert_refused(refusal, "CONFLICT", "someone else has completed or dropped it");
}

#[tokio::test]
async fn the_reason_for_a_drop_is_one_sentence_of_a_dependents_block() {
    let (_yard, acme) = yard().await;
    for (reason, told) in [("No need", "No need."), ("No need.", "No need."), ("不需要。", "不需要。")] {
        let [dropped, blocked] = acme.add([task("build", &[]), task("use", &["build"])]).await;

        acme.ok("update_task", dropping(json!({"taskId": dropped, "reason": reason}))).await;

        let block = acme.detail(&blocked).await["blockedReason"].to_string();
        assert!(block.contains(&format!("was dropped: {told} Decide")), "{block}");
    }
}

#[tokio::test]
async fn dependents_can_be_released_or_closed_and_reopening_undoes_each_choice() {
    let (_yard, acme) = yard().await;
    for (choice, next, dropped) in [("block", "stuck", 2), ("release", "use", 2), ("close", "done", 4)] {
        let acme = acme.in_project(choice);
        acme.add([task("build", &[]), under("build", "part"), task("use", &["build"]), task("later", &["use"])]).await;
        let before = acme.ok("list_tasks", json!({})).await["counts"].take();

        acme.change("build", dropping(json!({"dependents": choice}))).await;

        assert_eq!(acme.ok("list_tasks", json!({})).await["counts"]["dropped"], dropped);
        assert_eq!(acme.next(json!({})).await, next);
        if next == "use" {
            acme.change("use", json!({"release": true})).await;
        }
        assert_eq!(acme.change("build", json!({"reopen": true})).await["resolution"], json!(null));
        assert_eq!(acme.ok("list_tasks", json!({})).await["counts"], before);
        acme.finish("part").await;
        assert_eq!(acme.next(json!({})).await, "use");
    }
}

#[tokio::test]
async fn a_parent_is_not_done_if_every_subtask_was_dropped() {
    let (_yard, acme) = yard().await;
    acme.add([task("epic", &[]), under("epic", "a"), under("epic", "b")]).await;
    acme.change("a", dropping(json!({}))).await;
    acme.change("b", dropping(json!({}))).await;
    assert_eq!(acme.next(json!({})).await, "stuck");

    acme.change("b", json!({"reopen": true})).await;
    acme.finish("b").await;
    let epic = acme.detail("epic").await;
    assert_eq!(json!([epic["state"], epic["progress"]]), json!(["completed", {"done": 1, "total": 1, "dropped": 1}]));
}

#[tokio::test]
async fn a_deferred_task_and_its_subtasks_are_hidden_until_their_time() {
    let (yard, acme) = yard().await;
    acme.add([task("epic", &[]), under("epic", "a")]).await;
    acme.change("epic", json!({"deferUntil": "2026-03-02T08:00:20Z"})).await;
    let idle = acme.ok("next_task", json!({})).await;
    assert_eq!(idle["reason"], "waiting");
    assert_says(&idle, &["2026-03-02T08:00:20Z"]);
    assert_refused(acme.err("execute_task", json!({"taskId": "a"})).await, "INVALID_STATE", "Deferred until");

    yard.restart_after(Duration::from_secs(20)).await;

    assert_eq!(acme.next(json!({})).await, "a");
}

#[tokio::test]
async fn a_deferral_outlasts_a_clock_that_was_wrong_for_a_while() {
    let (yard, acme) = yard().await;
    acme.add([task("a", &[])]).await;
    acme.change("a", json!({"deferUntil": "2026-04-01"})).await;
    yard.advance(Duration::ZERO).await;
    let start = yard.now();
    for seconds in [365 * 86_400, 8] {
        yard.app().shutdown().await;
        yard.clock().step(start + Duration::from_secs(seconds));
        yard.restart().await;
    }
    assert_eq!(acme.next(json!({})).await, "waiting");
    assert_eq!(acme.detail("a").await["deferUntil"], "2026-04-01T00:00:00Z");
}
