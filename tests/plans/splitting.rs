//! `split_tasks`: its modes, and its input as models send it.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    plans::steps::*,
    support::{Client, TestYard},
};

/// A plan with a completed task and a pending one.
async fn half_done(acme: &Client) -> [String; 2] {
    let ids = acme.add([task("done", &[]), with(task("open", &["done"]), json!({"notes": "kept"}))]).await;
    acme.finish(&ids[0]).await;
    ids
}

#[tokio::test]
async fn a_task_has_shrimps_fields_and_survives_a_restart() {
    let (yard, acme) = yard().await;
    let given = json!({
        "name": "login", "description": " Add the form.\n", "notes": "n", "implementationGuide": "g",
        "verificationCriteria": "v", "priority": 2, "tags": ["ui"],
        "relatedFiles": [{"path": "a.ts", "type": "CREATE", "description": "d", "lineStart": 1, "lineEnd": 2}],
    });
    let call = json!({"updateMode": "append", "tasksRaw": json!([given]).to_string(), "globalAnalysisResult": "why"});
    let id = each(&acme.ok("split_tasks", call).await, "id").remove(0);
    yard.restart().await;

    let added = json!({
        "id": id, "key": "T-1", "status": "pending", "state": "ready", "version": 1, "dependencies": [], "analysisResult": "why",
        "createdAt": "2026-03-02T08:00:00Z", "updatedAt": "2026-03-02T08:00:00Z",
        "comments": [], "failedChecks": [], "history": [],
    });
    assert_eq!(acme.detail(&id).await, with(given, added));
    assert_eq!(uuid::Uuid::parse_str(&id).unwrap().get_version_num(), 4);
}

#[tokio::test]
async fn each_mode_keeps_what_it_should() {
    for (mode, left, removes) in [
        ("append", &["done", "open", "new"][..], false),
        ("selective", &["done", "open", "new"], false),
        ("overwrite", &["done", "new"], true),
        ("clearAllTasks", &["new"], true),
    ] {
        let (_yard, acme) = yard().await;
        half_done(&acme).await;
        let data = acme.ok("split_tasks", split(mode, [task("new", &[])])).await;
        assert_eq!(acme.names("all").await, left, "{mode}");
        assert_eq!(data["removalId"].is_string(), removes, "{mode}");
    }
}

#[tokio::test]
async fn selective_updates_by_name_and_leaves_a_completed_task_alone() {
    let (_yard, acme) = yard().await;
    let [done, open] = half_done(&acme).await;
    let before = acme.detail(&done).await;
    let revised = |name| json!({"name": name, "description": "A revised description.", "dependencies": []});

    let data =
        acme.ok("split_tasks", split("selective", [revised("done"), revised("open"), task("new", &["open"])])).await;

    assert_says(&data, &["1 created, 1 updated", "left as they are", &done]);
    assert_eq!(acme.detail(&done).await, before);
    let updated = acme.detail(&open).await;
    assert_eq!((&updated["description"], &updated["notes"]), (&json!("A revised description."), &json!("kept")));
    assert_eq!(updated["dependencies"], json!([{"taskId": done}]));
    assert_eq!(data["tasks"][1]["dependencies"], json!([{"taskId": open}]));
}

#[tokio::test]
async fn fifty_concurrent_appends_through_two_replicas_keep_fifty() {
    let (yard, acme) = yard().await;
    let replica = yard.replica().await;
    let clients = [acme, replica.client("acme", "admin").await];

    let appends = (0..50).map(|n| clients[n % 2].add([task(&format!("task {n}"), &[])]));
    let mut acknowledged = join_all(appends).await.concat();

    yard.restart().await;
    let mut kept = each(&clients[0].all().await, "id");
    kept.sort();
    acknowledged.sort();
    assert_eq!((kept.len(), kept), (50, acknowledged));
}

