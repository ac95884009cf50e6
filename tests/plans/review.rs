//! A review that the author cannot skip.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    plans::steps::*,
    support::{Client, TestYard},
};

fn reviewer(name: &str) -> Value {
    json!({"agent": name, "role": "reviewer"})
}

/// ann has handed in `api`. `page` depends on it, and `tidy` changes its file.
async fn handed_in() -> (TestYard, Client) {
    let (yard, acme) = yard().await;
    acme.ok("configure_project", json!({"review": true})).await;
    let api = with(changing("api", "src/api.rs"), json!({"verificationCriteria": "THE CRITERIA"}));
    acme.add([api, task("page", &["api"]), changing("tidy", "src")]).await;
    acme.next(agent("ann")).await;
    acme.change("api", json!({"agent": "ann", "links": {"branch": "THE-BRANCH"}})).await;
    let data = acme.ok("verify_task", with(check("api", 90), agent("ann"))).await;
    assert_eq!(json!([data["task"]["status"], data["task"]["review"]["state"]]), json!(["in_progress", "waiting"]));
    (yard, acme)
}

#[tokio::test]
async fn only_another_agent_completes_the_task_and_until_then_its_dependents_and_files_wait() {
    let (yard, acme) = handed_in().await;
    yard.restart().await;
    assert_says(&acme.as_subject("bob").ok("next_task", agent("bob")).await, &["No task", "`role` `reviewer`"]);
    for author in [agent("ann"), agent("board"), json!({})] {
        assert_eq!(acme.next(with(author.clone(), json!({"role": "reviewer"}))).await, "waiting");
        assert_refused(
            acme.err("execute_task", with(json!({"taskId": "api"}), author.clone())).await,
            "INVALID_STATE",
            "author",
        );
        assert_refused(acme.err("verify_task", with(check("api", 99), author)).await, "INVALID_STATE", "author");
    }

    assert_says(
        &acme.as_subject("bob").ok("next_task", reviewer("bob")).await,
        &["# Review: api", "THE CRITERIA", SUMMARY, "THE-BRANCH"],
    );
    assert_eq!(acme.as_subject("cat").next(reviewer("cat")).await, "waiting");
    assert_refused(
        acme.as_subject("cat").err("verify_task", with(check("api", 90), agent("cat"))).await,
        "CONFLICT",
        "bob",
    );
    let verdict = json!({"agent": "bob", "summary": "I read it, and it meets the criteria."});
    let task = acme.as_subject("bob").ok("verify_task", with(check("api", 85), verdict)).await["task"].take();

    assert_eq!(
        json!([task["status"], task["summary"], task["review"]["reviewer"]]),
        json!(["completed", SUMMARY, "bob/bob"])
    );
    assert_eq!(acme.names("ready").await, ["page", "tidy"]);
    let history = json!({"tasks": acme.detail("api").await["history"]});
    assert_eq!(each(&history, "event"), ["started", "edited", "review_requested", "review_started", "completed"]);
}

#[tokio::test]
async fn a_returned_task_goes_back_to_its_author_until_three_returns_block_it() {
    let (_yard, acme) = handed_in().await;
    let rejection = with(check("api", 40), json!({"agent": "bob", "summary": "THE FEEDBACK: it has no test at all."}));
    for _ in 0..2 {
        assert_says(&acme.as_subject("bob").ok("verify_task", rejection.clone()).await, &["Returned", "tester/ann"]);
        assert_eq!(acme.as_subject("cat").next(agent("cat")).await, "waiting");
        assert_says(&acme.ok("next_task", agent("ann")).await, &["returned it to you: THE FEEDBACK", "# api"]);
        acme.ok("verify_task", with(check("api", 90), agent("ann"))).await;
    }
    assert_eq!(acme.as_subject("bob").ok("verify_task", rejection).await["task"]["state"], "blocked");
}

#[tokio::test]
async fn a_review_that_lapses_or_is_released_waits_for_the_next_reviewer() {
    let (yard, acme) = handed_in().await;
    acme.as_subject("bob").next(with(reviewer("bob"), json!({"lease_seconds": 60}))).await;
    yard.advance(Duration::from_secs(60)).await;
    assert_eq!(acme.as_subject("cat").next(agent("cat")).await, "waiting");
    assert_eq!(acme.as_subject("cat").next(reviewer("cat")).await, "api");
    acme.as_subject("cat").change("api", json!({"agent": "cat", "release": true})).await;
    acme.ok("configure_project", json!({"review": false})).await;
    assert_eq!(acme.next(agent("ann")).await, "waiting");
    assert_eq!(acme.as_subject("dan").next(reviewer("dan")).await, "api");
}

#[tokio::test]
async fn neither_withdrawing_nor_a_subtask_gets_work_past_its_review() {
    let (_yard, acme) = handed_in().await;
    assert_eq!(acme.change("api", json!({"agent": "ann", "release": true})).await["review"]["state"], "withdrawn");
    acme.ok("execute_task", json!({"taskId": "tidy", "agent": "ann"})).await;
    acme.add([under("tidy", "trifle")]).await;
    assert_eq!(acme.next(agent("ann")).await, "trifle");
    for (client, name) in [(&acme, "ann"), (&acme.as_subject("bob"), "bob")] {
        client.ok("verify_task", with(check("trifle", 90), agent(name))).await;
    }
    assert_eq!(acme.names("completed").await, ["trifle"]);
}

#[tokio::test]
async fn an_approval_does_not_cover_the_work_done_after_a_reopening() {
    for (review, expected) in [(true, ["in_progress", "waiting"]), (false, ["completed", "withdrawn"])] {
        let (_yard, acme) = handed_in().await;
        acme.as_subject("bob").next(reviewer("bob")).await;
        acme.as_subject("bob").ok("verify_task", with(check("api", 90), agent("bob"))).await;
        acme.ok("configure_project", json!({"review": review})).await;

        assert_eq!(acme.change("api", json!({"reopen": true})).await["review"]["state"], "withdrawn");
        acme.ok("execute_task", with(json!({"taskId": "api"}), agent("ann"))).await;
        let task = &acme.ok("verify_task", with(check("api", 90), agent("ann"))).await["task"];

        assert_eq!([&task["status"], &task["review"]["state"]], expected);
        assert_eq!(task["review"]["reviewer"], json!(null));
    }
}

#[tokio::test]
async fn an_executor_cannot_withdraw_anothers_work_from_review_by_blocking_it() {
    let (yard, _) = handed_in().await;
    let eve = yard.client("acme", "plans:execute").await.as_subject("eve");
    let refusal = eve.err("update_task", json!({"taskId": "api", "blockedReason": "No."})).await;
    assert_refused(refusal, "FORBIDDEN", "Withdrawing");
}
