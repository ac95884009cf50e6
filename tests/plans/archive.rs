//! Nothing that is removed is lost.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{plans::steps::*, support::TestYard};

/// Every call that removes the task `id`.
fn removals(id: &str) -> [(&'static str, Value); 4] {
    [
        ("split_tasks", split("overwrite", [task("new", &[])])),
        ("split_tasks", split("clearAllTasks", [task("new", &[])])),
        ("clear_all_tasks", json!({"confirm": true})),
        ("delete_task", json!({"taskId": id})),
    ]
}

#[tokio::test]
async fn whatever_is_removed_is_found_and_comes_back_as_it_was() {
    let (yard, acme) = yard().await;
    for way in 0..4 {
        let acme = acme.in_project(&way.to_string());
        let [base, id] = acme.add([task("base", &[]), with(task("precious", &["base"]), json!({"notes": "n"}))]).await;
        acme.finish(&base).await;
        let before = acme.all().await;

        let (tool, arguments) = removals(&id)[way].clone();
        let data = acme.ok(tool, arguments).await;
        yard.restart().await;

        let removal = data["removalId"].as_str().unwrap();
        assert_says(&data, &["restore_tasks", removal]);
        let found = acme.ok("query_task", json!({"query": "precious"})).await;
        assert_eq!(found["tasks"][0]["archived"]["removalId"], removal);
        assert_says(&found, &["archived (pending)"]);
        assert_eq!(acme.detail(&id).await["state"], "archived");

        acme.ok("restore_tasks", json!({"removalId": removal})).await;
        assert_eq!(acme.all().await["tasks"].as_array().unwrap()[..2], before["tasks"].as_array().unwrap()[..]);
        assert_eq!(acme.ok("query_task", json!({"query": "precious"})).await["total"], 1);
        assert_refused(acme.err("restore_tasks", json!({"removalId": removal})).await, "NOT_FOUND", "back already");
    }
}

#[tokio::test]
async fn removing_a_task_that_another_agent_holds_needs_force() {
    let (_yard, acme) = yard().await;
    for way in 0..4 {
        let acme = acme.in_project(&way.to_string());
        let [id] = acme.add([task("busy", &[])]).await;
        acme.next(json!({"agent": "ann"})).await;
        let (tool, arguments) = removals(&id)[way].clone();

        assert_refused(acme.err(tool, arguments.clone()).await, "CONFLICT", "force: true");
        assert_eq!(acme.names("all").await, ["busy"]);
        acme.ok(tool, with(arguments, json!({"force": true}))).await;
        assert_eq!(each(&acme.ok("restore_tasks", json!({})).await, "state"), ["ready"]);
    }
}

#[tokio::test]
async fn clearing_needs_confirmation_but_no_force_for_ones_own_task() {
    let (_yard, acme) = yard().await;
    acme.add([task("mine", &[])]).await;
    acme.next(json!({})).await;
    assert_refused(acme.err("clear_all_tasks", json!({"confirm": false})).await, "INVALID_PARAM", "confirm");
    assert_eq!(acme.ok("clear_all_tasks", json!({"confirm": true})).await["removed"], 1);
    assert_eq!(acme.ok("clear_all_tasks", json!({"confirm": true})).await["removalId"], json!(null));
}

#[tokio::test]
async fn restoring_takes_the_latest_removal_or_chosen_tasks_with_what_they_need() {
    let (_yard, acme) = yard().await;
    let [base, top, _, last] =
        acme.add([task("base", &[]), task("top", &["base"]), task("other", &[]), task("last", &[])]).await;
    acme.ok("delete_task", json!({"taskId": top})).await;
    acme.ok("delete_task", json!({"taskId": last})).await;
    acme.ok("clear_all_tasks", json!({"confirm": true})).await;
    let restore = async |arguments| each(&acme.ok("restore_tasks", arguments).await, "name");

    assert_eq!(restore(json!({"taskIds": [top]})).await, ["base", "top"]);
    assert_refused(acme.err("restore_tasks", json!({"taskIds": [last, base]})).await, "NOT_FOUND", "taskIds[1]");
    assert_eq!(restore(json!({})).await, ["other"]);
    assert_eq!(restore(json!({})).await, ["last"]);
    assert_eq!(acme.names("all").await, ["base", "top", "other", "last"]);
}

#[tokio::test]
async fn the_archive_expires_only_under_a_retention_setting() {
    for (days, found) in [(0, 1), (2, 0)] {
        let yard = TestYard::builder().set("retention_days", days).start().await;
        let acme = yard.client("acme", "admin").await.lasting(Duration::from_secs(30 * 86_400));
        let [id, _] = acme.add([task("old", &[]), task("live", &[])]).await;
        acme.ok("delete_task", json!({"taskId": id})).await;

        yard.restart_after(Duration::from_secs(3 * 86_400)).await;

        assert_eq!(acme.ok("query_task", json!({"query": id, "isId": true})).await["total"], found);
        assert_eq!(acme.names("all").await, ["live"]);
    }
}
