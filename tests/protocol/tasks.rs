//! The Tasks utility of 2025-11-25.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};

use crate::{
    protocol::{
        peer::{Peer, RELATED},
        work::{Work, yard},
    },
    support::TestYard,
};

const NO_TASK: &str = "0198c5a2-7b1e-7000-8000-00000000000a";

fn sleep(seconds: u32, task: Value) -> Value {
    json!({"name": "slow_compute", "arguments": {"seconds": seconds}, "task": task})
}

#[tokio::test]
async fn tasks_are_declared_in_2025_11_25_and_in_no_earlier_version() {
    let (_yard, acme) = yard().await;
    let declared = &Peer::old(&acme).await.greeting["capabilities"];
    assert_eq!(declared["tasks"], json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}));

    for version in ["2025-03-26", "2025-06-18"] {
        let peer = Peer::greet(&acme, version, json!({})).await;
        assert_eq!(peer.greeting["capabilities"].get("tasks"), None);
        assert_eq!(peer.ok("tools/list", json!({})).await["tools"][0].get("execution"), None);
        assert_eq!(peer.err("tasks/list", json!({})).await["code"], -32601);
        let ignored = peer.ok("tools/call", sleep(0, json!({"ttl": 60000}))).await;
        assert_eq!(ignored["structuredContent"]["success"], true);
    }
}

#[tokio::test]
async fn the_tool_list_says_which_tools_run_as_tasks() {
    let yard = TestYard::new().await;
    let listed = Peer::old(&yard.client("acme", "admin").await).await.ok("tools/list", json!({})).await;
    let tools = listed["tools"].as_array().unwrap();
    let with = |support: &str| -> BTreeSet<_> {
        let matching = tools.iter().filter(|tool| tool["execution"]["taskSupport"] == support);
        matching.map(|tool| tool["name"].as_str().unwrap()).collect()
    };

    assert_eq!(
        with("optional"),
        ["next_task", "request_approval", "task_claim_next", "task_forecast", "task_generate_daily_tasks", "task_wait"]
            .into()
    );
    assert_eq!(with("forbidden").len(), tools.len() - 6);
}

