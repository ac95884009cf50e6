//! What each scope may do, and what tenants and projects see of each other.

use serde_json::json;

use crate::plans::steps::*;

const READING: &str = "get_task_detail list_tasks query_task";
const BOTH: &str = "process_thought split_tasks update_task";
const PLANNING: &str = "analyze_task clear_all_tasks configure_project delete_task init_project_rules plan_task reflect_task research_mode restore_tasks";
const EXECUTING: &str = "execute_task next_task verify_task";

#[tokio::test]
async fn each_role_is_shown_and_allowed_only_its_own_tools() {
    let (yard, _) = yard().await;
    for (scope, allowed) in [
        ("plans:read", vec![READING]),
        ("plans:plan", vec![READING, BOTH, PLANNING]),
        ("plans:execute", vec![READING, BOTH, EXECUTING]),
        ("fleet:manage", vec![]),
    ] {
        let client = yard.client("acme", scope).await;
        let shown = client.tools().await;
        for group in [READING, BOTH, PLANNING, EXECUTING] {
            for tool in group.split(' ') {
                let forbidden = client.call(tool, json!({})).await["error_code"] == "FORBIDDEN";
                let is_shown = shown.iter().any(|shown| shown["name"] == tool);
                assert_eq!([is_shown, !forbidden], [allowed.contains(&group); 2], "{scope} and {tool}");
            }
        }
    }
}

#[tokio::test]
async fn an_executor_appends_but_neither_rewrites_nor_reopens() {
    let (yard, acme) = yard().await;
    let executor = yard.client("acme", "plans:execute").await;
    let [id] = executor.add([task("found", &[])]).await;
    executor.finish(&id).await;

    for mode in ["overwrite", "selective", "clearAllTasks"] {
        assert_refused(executor.err("split_tasks", split(mode, [task("x", &[])])).await, "FORBIDDEN", "plans:plan");
    }
    assert_refused(executor.err("update_task", json!({"taskId": id, "reopen": true})).await, "FORBIDDEN", "plans:plan");
    assert_eq!(acme.names("completed").await, acme.names("all").await);
}

#[tokio::test]
async fn another_tenant_or_project_sees_nothing() {
    let (yard, acme) = yard().await;
    let shop = acme.in_project("shop");
    let [live, gone] = shop.add([task("secret", &[]), task("secret too", &[])]).await;
    let removal = shop.ok("delete_task", json!({"taskId": gone})).await["removalId"].take();
    shop.ok("init_project_rules", json!({"rules": "secret"})).await;

    for other in [yard.client("rival", "admin").await.in_project("shop"), acme.in_project("sho"), acme] {
        assert_eq!(other.names("all").await, [""; 0]);
        assert_eq!(other.ok("query_task", json!({"query": "secret"})).await["total"], 0);
        assert_eq!(other.ok("init_project_rules", json!({})).await["rules"], json!(null));
        for (tool, arguments) in [
            ("get_task_detail", json!({"taskId": gone})),
            ("execute_task", json!({"taskId": live})),
            ("restore_tasks", json!({"removalId": removal})),
            ("restore_tasks", json!({"taskIds": [gone]})),
        ] {
            assert_eq!(other.err(tool, arguments).await.code, "NOT_FOUND", "{tool}");
        }
    }
}

#[tokio::test]
async fn an_executor_does_not_end_a_task_through_its_subtasks() {
    let (yard, lead) = yard().await;
    let eve = yard.client("acme", "plans:execute").await.as_subject("eve");
    let checked = |name| with(task(name, &[]), json!({"verificationCriteria": "It works."}));
    lead.add([checked("held"), checked("stripped"), task("plain", &[]), task("epic", &[]), task("honest", &[])]).await;
    lead.add([under("epic", "done"), under("epic", "open"), under("stripped", "part"), under("honest", "last")]).await;
    lead.ok("execute_task", json!({"taskId": "held", "agent": "ann"})).await;

    for name in ["held", "stripped"] {
        eve.change(name, json!({"verificationCriteria": ""})).await;
    }
    eve.add([under("held", "a"), under("plain", "b"), under("honest", "found")]).await;
    for name in ["a", "b", "part", "done", "last", "found"] {
        eve.finish(name).await;
    }
    eve.change("open", json!({"parent": ""})).await;

    assert_eq!(lead.names("in_progress").await, ["held"]);
    assert_eq!(lead.names("ready").await, ["stripped", "plain", "epic", "open"]);
    assert_eq!(lead.detail("honest").await["status"], "completed");
}

#[tokio::test]
async fn a_subtask_that_another_executor_finishes_leaves_its_parent_with_its_holder() {
    let (yard, lead) = yard().await;
    let executor = yard.client("acme", "plans:execute").await;
    let [ann, bob] = ["ann", "bob"].map(|name| executor.as_subject(name));
    for (parent, finisher, status) in [("first", &bob, "in_progress"), ("second", &ann, "completed")] {
        lead.add([task(parent, &[])]).await;
        ann.ok("execute_task", json!({"taskId": parent})).await;
        let [part] = ann.add([under(parent, "part")]).await;
        finisher.finish(&part).await;
        assert_eq!(lead.detail(parent).await["status"], status);
    }
}
