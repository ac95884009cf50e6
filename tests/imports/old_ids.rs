//! An imported task goes by its old id, wherever it is and wherever a task is named.

use serde_json::json;

use crate::{
    imports::desk::{Desk, ISSUES, issue, rows, task},
    support::assert_says,
};

#[tokio::test]
async fn an_old_id_finds_a_task_in_memory_on_the_shelf_and_in_the_archive() {
    let mut tasks: Vec<_> = (1..=300).map(|n| task(n, json!({"status": "done"}))).collect();
    tasks.extend([task(301, json!({})), task(302, json!({}))]);
    let (desk, _) = Desk::of_tasks(&tasks).await;
    let served = desk.serve().await;
    served.agent.ok("delete_task", json!({"taskId": "302"})).await;
    served.yard.restart().await;

    for id in ["3", "30", "301", "302"] {
        assert_eq!(served.task(id).await["name"], format!("Step {id}"));
        assert_eq!(served.listed("query_task", json!({"query": id, "isId": true})).await, [id]);
        assert_eq!(served.search(id).await[0], id);
    }
    served.agent.ok("restore_tasks", json!({"taskIds": ["302"]})).await;
    served.agent.ok("update_task", json!({"taskId": "3", "reopen": true, "name": "Renamed"})).await;
    assert_eq!(served.ready().await, ["3", "301", "302"]);
}

#[tokio::test]
async fn an_old_id_serves_as_a_dependency_and_as_a_parent() {
    let closed = json!({"status": "closed"});
    let (desk, _) =
        Desk::of_issues(&[issue("a-1", &[], closed), issue("a-2", &[], json!({})), issue("a-3", &[], json!({}))]).await;
    let served = desk.serve().await;

    served.agent.ok("update_task", json!({"taskId": "a-3", "dependencies": ["A-1"], "parent": "a-2"})).await;
    assert_eq!(desk.graph()[2], "a-3^a-2<a-1");
    assert_eq!(served.listed("list_tasks", json!({"parent": "a-2"})).await, ["a-3"]);
    served.agent.ok("update_task", json!({"taskId": "a-3", "removeDependencies": ["a-1"]})).await;
    assert_eq!(desk.graph()[2], "a-3^a-2");
}

#[tokio::test]
async fn the_start_of_an_old_id_names_nothing() {
    let (desk, _) = Desk::of_issues(&[issue("shop-bp9.48", &[], json!({}))]).await;
    assert_eq!(desk.serve().await.agent.err("execute_task", json!({"taskId": "shop-bp9.4"})).await.code, "NOT_FOUND");
}

#[tokio::test]
async fn an_old_id_that_looks_like_a_key_becomes_the_key_if_that_is_free() {
    let (desk, _) = Desk::of_issues(&["t-7", "t-x", "t-1"].map(|id| issue(id, &[], json!({})))).await;
    desk.write(ISSUES, rows(&[issue("t-2", &[("blocks", "t-7")], json!({}))]));
    assert_says(&desk.import("beads ."), &["looks like a key that it cannot have. Call it T-8 or beads:t-2."]);

    let served = desk.serve().await;
    for (given, old) in [("t-7", "t-7"), ("T-1", "t-1"), ("T-2", "t-x"), ("beads:t-2", "t-2")] {
        assert_eq!(served.task(given).await["importedFrom"]["id"], old);
    }
    assert_eq!(served.search("t-2").await, ["t-x", "t-2"]);
    assert_eq!(desk.graph()[3], "t-2<t-7");
}
