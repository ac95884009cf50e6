//! Parents and their subtasks.

use serde_json::{Value, json};

use crate::{plans::steps::*, support::Client};

async fn progress(client: &Client, name: &str) -> Value {
    let task = client.detail(name).await;
    json!([task["state"], task["progress"]["done"], task["progress"]["total"]])
}

#[tokio::test]
async fn a_parent_waits_for_its_subtasks_and_completes_with_the_last_unless_it_has_criteria() {
    let (yard, acme) = yard().await;
    let checked = with(task("epic", &[]), json!({"verificationCriteria": "It all works together."}));
    let [_, story, ..] = acme.add([checked, under("epic", "story"), under("story", "a"), under("story", "b")]).await;
    assert_eq!(acme.detail("a").await["parent"], story);
    assert_refused(acme.err("execute_task", json!({"taskId": "story"})).await, "INVALID_STATE", "\"a\"");

    assert_says(&acme.ok("next_task", json!({})).await, &["# a", "Part of\nstory `T-2`"]);
    acme.ok("verify_task", check("a", 90)).await;
    assert_eq!(progress(&acme, "story").await, json!(["blocked", 1, 2]));
    acme.next(json!({})).await;
    assert_says(&acme.ok("verify_task", check("b", 90)).await, &["story `T-2` completed 2/2", "epic `T-1` ready 1/1"]);

    yard.restart().await;
    assert_eq!(in_memory(&yard, &acme).await, ["epic", "story"]);
    assert_eq!(progress(&acme, "story").await, json!(["completed", 2, 2]));
    assert_eq!(each(&acme.ok("list_tasks", json!({"parent": "epic"})).await, "name"), ["story", "a", "b"]);
    assert_eq!(acme.next(json!({"parent": "story"})).await, "done");
    assert_eq!(acme.next(json!({"parent": "epic"})).await, "epic");
}

#[tokio::test]
async fn subtasks_wait_for_what_their_parents_wait_for_and_share_their_urgency() {
    let (_yard, acme) = yard().await;
    let epic = with(task("epic", &["design"]), json!({"priority": 1}));
    let other = with(task("other", &[]), json!({"priority": 2}));
    acme.add([other, task("design", &[]), epic, under("epic", "story"), under("story", "leaf")]).await;
    assert_eq!(acme.detail("leaf").await["blockedBy"][0]["name"], "design");
    assert_eq!(acme.next(json!({"parent": "epic"})).await, "waiting");
    assert_eq!(acme.names("ready").await, ["design", "other"]);

    acme.finish("design").await;
    assert_eq!(acme.names("ready").await, ["leaf", "other"]);
    acme.change("epic", json!({"blockedReason": "No budget"})).await;
    assert_eq!(acme.next(json!({"parent": "story"})).await, "stuck");
    acme.change("story", json!({"parent": ""})).await;
    assert_eq!(acme.next(json!({"parent": "story"})).await, "leaf");
}

