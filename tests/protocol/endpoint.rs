//! Versions, tool lists, errors and batches.

use std::time::Duration;

use serde_json::{Value, json};

use crate::protocol::{
    peer::{Peer, hello},
    transcript,
    work::{Work, claim_by, yard},
};

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

#[tokio::test]
async fn every_version_can_list_and_call() {
    let (yard, _) = yard().await;
    let worker = yard.client("acme", "fleet:work").await;
    let mut peers = vec![Peer::stateless(&worker, json!({}))];
    for version in ["2025-03-26", "2025-06-18", "2025-11-25"] {
        peers.push(Peer::greet(&worker, version, json!({})).await);
        assert_eq!(peers.last().unwrap().greeting["protocolVersion"], version);
    }
    for peer in peers {
        let listed = peer.ok("tools/list", json!({})).await;
        let has = |name: &str| listed["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == name);
        assert_eq!([has("task_claim_next"), has("task_create_task"), has("list_tasks")], [true, false, false]);
        assert_eq!(listed.get("cacheScope").and_then(Value::as_str), peer.is_stateless().then_some("private"));

        assert_eq!(peer.ok("tools/call", json!({"name": "task_get_pending_tasks"})).await["isError"], false);
        let hidden = peer.ok("tools/call", json!({"name": "request_approval", "arguments": {}})).await;
        assert_eq!(hidden["structuredContent"]["error_code"], "FORBIDDEN");
        let unknown = peer.err("tools/call", json!({"name": "task_claim", "task": {}})).await;
        assert_eq!((&unknown["code"], &unknown["data"]["error_code"]), (&json!(-32602), &json!("NOT_FOUND")));
        assert!(unknown["message"].as_str().unwrap().contains("task_claim_next"), "{unknown}");
    }
}

#[tokio::test]
async fn an_unknown_version_is_offered_the_newest_handshake() {
    let (_yard, acme) = yard().await;
    let request = acme.rpc_request("initialize", hello("2030-01-01", json!({}))).without("mcp-protocol-version");
    let reply = request.send().await;
    let session = reply.header("mcp-session-id").to_owned();
    assert_eq!(reply.json().await["result"]["protocolVersion"], "2025-11-25");
    // The session knows its version, for a client that leaves the header out.
    let list =
        acme.rpc_request("tasks/list", json!({})).without("mcp-protocol-version").header("mcp-session-id", &session);
    assert_eq!(list.send().await.json().await["result"], json!({"tasks": []}));
}

#[tokio::test]
async fn a_listen_whose_headers_disagree_with_it_is_refused() {
    let (_yard, acme) = yard().await;
    for (header, value) in [("mcp-method", "tools/list"), ("mcp-protocol-version", "2025-11-25")] {
        let listen = Peer::new(&acme);
        let listen =
            listen.open_with("subscriptions/listen", json!({"notifications": {}}), |http| http.header(header, value));
        assert_eq!(listen.await.error().await["code"], -32020);
    }
}

#[tokio::test]
async fn only_a_session_has_a_stream_of_its_own() {
    let (_yard, acme) = yard().await;
    assert_eq!(Peer::new(&acme).http("GET").send().await.status, 405);
    let mut peer = Peer::old(&acme).await;
    assert_eq!(peer.http("DELETE").send().await.status, 405);
    peer.session = None;
    assert_eq!(peer.http("GET").send().await.status, 405);
    let refusal = peer.err("resources/subscribe", json!({"uri": "taskyard://fleet/queue"})).await;
    assert!(refusal["message"].as_str().unwrap().contains("Mcp-Session-Id"), "{refusal}");
}

#[tokio::test]
async fn a_batch_is_served_in_order_and_answered_as_an_array() {
    let (_yard, acme) = yard().await;
    let peer = Peer::greet(&acme, "2025-03-26", json!({})).await;
    let note = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let create = call(1, "task_create_task", json!({"zone_id": "lobby", "task_type": "routine"}));
    let batch = [create, call(2, "task_claim_next", claim_by("r1")), call(3, "nothing", json!({})), note.clone()];

    let answers = peer.http("POST").without("mcp-protocol-version").json(&json!(batch)).send().await.json().await;
    let task = |place: usize| &answers[place]["result"]["structuredContent"]["data"]["task"]["task_id"];
    assert!(task(0).is_string() && task(0) == task(1), "{answers}");
    assert_eq!((&answers[2]["id"], &answers[2]["error"]["code"], answers.get(3)), (&json!(3), &json!(-32602), None));
    for (request, answer) in batch.iter().zip(answers.as_array().unwrap()) {
        transcript::record(peer.version, request, answer);
    }
    assert_eq!(peer.http("POST").json(&json!([note])).send().await.status, 202);
}

#[tokio::test]
async fn a_wait_in_a_batch_holds_up_nothing_else() {
    let (yard, acme) = yard().await;
    let (peer, task) = (Peer::greet(&acme, "2025-03-26", json!({})).await, acme.create("lobby").await);
    let batch =
        json!([call(1, "task_wait", json!({"task_id": task})), call(2, "task_get_task", json!({"task_id": task}))]);
    let mut stream = peer.http("POST").json(&batch).send().await;
    assert_eq!(stream.next_message().await.unwrap()["id"], 2);
    yard.advance(Duration::from_secs(50)).await;
    assert_eq!(stream.next_message().await.unwrap()["id"], 1);
    assert_eq!(stream.next_message().await, None);
}

#[tokio::test]
async fn a_batch_that_is_not_allowed_is_refused_whole() {
    let (_yard, acme) = yard().await;
    let create = call(1, "task_create_task", json!({"zone_id": "lobby", "task_type": "routine"}));
    let initialize =
        json!({"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": hello("2025-03-26", json!({}))});
    let cases = [
        ("2025-03-26", json!([])),
        ("2025-03-26", json!(vec![&create; 101])),
        ("2025-03-26", json!([create, initialize])),
        ("2025-03-26", json!([create, [create]])),
        ("2025-06-18", json!([create])),
        ("2026-07-28", json!([create])),
    ];
    for (version, batch) in cases {
        let reply = acme.request("POST", "/mcp").header("mcp-protocol-version", version).json(&batch).send().await;
        assert_eq!((reply.status.as_u16(), reply.json().await["error"]["code"].take()), (400, json!(-32600)));
    }
    assert_eq!(acme.ok("task_get_pending_tasks", json!({})).await["tasks"], json!([]));
}
