//! `update_task`, and what protects a completed task.

use serde_json::json;

use crate::plans::steps::*;

#[tokio::test]
async fn an_update_changes_what_it_names_and_a_blank_text_clears() {
    let (_yard, acme) = yard().await;
    let texts = json!({"notes": "n", "implementationGuide": "g"});
    let [_, id] = acme.add([task("base", &[]), with(task("a", &["base"]), texts)]).await;
    acme.change(&id, json!({"comment": "one"})).await;

    let changes =
        json!({"name": "b", "notes": "", "dependencies": [], "priority": 1, "tags": ["x", "X"], "comment": "two"});
    let task = acme.change(&id, changes).await;

    let comment = |text| json!({"at": "2026-03-02T08:00:00Z", "by": "tester", "text": text});
    let seen =
        ["name", "notes", "implementationGuide", "state", "priority", "tags", "comments"].map(|field| &task[field]);
    assert_eq!(json!(seen), json!(["b", null, "g", "ready", 1, ["x"], [comment("one"), comment("two")]]));
    assert_refused(acme.err("update_task", json!({"taskId": id})).await, "INVALID_PARAM", "nothing to change");
    assert_eq!(acme.change("b", json!({"notes": "x"})).await["id"], id);
}

#[tokio::test]
async fn a_completed_task_is_protected_until_it_is_reopened() {
    let (_yard, acme) = yard().await;
    let [id, _] = acme.add([task("a", &[]), task("b", &["a"])]).await;
    acme.finish(&id).await;
    let done = acme.detail(&id).await;
    assert_eq!((&done["summary"], &done["completedAt"]), (&json!(SUMMARY), &json!("2026-03-02T08:00:00Z")));

    for (tool, arguments) in [
        ("update_task", json!({"notes": "x"})),
        ("update_task", json!({"blockedReason": "x"})),
        ("delete_task", json!({"force": true})),
        ("execute_task", json!({})),
        ("verify_task", check(&id, 10)),
    ] {
        assert_refused(acme.err(tool, with(json!({"taskId": id}), arguments)).await, "INVALID_STATE", "is completed");
    }
    assert_eq!(acme.detail(&id).await, done);

    let reopened = acme.change(&id, json!({"reopen": true, "notes": "Again"})).await;
    assert_eq!(
        json!([reopened["status"], reopened["completedAt"], reopened["notes"]]),
        json!(["pending", null, "Again"])
    );
    assert_eq!(acme.names("blocked").await, ["b"]);
    assert_eq!(acme.detail(&id).await["history"][2]["summary"], SUMMARY);
}

#[tokio::test]
async fn only_its_holder_or_a_planner_releases_or_blocks_a_running_task() {
    let (yard, planner) = yard().await;
    let executor = yard.client("acme", "plans:execute").await.as_subject("worker");
    let [id] = planner.add([task("a", &[])]).await;
    let ann = json!({"agent": "ann"});

    for change in [json!({"release": true}), json!({"blockedReason": "Stuck"})] {
        executor.next(ann.clone()).await;
        let by_bob = with(json!({"taskId": id, "agent": "bob"}), change.clone());
        assert_refused(executor.err("update_task", by_bob).await, "CONFLICT", "held by \"worker/ann\"");
        assert_eq!(executor.change(&id, with(change, ann.clone())).await["status"], "pending");
    }
    executor.change(&id, json!({"blockedReason": ""})).await;
    executor.next(ann.clone()).await;
    assert_eq!(planner.change(&id, json!({"release": true})).await["state"], "ready");
    assert_refused(executor.err("verify_task", with(check(&id, 90), ann)).await, "CONFLICT", "no longer hold");
}