#[tokio::test]
async fn untidy_tasks_raw_gives_the_same_task_as_clean_json() {
    let (_yard, acme) = yard().await;
    let clean = r#"[{"name":"a","description":"See https://x.test//y /* z */","priority":2,"relatedFiles":[{"path":"p","type":"TO_MODIFY"}]}]"#;
    let untidy = r#"[ // the plan
        {"name": " a ", "description": "See https://x.test//y /* z */", "priority": "2", "notes": null,
         /* files */ "relatedFiles": [{"path": "p", "type": "to-modify",},],},]"#;
    let mut read = Vec::new();
    for (argument, raw) in [
        ("tasksRaw", json!(clean)),
        ("tasksRaw", json!(untidy)),
        ("tasksRaw", json!(format!("```json\n{{\"tasks\": {untidy}}}\n```"))),
        ("tasksRaw", serde_json::from_str(clean).unwrap()),
        ("tasks", json!(untidy)),
    ] {
        let mut data = acme.ok("split_tasks", json!({"updateMode": "Append", argument: raw})).await;
        read.push(with(data["tasks"][0].take(), json!({"id": null, "key": null})));
    }
    assert_eq!(read[0]["description"], "See https://x.test//y /* z */");
    assert!(read.iter().all(|task| *task == read[0]), "{read:#?}");
}

#[tokio::test]
async fn a_bad_call_is_named_and_changes_nothing_even_in_a_mode_that_removes() {
    let (_yard, acme) = yard().await;
    half_done(&acme).await;
    let before = acme.all().await;
    let whole = json!([task("a", &[]), task("b", &[])]).to_string();
    let second = |fields: Value| json!({"tasks": [task("a", &[]), with(task("b", &[]), fields)]});
    let backwards = json!([{"path": "p", "type": "OTHER", "lineStart": 9, "lineEnd": 2}]);

    for (arguments, saying) in [
        (json!({"tasksRaw": whole[..whole.len() - 1]}), "tasksRaw: this is not complete JSON"),
        (json!({"tasksRaw": whole[..=whole.find("},").unwrap() + 1]}), "tasksRaw: this is not complete JSON"),
        (json!({"tasksRaw": r#"[{"name": "C:\users"}]"#}), "backslash"),
        (json!({"tasksRaw": "[]"}), "at least one task"),
        (json!({}), "tasks: give an array"),
        (json!({"tasksRaw": whole, "tasks": [task("c", &[])]}), "only one of the two"),
        (second(json!({"name": "a"})), "tasks[1].name: \"a\" is also the name of tasks[0]"),
        (second(json!({"description": "short"})), "tasks[1].description"),
        (second(json!({"priority": 11})), "tasks[1].priority"),
        (second(json!({"dependecies": []})), "Did you mean dependencies?"),
        (second(json!({"relatedFiles": backwards})), "tasks[1].relatedFiles[0].lineEnd"),
    ] {
        let failure = acme.err("split_tasks", with(json!({"updateMode": "clearAllTasks"}), arguments)).await;
        assert_refused(failure, "INVALID_PARAM", saying);
    }
    assert_eq!(acme.all().await, before);
    assert_refused(acme.err("restore_tasks", json!({})).await, "NOT_FOUND", "empty");
}

#[tokio::test]
async fn tasks_raw_may_be_longer_than_a_text_field() {
    let (_yard, acme) = yard().await;
    let tasks: Vec<_> = (0..3).map(|n| json!({"name": n.to_string(), "description": "x".repeat(40_000)})).collect();
    acme.ok("split_tasks", json!({"updateMode": "append", "tasksRaw": json!(tasks).to_string()})).await;
    assert_eq!(acme.names("all").await, ["0", "1", "2"]);
}

#[tokio::test]
async fn limits_are_refused_by_name() {
    let builder = TestYard::builder().set("limits.project_tasks", 2).set("limits.projects", 1);
    let yard = builder.set("limits.task_comments", 1).start().await;
    let acme = yard.client("acme", "admin").await;
    let [a, _] = acme.add([task("a", &[]), task("b", &[])]).await;
    let one_more = split("append", [task("c", &[])]);
    let comment = json!({"taskId": a, "comment": "hello"});
    acme.ok("update_task", comment.clone()).await;

    assert_refused(acme.err("split_tasks", one_more.clone()).await, "LIMIT_EXCEEDED", "limits.project_tasks");
    assert_refused(acme.in_project("other").err("split_tasks", one_more).await, "LIMIT_EXCEEDED", "limits.projects");
    assert_refused(acme.err("update_task", comment).await, "LIMIT_EXCEEDED", "limits.task_comments");
    assert_refused(acme.err("list_tasks", json!({"pageSize": 1001})).await, "LIMIT_EXCEEDED", "limits.page_size");
    acme.ok("split_tasks", split("overwrite", [task("c", &[])])).await;
    assert_refused(acme.err("restore_tasks", json!({})).await, "LIMIT_EXCEEDED", "limits.project_tasks");
}
