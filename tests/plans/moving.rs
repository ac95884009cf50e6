//! Clearing and restoring more tasks than one commit holds.

use serde_json::{Value, json};
use taskyard_service::plans::{ClearArgs, RestoreArgs};

use crate::{
    plans::steps::*,
    support::{Client, TestYard},
};

const TASKS: usize = 1200;

/// Each task depends on the next, so they come back in another order than the plan's. The last two are finished.
async fn large_plan(client: &Client) -> Vec<String> {
    let links = (1..TASKS).map(|n| task(&n.to_string(), &[&(n + 1).to_string()]));
    let ids =
        each(&client.ok("split_tasks", split("append", links.chain([task(&TASKS.to_string(), &[])]))).await, "id");
    client.finish(&ids[TASKS - 1]).await;
    client.finish(&ids[TASKS - 2]).await;
    ids
}

async fn counts(client: &Client) -> Value {
    client.ok("list_tasks", json!({})).await["counts"].take()
}

/// Gives a call up as soon as it has made its first commit, as a process that dies then does.
async fn abandon<T>(yard: &TestYard, client: &Client, call: impl Future<Output = T>) {
    yard.tick().await;
    let mut watch = yard.service().watch(&client.caller());
    tokio::select! {
        biased;
        _ = watch.next() => {}
        _ = call => panic!("the call ended before a commit was heard of"),
    }
}

#[tokio::test]
async fn a_move_that_is_cut_off_is_never_seen_in_part_and_is_finished_by_a_caller_or_the_timer() {
    let (yard, acme) = yard().await;
    let (ids, service, caller) = (large_plan(&acme).await, yard.service(), acme.caller());
    let (replica, before) = (yard.replica().await, counts(&acme).await);
    let elsewhere = replica.client("acme", "admin").await;

    abandon(&yard, &acme, service.clear_all_tasks(&caller, ClearArgs { confirm: true, force: None })).await;
    assert!((1..TASKS - 2).contains(&in_memory(&yard, &acme).await.len()), "one commit moves only some");
    assert_eq!(counts(&elsewhere).await["total"], 0);
    assert_eq!(service.removals(&caller, None, 1, 0).await.unwrap().items[0].count, TASKS);

    abandon(&yard, &acme, service.restore_tasks(&caller, RestoreArgs { removal_id: None, task_ids: None })).await;
    assert!(in_memory(&yard, &acme).await.len() < TASKS - 2);
    yard.restart().await;
    assert_eq!(in_memory(&yard, &acme).await.len(), TASKS - 1);
    assert_eq!(counts(&elsewhere).await, before);
    assert_eq!(acme.detail(&ids[0]).await["dependencies"], json!([{"taskId": ids[1]}]));
    assert_eq!(each(&acme.ok("query_task", json!({"query": "1177"})).await, "id"), [ids[1176].as_str()]);
    assert_refused(acme.err("restore_tasks", json!({})).await, "NOT_FOUND", "empty");
}

#[tokio::test]
async fn a_plan_that_replaces_a_large_one_sees_none_of_it_and_a_retry_moves_nothing() {
    let (_yard, acme) = yard().await;
    for (mode, stay) in [("overwrite", 2), ("clearAllTasks", 0)] {
        let acme = acme.in_project(mode);
        let ids = large_plan(&acme).await;
        assert_refused(
            acme.err("split_tasks", split(mode, [task("new", &["900"])])).await,
            "INVALID_PARAM",
            "no task has",
        );

        let data = acme.ok("split_tasks", split(mode, [task("900", &[])])).await;

        assert_says(&data, &["Unfinished in the plan: 1.", &format!("archive: {}.", TASKS - stay)]);
        assert_eq!(json!([data["namesakes"], counts(&acme).await["total"]]), json!([null, stay + 1]));
        for _ in 0..2 {
            let restored = acme.ok("restore_tasks", json!({"idempotency_key": mode})).await;
            assert_eq!(each(&restored, "id"), ids[..TASKS - stay]);
        }
        assert_eq!(counts(&acme).await["total"], TASKS + 1);
    }
}

#[tokio::test]
async fn restoring_after_an_overwrite_gives_a_finished_task_its_link_back() {
    let (_yard, acme) = yard().await;
    let [base, top] = acme.add([task("base", &[]), task("top", &["base"])]).await;
    acme.finish(&base).await;
    acme.finish(&top).await;
    acme.change(&base, json!({"reopen": true})).await;
    acme.ok("split_tasks", split("overwrite", [task("x", &[])])).await;

    acme.ok("restore_tasks", json!({})).await;

    assert_eq!(acme.detail(&top).await["dependencies"], json!([{"taskId": base}]));
}