#[tokio::test]
async fn a_refusal_to_start_says_how_the_task_is_linked_to_what_it_waits_for() {
    let (_yard, acme) = yard().await;
    acme.add([task("base", &[]), task("epic", &["base"]), under("epic", "leaf")]).await;
    for (name, cause) in [
        ("epic", r#"its dependency "base" (T-1"#),
        ("epic", r#"its subtask "leaf" (T-3"#),
        ("leaf", r#"a parent's dependency "base" (T-1"#),
    ] {
        assert_refused(acme.err("execute_task", json!({"taskId": name})).await, "INVALID_STATE", cause);
    }
}

#[tokio::test]
async fn a_cycle_through_parents_is_refused_with_its_path() {
    let (_yard, acme) = yard().await;
    acme.add([task("epic", &[]), under("epic", "story"), under("story", "leaf"), task("after", &["epic"])]).await;
    for (id, change, path) in [
        (
            "epic",
            json!({"parent": "leaf"}),
            r#"parent: these would form a cycle: "epic" -> "story" -> "leaf" -> "epic""#,
        ),
        ("epic", json!({"parent": "epic"}), r#""epic" -> "epic""#),
        ("leaf", json!({"dependencies": ["after"]}), r#""leaf" -> "after" -> "epic" -> "story" -> "leaf""#),
        ("epic", json!({"dependencies": ["leaf"]}), r#""leaf" -> "story" -> "epic" -> "leaf""#),
    ] {
        assert_refused(acme.err("update_task", with(json!({"taskId": id}), change)).await, "INVALID_PARAM", path);
    }
    let blamed = async |change| acme.err("update_task", change).await.message.split(':').next().unwrap().to_owned();
    assert_eq!(blamed(json!({"taskId": "epic", "parent": "leaf"})).await, "parent");
    assert_eq!(blamed(json!({"taskId": "after", "parent": "story"})).await, "dependencies or parent");
    assert_eq!(blamed(json!({"taskId": "epic", "dependencies": ["after"]})).await, "dependencies");
    let closing = with(under("story", "new"), json!({"dependencies": ["after"]}));
    assert_refused(acme.err("split_tasks", split("append", [closing])).await, "INVALID_PARAM", r#""new" -> "after""#);
    let deep = (0..40).map(|n| under(&if n == 0 { "leaf".into() } else { (n - 1).to_string() }, &n.to_string()));
    assert_refused(acme.err("split_tasks", split("append", deep)).await, "INVALID_PARAM", "32 levels");
}

#[tokio::test]
async fn deleting_restoring_and_reopening_keep_the_tree_whole() {
    let (_yard, acme) = yard().await;
    let tree = [task("epic", &[]), under("epic", "story"), under("story", "a"), under("epic", "b"), under("epic", "c")];
    let [epic, ..] = acme.add(tree).await;
    acme.finish("a").await;

    assert_eq!(acme.ok("delete_task", json!({"taskId": "epic"})).await["removed"], 5);
    assert_eq!(
        each(&acme.ok("restore_tasks", json!({"taskIds": ["b"]})).await, "name"),
        ["epic", "story", "a", "b", "c"]
    );
    assert_eq!(progress(&acme, "epic").await, json!(["blocked", 1, 3]));

    acme.ok("split_tasks", split("overwrite", [task("x", &[])])).await;
    assert_eq!(acme.detail("story").await["parent"], json!(null));
    acme.ok("restore_tasks", json!({})).await;
    assert_eq!(acme.detail("story").await["parent"], epic);

    acme.finish("b").await;
    acme.ok("delete_task", json!({"taskId": "c"})).await;
    assert_eq!(progress(&acme, "epic").await, json!(["completed", 2, 2]));
    assert_refused(acme.err("split_tasks", split("append", [under("epic", "late")])).await, "INVALID_PARAM", "Reopen");
    acme.ok("restore_tasks", json!({})).await;
    assert_eq!(progress(&acme, "epic").await, json!(["blocked", 2, 3]));

    acme.finish("c").await;
    acme.change("a", json!({"reopen": true})).await;
    assert_eq!(progress(&acme, "story").await, json!(["blocked", 0, 1]));
    assert_eq!(progress(&acme, "epic").await, json!(["blocked", 2, 3]));
}

#[tokio::test]
async fn a_parent_an_assignee_links_and_a_deferral_are_edits_that_can_be_reverted() {
    let (_yard, acme) = yard().await;
    let [epic, ..] = acme.add([task("epic", &[]), task("a", &[])]).await;
    let edit = json!({"parent": "epic", "assignee": "ann", "links": {"branch": "fix"}, "deferUntil": "2027-01-01"});
    let fields = |task: Value| json!([task["parent"], task["assignee"], task["links"], task["deferUntil"]]);
    let edited = json!([epic, "ann", {"branch": "fix"}, "2027-01-01T00:00:00Z"]);

    assert_eq!(fields(acme.change("a", edit).await), edited);
    assert_eq!(fields(acme.change("a", json!({"revertTo": 1})).await), json!([null, null, null, null]));
    assert_eq!(fields(acme.change("a", json!({"revertTo": 2})).await), edited);
}
