//! Work that passes from hand to hand, and what its holder hears.

use std::time::Duration;

use serde_json::json;

use crate::plans::steps::*;

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn an_assignee_keeps_a_task_for_one_agent_or_person() {
    let (_yard, acme) = yard().await;
    let kept = |name, assignee| with(task(name, &[]), json!({"assignee": assignee}));
    acme.add([kept("a", "Ann"), kept("b", "pat"), kept("c", "pat/cat")]).await;

    assert_says(&acme.ok("next_task", agent("bob")).await, &["No task", "other assignees"]);
    assert_refused(acme.err("execute_task", json!({"taskId": "a", "agent": "bob"})).await, "INVALID_STATE", "\"Ann\"");
    assert_eq!(acme.next(agent("ann")).await, "a");
    assert_eq!(acme.next(agent("cat")).await, "waiting");
    assert_eq!(acme.as_subject("pat").next(json!({})).await, "b");
    assert_eq!(acme.as_subject("pat").next(agent("cat")).await, "c");
}

#[tokio::test]
async fn whoever_takes_over_is_told_who_had_the_task_and_gets_what_they_left() {
    let (yard, acme) = yard().await;
    for ended in ["lapsed", "released", "reopened"] {
        let acme = acme.in_project(ended);
        acme.add([task("a", &[])]).await;
        acme.ok("execute_task", json!({"taskId": "a", "agent": "ann", "lease_seconds": 60})).await;
        acme.change("a", json!({"agent": "ann", "links": {"branch": "THE-BRANCH", "commits": ["c1"]}})).await;
        let more =
            json!({"agent": "ann", "appendNotes": "THE NOTES", "links": {"commits": ["c2"], "pullRequest": "#7"}});
        acme.change("a", more).await;
        match ended {
            "lapsed" => yard.advance(MINUTE).await,
            "released" => drop(acme.change("a", json!({"agent": "ann", "release": true})).await),
            _ => {
                acme.ok("verify_task", with(check("a", 90), agent("ann"))).await;
                acme.change("a", json!({"reopen": true})).await;
            }
        }

        let data = acme.ok("next_task", agent("bob")).await;

        assert_eq!(
            json!([data["task"]["previous"]["by"], data["task"]["previous"]["ended"]]),
            json!(["tester/ann", ended])
        );
        assert_says(&data, &["tester/ann had it before", "THE NOTES", "THE-BRANCH", "c1, c2", "#7"]);
        assert_eq!(data["guidance"].as_str().unwrap().contains(SUMMARY), ended == "reopened");
    }
}

#[tokio::test]
async fn last_heard_follows_the_holders_calls() {
    let (yard, acme) = yard().await;
    acme.add([task("a", &[])]).await;
    let editor = Editor::open(&acme).await;
    editor.call("next_task", json!({})).await.unwrap();
    yard.advance(2 * MINUTE).await;
    editor.call("list_tasks", json!({})).await.unwrap();
    let heard = yard.now();
    yard.advance(2 * MINUTE).await;
    assert_eq!(acme.detail("a").await["holder"]["lastHeard"], json!(heard));
}

#[tokio::test]
async fn the_holders_next_reply_of_any_tool_has_its_news_once() {
    let (yard, acme) = yard().await;
    let [base, _] = acme.add([task("base", &[]), task("a", &["base"])]).await;
    acme.finish(&base).await;
    let editor = Editor::open(&acme).await;
    editor.call("next_task", json!({})).await.unwrap();

    for (id, change, tool, arguments, saying) in [
        (
            "a",
            json!({"comment": "STOP: use Postgres"}),
            "list_tasks",
            json!({}),
            "`T-2`: tester commented: STOP: use Postgres",
        ),
        (
            "a",
            json!({"verificationCriteria": "Now fast"}),
            "next_task",
            json!({}),
            "verificationCriteria: \"Now fast\"",
        ),
        (
            "a",
            json!({"comment": "Mind the index"}),
            "list_events",
            json!({}),
            "`T-2`: tester commented: Mind the index",
        ),
        (
            "a",
            json!({"comment": "Ask first"}),
            "request_approval",
            json!({"taskId": "a", "question": "May I?", "wait_seconds": 0}),
            "`T-2`: tester commented: Ask first",
        ),
        ("base", json!({"reopen": true}), "query_task", json!({"query": "x"}), "reopened its dependency"),
    ] {
        assert_eq!(acme.ok("update_task", with(json!({"taskId": id}), change)).await["news"], json!(null));
        yard.tick().await;
        let told = editor.call(tool, arguments.clone()).await.unwrap();
        assert_says(&told, &[saying]);
        assert_eq!(told["news"].as_array().unwrap().len(), 1);
        assert_eq!(editor.call(tool, arguments).await.unwrap()["news"], json!(null));
    }
    acme.change("a", json!({"close": "duplicate", "reason": "Done elsewhere."})).await;
    assert_refused(editor.call("verify_task", check("a", 90)).await.unwrap_err(), "CONFLICT", "dropped it");
}

#[tokio::test]
async fn a_check_is_refused_until_an_urgent_comment_has_been_heard() {
    let (yard, acme) = yard().await;
    acme.add([task("a", &[]), task("b", &[])]).await;
    for (name, urgent) in [("a", true), ("b", false)] {
        acme.next(agent("ann")).await;
        acme.change(name, json!({"comment": "STOP: use Postgres", "urgent": urgent})).await;
        yard.restart().await;
        let verify = with(check(name, 90), json!({"agent": "ann", "idempotency_key": name}));

        if urgent {
            assert_refused(
                acme.err("verify_task", verify.clone()).await,
                "CONFLICT",
                "URGENT `T-1`: tester commented: STOP",
            );
            assert_eq!(acme.names("completed").await, [""; 0]);
        }
        let done = acme.ok("verify_task", verify).await;
        assert_eq!(json!([done["task"]["status"], done["news"][0]["text"].is_null()]), json!(["completed", urgent]));
    }
}
