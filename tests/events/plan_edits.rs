use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    plans::steps::{Steps, assert_refused, assert_says, split, task, with, yard},
    support::TestYard,
};

fn written(name: &str) -> Value {
    with(task(name, &["Base"]), json!({"notes": "Mind the gap", "implementationGuide": "Step one", "tags": ["db"]}))
}

#[tokio::test]
async fn a_call_that_wipes_fields_says_so_and_can_be_undone() {
    let (yard, acme) = yard().await;
    let [base, id] = acme.add([task("Base", &[]), written("Top")]).await;
    let before = acme.detail(&id).await;

    let wipe = json!({"taskId": id, "comment": "progress", "notes": "", "implementationGuide": "", "dependencies": [], "tags": []});
    let wiped = acme.ok("update_task", wipe).await;
    assert_eq!(wiped["cleared"], json!(["dependencies", "implementationGuide", "notes", "tags"]));
    assert_says(&wiped, &["cleared dependencies, implementationGuide, notes, tags", "`revertTo` 1"]);
    yard.restart().await;

    let detail = acme.ok("get_task_detail", json!({"taskId": id})).await;
    let changes = json!({"dependencies": {"from": [base], "to": []}, "implementationGuide": {"from": "Step one", "to": null},
        "notes": {"from": "Mind the gap", "to": null}, "tags": {"from": ["db"], "to": []}});
    assert_eq!(
        detail["task"]["history"],
        json!([{"at": before["createdAt"], "by": "tester", "event": "edited", "version": 2, "changes": changes}])
    );
    assert_says(&detail, &["version 2", "notes was: Mind the gap"]);

    let back = acme.change(&id, json!({"revertTo": 1})).await;
    for field in ["notes", "implementationGuide", "dependencies", "tags", "state"] {
        assert_eq!(back[field], before[field], "{field}");
    }
    assert_eq!((&back["version"], &back["comments"][0]["text"]), (&json!(3), &json!("progress")));
}

#[tokio::test]
async fn a_stale_edit_is_refused_with_who_changed_what() {
    let (_yard, acme) = yard().await;
    let [id] = acme.add([task("A", &[])]).await;
    // Work and comments are not edits, and neither is a value that it already has.
    acme.ok("next_task", json!({"agent": "ann"})).await;
    acme.change(&id, json!({"comment": "On it", "priority": 5})).await;
    acme.change(&id, json!({"agent": "ann", "notes": "Mine", "priority": 2, "ifVersion": 1})).await;

    let stale =
        acme.err("update_task", json!({"taskId": id, "notes": "Theirs", "comment": "Hm", "ifVersion": 1})).await;
    assert_refused(
        stale,
        "CONFLICT",
        "ifVersion: it is at version 2, not 1. In version 2, \"tester/ann\" changed notes, priority",
    );
    let task = acme.detail(&id).await;
    assert_eq!((&task["notes"], task["comments"].as_array().unwrap().len()), (&json!("Mine"), 1));
}

#[tokio::test]
async fn additive_edits_from_many_at_once_all_count() {
    let (yard, acme) = yard().await;
    let replica = yard.replica().await;
    let clients = [acme.clone(), replica.client("acme", "admin").await];
    let [_, other, id] = acme.add([task("Base", &[]), task("Other", &[]), written("Top")]).await;

    let add = |n: usize| {
        clients[n % 2].change(&id, json!({"appendNotes": format!("line {n}"), "addTags": [format!("t{n}"), "DB"]}))
    };
    futures::future::join_all((0..10).map(add)).await;
    let task = acme
        .change(
            &id,
            json!({"addDependencies": ["Other", other], "removeDependencies": "Base", "removeTags": ["T3", "none"]}),
        )
        .await;

    let notes = task["notes"].as_str().unwrap();
    assert!(
        notes.starts_with("Mind the gap\n") && (0..10).all(|n| notes.lines().any(|line| line == format!("line {n}"))),
        "{notes}"
    );
    assert_eq!(
        (task["tags"].as_array().unwrap().len(), &task["dependencies"], &task["version"]),
        (10, &json!([{"taskId": other}]), &json!(12))
    );
    for (arguments, code, saying) in [
        (json!({"taskId": other, "addDependencies": ["Top"]}), "INVALID_PARAM", "cycle"),
        (json!({"taskId": id, "removeDependencies": ["Bsae"]}), "INVALID_PARAM", "removeDependencies[0]: no task"),
        (json!({"taskId": id, "appendNotes": "x".repeat(65_500)}), "LIMIT_EXCEEDED", "appendNotes"),
        (json!({"taskId": id, "revertTo": 13}), "INVALID_PARAM", "The latest is 12."),
        (
            json!({"taskId": id, "revertTo": 1, "notes": "Both"}),
            "INVALID_PARAM",
            "revertTo: it goes with no other edit",
        ),
    ] {
        assert_refused(acme.err("update_task", arguments).await, code, saying);
    }
}

#[tokio::test]
async fn versions_outlast_a_selective_split_a_long_history_and_the_archive() {
    let (yard, acme) = yard().await;
    let [base, id] = acme.add([task("Base", &[]), written("Top")]).await;
    acme.ok("split_tasks", split("selective", [with(task("Top", &[]), json!({"notes": "Replanned"}))])).await;
    for n in 0..205 {
        acme.change(&id, json!({"notes": format!("n{n}"), "dependencies": []})).await;
    }
    for gone in [&base, &id] {
        acme.ok("delete_task", json!({"taskId": gone})).await;
    }
    yard.restart().await;
    assert_eq!(acme.detail(&id).await["history"][199]["changes"]["notes"], json!({"from": "n203", "to": "n204"}));
    assert_eq!(acme.ok("restore_tasks", json!({})).await["tasks"][0]["version"], 207);

    let back = acme.ok("update_task", json!({"taskId": id, "revertTo": 1})).await;
    assert_eq!((&back["task"]["notes"], &back["task"]["dependencies"]), (&json!("Mind the gap"), &json!([])));
    assert_says(&back, &["left out", &base]);
}

#[tokio::test]
async fn old_values_fall_under_retention() {
    let yard = TestYard::builder().set("retention_days", 7).start().await;
    let acme = yard.client("acme", "admin").await;
    let [id] = acme.add([task("A", &[])]).await;
    acme.change(&id, json!({"notes": "First"})).await;
    yard.advance(Duration::from_secs(8 * 86_400)).await;
    acme.change(&id, json!({"notes": "Second"})).await;

    let gone = acme.err("update_task", json!({"taskId": id, "revertTo": 1})).await;
    assert_refused(gone, "INVALID_PARAM", "version 1 is no longer kept. The earliest that is, is 2.");
    assert_eq!(acme.change(&id, json!({"revertTo": 2})).await["notes"], "First");
}
