use nix::sys::signal::Signal;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{
    ops::{
        limits::{begin_post, last_words},
        new_task, open_stream, status,
    },
    support::{Server, eventually},
};

#[tokio::test]
async fn sigterm_finishes_running_calls_answers_waits_and_keeps_their_writes() {
    let mut server = Server::start().await;
    let client = server.client("acme", "admin").await;
    let _listener = open_stream(&client).await;
    let claim =
        json!({"name": "task_claim_next", "arguments": {"robot_id": "r1", "zone_ids": ["roof"], "wait_seconds": 50}});
    let waiting = client.rpc_request("tools/call", claim).send().await;
    let params = json!({"name": "task_create_task", "arguments": new_task()});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let framing = format!("content-length: {}\r\nexpect: 100-continue", body.len());
    let mut running = begin_post(server.url(), &client, &framing, b"").await;
    running.read_exact(&mut [0; "HTTP/1.1 100".len()]).await.unwrap();

    server.signal(Signal::SIGTERM);
    server.logged(|line| line["message"] == "stopping").await;
    running.write_all(body.as_bytes()).await.unwrap();

    let said = last_words(running).await;
    assert!(said.contains(r#""success":true"#), "{said}");
    assert!(waiting.json().await["result"].is_object());
    assert!(server.exited().await.success());
    assert!(server.log().contains(r#""message":"stopped""#) && !server.log().contains("WARN"), "{}", server.log());
    server.restart().await;
    assert_eq!(client.ok("task_list_tasks", json!({})).await["tasks"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn while_it_drains_it_is_not_ready_and_still_serves() {
    let server = Server::with(&[("http.drain_seconds", "600")]).await;
    server.run(&["healthcheck", "--ready"]).await;

    server.signal(Signal::SIGTERM);
    eventually("/ready to fail", async || (server.request("GET", "/ready").send().await.status == 503).then_some(()))
        .await;
    assert_eq!(status(&server.client("acme", "admin").await).await, 200);
    server.run(&["healthcheck"]).await;
    assert!(!server.command().args(["healthcheck", "--ready"]).output().unwrap().status.success());
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let server = Server::start().await;
    let second = server.command().output().unwrap();
    let said = String::from_utf8_lossy(&second.stderr);
    assert!(!second.status.success() && said.contains(server.address()) && said.contains("--listen"), "{said}");
}

#[tokio::test]
async fn away_from_a_terminal_the_start_says_how_to_make_a_token_and_shows_none() {
    let mut server = Server::start().await;
    assert!(server.terminate().await.success());
    let log = server.log();
    assert!(log.contains("taskyard token --tenant") && !log.contains("eyJ"), "{log}");
}
