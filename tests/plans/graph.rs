//! The graph stays sound, and says why a task is blocked.

use serde_json::json;

use crate::plans::steps::*;

#[tokio::test]
async fn a_dependency_is_a_name_or_an_id_in_the_plan_or_the_call() {
    let (_yard, acme) = yard().await;
    let [old] = acme.add([task("old", &[])]).await;
    let given =
        json!({"dependencies": ["later", old.to_uppercase(), " old ", "", {"taskId": old}], "discoveredFrom": "old"});

    let [first, later] = acme.add([with(task("first", &[]), given), task("later", &[])]).await;

    let first = acme.detail(&first).await;
    assert_eq!(first["dependencies"], json!([{"taskId": later}, {"taskId": old}]));
    assert_eq!(first["discoveredFrom"], old);
}

#[tokio::test]
async fn every_route_refuses_an_unsound_dependency_and_the_whole_call_with_it() {
    let (_yard, acme) = yard().await;
    let [schema, ..] = acme.add([task("schema", &[]), task("api", &["schema"]), task("page", &["api"])]).await;
    let [one] = acme.add([task("twin", &[])]).await;
    acme.add([task("twin", &[])]).await;
    let before = acme.all().await;

    for (dependency, saying) in [
        ("apis", "dependencies[0]: no task has the name or id \"apis\". The nearest name is \"api\"."),
        ("twin", &one),
        ("page", r#""schema" -> "page" -> "api" -> "schema""#),
        ("schema", r#""schema" -> "schema""#),
    ] {
        let selective = split("selective", [task("schema", &[dependency]), task("innocent", &[])]);
        assert_refused(acme.err("split_tasks", selective).await, "INVALID_PARAM", saying);
        let update = json!({"taskId": schema, "notes": "lost", "dependencies": [dependency]});
        assert_refused(acme.err("update_task", update).await, "INVALID_PARAM", saying);
    }
    for mode in ["append", "overwrite", "selective", "clearAllTasks"] {
        let cycle = split(mode, [task("x", &["y"]), task("y", &["x"])]);
        assert_refused(acme.err("split_tasks", cycle).await, "INVALID_PARAM", r#""x" -> "y" -> "x""#);
        let unknown = split(mode, [task("x", &[]), task("y", &["xx"])]);
        assert_refused(acme.err("split_tasks", unknown).await, "INVALID_PARAM", "tasks[1].dependencies[0]");
    }
    assert_refused(
        acme.err("split_tasks", split("selective", [task("twin", &[])])).await,
        "INVALID_PARAM",
        "ambiguous",
    );
    assert_eq!(acme.all().await, before);
}

#[tokio::test]
async fn an_unfinished_task_wins_over_a_finished_namesake() {
    let (_yard, acme) = yard().await;
    let [finished] = acme.add([task("tests", &[])]).await;
    acme.finish(&finished).await;
    let [again] = acme.add([task("tests", &["tests"])]).await;
    let [release] = acme.add([task("release", &["tests"])]).await;

    assert_eq!(acme.detail(&again).await["dependencies"], json!([{"taskId": finished}]));
    assert_eq!(acme.detail(&release).await["dependencies"], json!([{"taskId": again}]));
}

#[tokio::test]
async fn no_mode_or_deletion_leaves_a_dangling_dependency() {
    let (_yard, acme) = yard().await;
    let [base, top] = acme.add([task("base", &[]), task("top", &["base"])]).await;
    assert_refused(acme.err("delete_task", json!({"taskId": base, "force": true})).await, "CONFLICT", &top);
    assert_refused(acme.err("split_tasks", split("overwrite", [task("x", &[&base])])).await, "INVALID_PARAM", &base);

    acme.finish(&base).await;
    acme.finish(&top).await;
    acme.change(&base, json!({"reopen": true})).await;
    acme.ok("split_tasks", split("overwrite", [task("x", &[])])).await;

    let top = acme.detail(&top).await;
    assert_eq!(top["dependencies"], json!([]));
    assert_eq!(top["history"].as_array().unwrap().last().unwrap()["dependency"], base);
}

#[tokio::test]
async fn a_blocked_task_is_reported_with_its_cause() {
    let (_yard, acme) = yard().await;
    let touching = |name, path, kind| with(task(name, &[]), json!({"relatedFiles": [{"path": path, "type": kind}]}));
    let [running, after, parked, slashes, relative, ..] = acme
        .add([
            touching("running", r"C:\shop\src\app.ts", "TO_MODIFY"),
            task("after", &["running"]),
            task("parked", &[]),
            touching("slashes", "c:/shop/src/app.ts", "CREATE"),
            touching("relative", "./src/app.ts", "TO_MODIFY"),
            touching("reader", "src/app.ts", "REFERENCE"),
            touching("elsewhere", "test/app.ts", "TO_MODIFY"),
        ])
        .await;
    acme.change(&parked, json!({"blockedReason": "No key yet"})).await;
    acme.ok("execute_task", json!({"taskId": running})).await;

    assert_eq!(acme.names("blocked").await, ["after", "parked", "slashes", "relative"]);
    assert_eq!(acme.names("ready").await, ["reader", "elsewhere"]);
    let file = |path| json!({"cause": "file", "taskId": running, "name": "running", "path": path});
    for (id, cause, saying) in [
        (after, json!({"cause": "dependency", "taskId": running, "name": "running"}), "is unfinished"),
        (parked, json!({"cause": "reason", "reason": "No key yet"}), "No key yet"),
        (slashes, file("c:/shop/src/app.ts"), "also changes"),
        (relative, file("./src/app.ts"), "also changes"),
    ] {
        assert_eq!(acme.detail(&id).await["blockedBy"], json!([cause]));
        assert_refused(acme.err("execute_task", json!({"taskId": id})).await, "INVALID_STATE", saying);
    }
    let listed = acme.ok("list_tasks", json!({"status": "blocked"})).await;
    assert_says(
        &listed,
        &["2 ready, 1 running, 4 blocked", "needs \"running\"", "No key yet", "changing ./src/app.ts"],
    );

    acme.ok("verify_task", check(&running, 90)).await;
    assert_eq!(acme.names("blocked").await, ["parked"]);
}