#[tokio::test]
async fn a_call_must_agree_with_its_tools_task_support() {
    let (_yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    let create = json!({"zone_id": "lobby", "task_type": "routine"});
    let forbidden = json!({"name": "task_create_task", "arguments": create, "task": {}});
    assert_eq!(peer.err("tools/call", forbidden).await["code"], -32601);
    assert_eq!(acme.ok("task_get_pending_tasks", json!({})).await["tasks"], json!([]));

    let required = json!({"name": "confirm_delete"});
    assert_eq!(peer.err("tools/call", required).await["code"], -32601);

    let optional = json!({"name": "task_claim_next", "arguments": {"robot_id": "r1"}});
    assert_eq!(peer.ok("tools/call", optional).await["isError"], false);
    assert_eq!(peer.data(&peer.start("task_claim_next", json!({"robot_id": "r1"})).await).await["task"], Value::Null);
}

#[tokio::test]
async fn task_on_a_method_that_has_no_tasks_is_ignored() {
    let (_yard, acme) = yard().await;
    let read = Peer::old(&acme).await.ok("resources/read", json!({"uri": "taskyard://fleet/queue", "task": {}})).await;
    assert_eq!(read["contents"][0]["uri"], "taskyard://fleet/queue");
}

#[tokio::test]
async fn a_task_is_handed_out_at_once_as_working_with_its_metadata() {
    let (_yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    for seconds in [0, 30] {
        let created = peer.ok("tools/call", sleep(seconds, json!({"ttl": 60000}))).await;
        let (id, now) = (&created["task"]["taskId"], "2026-03-02T08:00:00Z");
        let expected = json!({
            "taskId": id, "status": "working", "createdAt": now, "lastUpdatedAt": now, "ttl": 60000, "pollInterval": 1000,
        });
        assert_eq!(created["task"], expected);
        assert_eq!(created["_meta"][RELATED], json!({"taskId": id}));
        let immediate = created["_meta"]["io.modelcontextprotocol/model-immediate-response"].as_str().unwrap();
        assert!(immediate.contains(id.as_str().unwrap()), "{immediate}");
    }
}

#[tokio::test]
async fn get_shows_the_present_state_and_goes_by_its_parameter_alone() {
    let (yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    let job = peer.start("slow_compute", json!({"seconds": 30})).await;
    let working = peer.ok("tasks/get", json!({"taskId": job, "_meta": {RELATED: {"taskId": "another"}}})).await;
    assert_eq!((&working["status"], &working["statusMessage"]), (&json!("working"), &json!("Computing.")));

    yard.advance(Duration::from_secs(30)).await;
    let expected = json!({
        "taskId": job, "status": "completed", "createdAt": "2026-03-02T08:00:00Z",
        "lastUpdatedAt": "2026-03-02T08:00:30Z", "ttl": 3_600_000, "pollInterval": 1000,
    });
    assert_eq!(peer.get(&job).await, expected);
}

#[tokio::test]
async fn result_blocks_until_the_end_and_is_what_the_plain_call_returns() {
    let (_yard, acme) = yard().await;
    let (peer, task) = (Peer::old(&acme).await, acme.begun().await);
    let job = peer.start("task_wait", json!({"task_id": task})).await;
    let blocked = peer.open("tasks/result", json!({"taskId": job})).await;
    assert!(blocked.reply.is_stream());

    acme.complete(&task).await;
    let mut expected = peer.ok("tools/call", json!({"name": "task_wait", "arguments": {"task_id": task}})).await;
    assert_eq!(expected["structuredContent"]["data"]["finished"], true);
    expected["_meta"] = json!({RELATED: {"taskId": job}});
    assert_eq!(blocked.result().await, expected);
    assert_eq!(peer.ok("tasks/result", json!({"taskId": job})).await, expected);
}

#[tokio::test]
async fn a_tools_refusal_fails_the_task_and_is_its_result() {
    let (yard, acme) = yard().await;
    let planner = yard.client("acme", "plans:plan").await;
    let cases = [
        (&acme, json!({"task_id": NO_TASK}), "NOT_FOUND"),
        (&acme, json!({"task": NO_TASK}), "INVALID_PARAM"),
        (&planner, json!({"task_id": NO_TASK}), "FORBIDDEN"),
    ];
    for (client, arguments, code) in cases {
        let peer = Peer::old(client).await;
        let job = peer.start("task_wait", arguments.clone()).await;
        let (task, result) = (peer.get(&job).await, peer.ok("tasks/result", json!({"taskId": job})).await);
        assert_eq!((&task["status"], &result["isError"]), (&json!("failed"), &json!(true)));
        assert_eq!(result["structuredContent"], client.call("task_wait", arguments).await);
        assert_eq!(result["structuredContent"]["error_code"], code);
        assert_eq!(task["statusMessage"], result["structuredContent"]["error"]);
    }
}

#[tokio::test]
async fn a_job_that_breaks_fails_alone_with_an_internal_error() {
    let (yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    let broken = peer.start("protocol_error_job", json!({"seconds": 5})).await;
    let sound = peer.start("slow_compute", json!({"seconds": 5})).await;
    yard.advance(Duration::from_secs(5)).await;
    assert_eq!(peer.status(&broken).await, "failed");
    assert_eq!(peer.err("tasks/result", json!({"taskId": broken})).await["code"], -32603);
    assert_eq!(peer.status(&sound).await, "completed");
}

#[tokio::test]
async fn cancel_answers_with_the_task_and_ends_a_blocked_result() {
    let (_yard, acme) = yard().await;
    let (peer, task) = (Peer::old(&acme).await, acme.begun().await);
    let job = peer.start("task_wait", json!({"task_id": task})).await;
    let blocked = peer.open("tasks/result", json!({"taskId": job})).await;

    let cancelled = peer.cancel(&job).await;
    assert_eq!((&cancelled["status"], cancelled.get("_meta")), (&json!("cancelled"), None));
    assert_eq!(blocked.error().await["data"]["error_code"], "INVALID_STATE");
    acme.complete(&task).await;
    assert_eq!(peer.get(&job).await, cancelled);
}

#[tokio::test]
async fn a_task_that_has_ended_cannot_be_cancelled_and_never_changes() {
    let (yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    let (completed, failed) = (peer.start("slow_compute", json!({})).await, peer.start("failing_job", json!({})).await);
    let cancelled = peer.start("slow_compute", json!({"seconds": 5})).await;
    peer.cancel(&cancelled).await;
    yard.advance(Duration::from_secs(10)).await;
    for (job, status) in [(completed, "completed"), (failed, "failed"), (cancelled, "cancelled")] {
        assert_eq!(peer.err("tasks/cancel", json!({"taskId": job})).await["code"], -32602);
        let task = peer.get(&job).await;
        assert_eq!((&task["status"], &task["lastUpdatedAt"]), (&json!(status), &task["createdAt"]));
    }
}

#[tokio::test]
async fn bad_ids_cursors_and_ttls_are_invalid_params() {
    let (_yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    for method in ["tasks/get", "tasks/result", "tasks/cancel"] {
        for id in [json!(NO_TASK), json!("nonsense"), json!(""), json!(7), Value::Null] {
            assert_eq!(peer.err(method, json!({"taskId": id})).await["code"], -32602, "{method} {id}");
        }
    }
    for cursor in [json!("nonsense"), json!(3)] {
        assert_eq!(peer.err("tasks/list", json!({"cursor": cursor})).await["code"], -32602);
    }
    for task in [json!({"ttl": -1}), json!({"ttl": "soon"}), json!(true)] {
        assert_eq!(peer.err("tools/call", sleep(5, task)).await["code"], -32602);
    }
    assert_eq!(peer.ok("tasks/list", json!({})).await, json!({"tasks": []}));
}

#[tokio::test]
async fn list_pages_through_every_task_once_under_random_ids() {
    let yard =
        TestYard::builder().tools(crate::protocol::fixtures::registry()).set("limits.page_size", 3).start().await;
    let peer = Peer::old(&yard.client("acme", "admin").await).await;
    let mut made = BTreeSet::new();
    for seconds in [0, 60, 0, 60, 0, 60, 0] {
        made.insert(peer.start("slow_compute", json!({"seconds": seconds})).await);
    }
    assert_eq!(made.len(), 7);
    assert!(made.iter().all(|id| id.parse::<uuid::Uuid>().unwrap().get_version_num() == 4));

    let (mut params, mut listed, mut sizes) = (json!({}), Vec::new(), Vec::new());
    loop {
        let page = peer.ok("tasks/list", params).await;
        let tasks = page["tasks"].as_array().unwrap();
        assert_eq!((page.get("_meta"), &tasks[0]), (None, &peer.get(tasks[0]["taskId"].as_str().unwrap()).await));
        listed.extend(tasks.iter().map(|task| task["taskId"].as_str().unwrap().to_owned()));
        sizes.push(tasks.len());
        let Some(cursor) = page.get("nextCursor") else { break };
        assert!(!made.contains(cursor.as_str().unwrap()));
        params = json!({"cursor": cursor});
    }
    assert_eq!((sizes, listed), (vec![3, 3, 1], Vec::from_iter(made)));
}

#[tokio::test]
async fn the_ttl_that_is_reported_is_the_one_that_holds() {
    let (yard, acme) = yard().await;
    let peer = Peer::old(&acme).await;
    for (asked, given) in [(json!(1e18), 604_800_000), (json!(0), 1000), (Value::Null, 3_600_000)] {
        let created = peer.ok("tools/call", sleep(0, json!({"ttl": asked}))).await;
        assert_eq!(created["task"]["ttl"], given);
    }
    let id =
        async |seconds| peer.ok("tools/call", sleep(seconds, json!({"ttl": 60000}))).await["task"]["taskId"].take();
    let (ended, running) = (id(0).await, id(600).await);
    let blocked = peer.open("tasks/result", json!({"taskId": running})).await;

    yard.advance(Duration::from_millis(59_999)).await;
    assert_eq!(peer.ok("tasks/list", json!({})).await["tasks"].as_array().unwrap().len(), 4);
    yard.advance(Duration::from_millis(1)).await;
    assert_eq!(blocked.error().await["code"], -32602);
    for job in [ended, running] {
        assert_eq!(peer.err("tasks/get", json!({"taskId": job})).await["code"], -32602);
    }
    assert_eq!(peer.ok("tasks/list", json!({})).await["tasks"].as_array().unwrap().len(), 2);
    assert_eq!(yard.service().read(&acme.caller()).await.unwrap().jobs.jobs().count(), 0);
}

#[tokio::test]
async fn a_subject_may_run_only_so_many_jobs() {
    let yard =
        TestYard::builder().tools(crate::protocol::fixtures::registry()).set("limits.running_jobs", 2).start().await;
    let acme = yard.client("acme", "admin").await;
    let [old, new] = Peer::both(&acme).await;
    let first = old.start("slow_compute", json!({"seconds": 60})).await;
    new.start("slow_compute", json!({"seconds": 60})).await;

    let refusal = old.err("tools/call", sleep(60, json!({}))).await;
    assert_eq!(refusal["data"]["error_code"], "LIMIT_EXCEEDED");
    assert!(refusal["message"].as_str().unwrap().contains("limits.running_jobs"), "{refusal}");
    assert_eq!(new.ok("tools/call", sleep(60, json!({}))).await["structuredContent"]["error_code"], "LIMIT_EXCEEDED");
    Peer::new(&acme.as_subject("other")).start("slow_compute", json!({"seconds": 60})).await;
    old.cancel(&first).await;
    old.start("slow_compute", json!({"seconds": 60})).await;
}

#[tokio::test]
async fn a_session_hears_of_its_tasks_progress_and_status() {
    let (_yard, acme) = yard().await;
    let (peer, task) = (Peer::old(&acme).await, acme.begun().await);
    acme.report(&task, 10).await;
    let mut stream = peer.stream().await;
    // Another session's job is none of its business.
    Peer::old(&acme).await.start("slow_compute", json!({})).await;
    let call =
        json!({"name": "task_wait", "arguments": {"task_id": task}, "task": {}, "_meta": {"progressToken": "p"}});
    let job = peer.ok("tools/call", call).await["task"]["taskId"].take();
    assert_eq!(stream.notice("notifications/progress").await["progress"], 10.0);

    for (reports, shown) in [(&[40][..], 40.0), (&[40, 30, 70], 70.0)] {
        for percent in reports {
            acme.report(&task, *percent).await;
        }
        let progress = stream.notice("notifications/progress").await;
        assert_eq!((&progress["progressToken"], &progress["progress"]), (&json!("p"), &json!(shown)));
        assert_eq!(progress["_meta"][RELATED]["taskId"], job);
    }
    acme.complete(&task).await;
    let status = stream.notice("notifications/tasks/status").await;
    assert_eq!((&status["status"], &status), (&json!("completed"), &peer.get(job.as_str().unwrap()).await));
}

#[tokio::test]
async fn with_no_session_progress_travels_with_the_result() {
    let (_yard, acme) = yard().await;
    let (mut peer, task) = (Peer::old(&acme).await, acme.begun().await);
    peer.session = None;
    acme.report(&task, 25).await;
    let call = json!({"name": "task_wait", "arguments": {"task_id": task}, "task": {}, "_meta": {"progressToken": 3}});
    let job = peer.ok("tools/call", call).await["task"]["taskId"].take();
    let mut result = peer.open("tasks/result", json!({"taskId": job})).await;
    assert_eq!(result.notice("notifications/progress").await["progress"], 25.0);
    acme.complete(&task).await;
    assert_eq!(result.result().await["isError"], false);
}
