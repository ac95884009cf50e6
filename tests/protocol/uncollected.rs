//! Work that a wait wins for a host that has given up on it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    protocol::{
        peer::Peer,
        work::{Work, claim_by, yard},
    },
    support::{Client, TestYard},
};

const MINUTE: Duration = Duration::from_secs(60);

fn next_for(agent: &str) -> Value {
    json!({"agent": agent, "wait_seconds": 600})
}

async fn status_in_plan(client: &Client, task: &str) -> Value {
    client.as_subject("onlooker").ok("get_task_detail", json!({"taskId": task})).await["task"]["status"].take()
}

/// The reply of a plain wait that `bring` ends after `seconds`.
async fn won_after(yard: &TestYard, peer: &Peer, seconds: u64, call: Value, bring: impl Future) -> Value {
    let waiting = peer.open("tools/call", call).await;
    yard.advance(Duration::from_secs(seconds)).await;
    bring.await;
    waiting.result().await["structuredContent"]["data"].take()
}

#[tokio::test]
async fn a_claim_whose_result_nobody_fetches_goes_to_the_next_robot_as_the_same_attempt() {
    for generation in 0..2 {
        let (yard, acme) = yard().await;
        let peer = &Peer::both(&acme).await[generation];
        let stopped = peer.start("task_claim_next", claim_by("gone")).await;
        let heir = peer.start("task_claim_next", claim_by("heir")).await;
        let task = acme.create("lobby").await;
        yard.restart().await;
        yard.advance(MINUTE).await;

        let won = peer.data(&heir).await["task"].take();
        assert_eq!((&won["task_id"], &won["attempt"]), (&json!(task), &json!(1)));
        assert_eq!(peer.data(&stopped).await["task"], Value::Null);
        let events = acme.ok("list_events", json!({"task_id": task, "types": ["task.released"]})).await;
        assert_eq!(events["events"][0]["robot_id"], "gone");
        yard.advance(2 * MINUTE).await;
        assert_eq!(acme.task(&task).await["status"], "assigned");
    }
}

#[tokio::test]
async fn a_plans_task_goes_back_likewise_and_only_its_own_subject_can_collect_it() {
    let (yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    let stopped = peer.start("next_task", next_for("gone")).await;
    let task = acme.plan("a").await;
    assert_eq!(peer.status(&stopped).await, "completed");
    Peer::new(&acme.as_subject("other")).err("tasks/get", json!({"taskId": stopped})).await;
    yard.advance(MINUTE).await;
    assert_eq!(status_in_plan(&acme, &task).await, "pending");
    assert_eq!(peer.data(&stopped).await["task"], Value::Null);
}

#[tokio::test]
async fn a_result_that_a_stream_delivers_is_collected() {
    let (yard, acme) = yard().await;
    let [old, new] = Peer::both(&acme).await;
    let (claim, next) =
        (old.start("task_claim_next", claim_by("r1")).await, new.start("next_task", next_for("a")).await);
    let result = old.open("tasks/result", json!({"taskId": claim})).await;
    let (mut listener, _) = new.listen(json!({"taskIds": [next]})).await;
    let (task, planned) = (acme.create("lobby").await, acme.plan("a").await);
    result.result().await;
    assert_eq!(listener.notice("notifications/tasks").await["status"], "completed");
    yard.advance(2 * MINUTE).await;
    assert_eq!(
        [&acme.task(&task).await["status"], &status_in_plan(&acme, &planned).await],
        ["assigned", "in_progress"]
    );
}

#[tokio::test]
async fn a_plain_claim_that_wins_late_stays_only_with_a_robot_that_calls_about_it() {
    let own_lease = json!({"robot_id": "r1", "wait_seconds": 600, "lease_seconds": 300});
    for (generation, arguments, seconds, beats, status) in [
        (0, claim_by("r1"), 5, false, "pending"),
        (0, claim_by("r1"), 5, true, "assigned"),
        (0, claim_by("r1"), 3, false, "assigned"),
        (0, own_lease, 5, false, "assigned"),
        (1, claim_by("r1"), 5, false, "assigned"),
    ] {
        let (yard, acme) = yard().await;
        let peer = &[Peer::old(&acme).await, Peer::stateless(&acme, json!({}))][generation];
        let call = json!({"name": "task_claim_next", "arguments": arguments});
        let won = won_after(&yard, peer, seconds, call, acme.create("lobby")).await["task"].take();
        let task = won["task_id"].as_str().unwrap();
        assert_eq!(won["lease_expires_at"] == json!(yard.now() + MINUTE), beats || status == "pending");
        yard.advance(MINUTE / 2).await;
        if beats {
            acme.report(task, 0).await;
        }
        yard.advance(MINUTE / 2).await;
        let task = acme.task(task).await;
        assert_eq!((&task["status"], &task["attempt"]), (&json!(status), &json!(1)), "{arguments} after {seconds} s");
    }
}

#[tokio::test]
async fn an_agent_that_wins_late_is_told_to_confirm_and_can_finish_even_if_it_does_not() {
    for (confirms, status) in [(true, "in_progress"), (false, "pending")] {
        let (yard, acme) = yard().await;
        let call = json!({"name": "next_task", "arguments": next_for("ann")});
        let won = won_after(&yard, &Peer::old(&acme).await, 5, call, acme.plan("a")).await;
        assert!(won["guidance"].as_str().unwrap().lines().next().unwrap().contains("`execute_task`"), "{won}");
        let task = won["task"]["id"].as_str().unwrap();
        yard.advance(MINUTE / 2).await;
        if confirms {
            acme.ok("execute_task", json!({"taskId": task, "agent": "ann"})).await;
        }
        yard.advance(MINUTE / 2).await;
        assert_eq!(status_in_plan(&acme, task).await, status);
        let summary = "It was done, and then it was checked with some care.";
        acme.ok("verify_task", json!({"taskId": task, "agent": "ann", "score": 90, "summary": summary})).await;
    }
}

#[tokio::test]
async fn the_lean_profile_tells_and_gives_back_likewise() {
    let (yard, acme) = yard().await;
    let params = json!({"name": "next_task", "arguments": next_for("ann")});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut waiting = acme.request("POST", "/mcp?profile=lean").json(&call).send().await;
    yard.advance(Duration::from_secs(5)).await;
    let task = acme.plan("a").await;
    let text = waiting.next_message().await.unwrap()["result"]["content"][0]["text"].take();
    assert!(text.as_str().unwrap().lines().next().unwrap().contains("`execute_task`"), "{text}");
    yard.advance(MINUTE).await;
    assert_eq!(status_in_plan(&acme, &task).await, "pending");
}
