//! `waiting` is only said of work that can move, and what moves first is what is needed most.

use serde_json::json;

use crate::plans::steps::*;

#[tokio::test]
async fn a_held_task_lends_its_file_to_what_it_waits_for_and_to_nothing_else() {
    let (_yard, acme) = yard().await;
    acme.add([changing("Feature", "src/db.ts"), changing("Bystander", "src/db.ts")]).await;
    acme.next(agent("ann")).await;
    acme.add([changing("Fix", "src/db.ts")]).await;
    acme.change("Feature", json!({"dependencies": ["Fix"]})).await;

    assert_eq!(acme.names("ready").await, ["Fix"]);
    acme.change("Fix", json!({"blockedReason": "Undecided"})).await;
    assert_eq!(acme.next(agent("bob")).await, "stuck");
    acme.change("Fix", json!({"blockedReason": ""})).await;
    assert_eq!(acme.next(agent("bob")).await, "Fix");
    acme.ok("verify_task", with(check("Fix", 90), agent("bob"))).await;
    assert_eq!(acme.next(agent("bob")).await, "waiting");
    assert_eq!(acme.next(agent("ann")).await, "Feature");
}

#[tokio::test]
async fn two_held_tasks_that_each_wait_for_the_others_file_both_go_on() {
    let (_yard, acme) = yard().await;
    acme.add([changing("A", "a.ts"), changing("B", "b.ts")]).await;
    for name in ["ann", "bob"] {
        acme.next(agent(name)).await;
    }
    acme.add([with(changing("For A", "b.ts"), json!({"parent": "A"})), changing("For B", "a.ts")]).await;
    assert_eq!(acme.names("ready").await, [""; 0]);
    acme.change("B", json!({"dependencies": ["For B"]})).await;
    assert_eq!(acme.names("ready").await, ["For B", "For A"]);
}

#[tokio::test]
async fn a_folder_conflicts_with_the_files_in_it() {
    let (_yard, acme) = yard().await;
    acme.add([changing("folder", "src/"), changing("one", "src/a/one.ts"), changing("two", "/shop/src/two.ts")]).await;
    acme.next(agent("ann")).await;
    assert_eq!(acme.names("blocked").await, ["one", "two"]);
    acme.change("folder", json!({"release": true, "priority": 9})).await;
    assert_eq!([acme.next(agent("ann")).await, acme.next(agent("bob")).await], ["one", "two"]);
    assert_eq!(acme.names("blocked").await, ["folder"]);
}

#[tokio::test]
async fn prerequisites_inherit_urgency() {
    let (_yard, acme) = yard().await;
    let at = |priority: u8, task| with(task, json!({"priority": priority}));
    acme.add([at(4, task("other", &[])), task("far", &[]), task("near", &["far"]), at(1, task("fix", &["near"]))])
        .await;
    assert_eq!(acme.names("ready").await, ["far", "other"]);
    acme.change("fix", json!({"priority": 6})).await;
    assert_eq!(acme.names("ready").await, ["other", "far"]);
}

#[tokio::test]
async fn a_waiting_job_behind_another_gets_its_own_task_when_that_can_go_on() {
    let (_yard, acme) = yard().await;
    acme.add([task("own", &[]), task("needed", &[])]).await;
    for name in ["bob", "cat"] {
        acme.next(agent(name)).await;
    }
    acme.change("own", json!({"agent": "bob", "dependencies": ["needed"]})).await;
    let mut jobs = Vec::new();
    for name in ["ann", "bob"] {
        let call = json!({"name": "next_task", "arguments": {"agent": name, "wait_seconds": 600}, "task": {}});
        jobs.push(json!({"taskId": acme.rpc("tools/call", call).await["result"]["task"]["taskId"]}));
    }

    acme.ok("verify_task", with(check("needed", 90), agent("cat"))).await;

    for (job, status) in jobs.into_iter().zip(["working", "completed"]) {
        assert_eq!(acme.rpc("tasks/get", job).await["result"]["status"], status);
    }
}
