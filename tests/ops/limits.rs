use std::time::Duration;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    ops::{new_task, open_stream, ping, refusal, status},
    support::{Client, PATIENCE, Server, TestDatabase, TestYard, eventually, http_client},
};

/// Sends a request's head and the start of its body, and leaves the connection open.
pub async fn begin_post(url: &str, client: &Client, framing: &str, start: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\ncontent-type: application/json\r\n\
         accept: application/json, text/event-stream\r\n{framing}\r\n\r\n",
        client.token()
    );
    stream.write_all(&[head.as_bytes(), start].concat()).await.unwrap();
    stream
}

/// All that the server says before it closes the connection.
pub async fn last_words(mut stream: TcpStream) -> String {
    let mut said = String::new();
    tokio::time::timeout(PATIENCE, stream.read_to_string(&mut said)).await.unwrap().unwrap();
    said
}

#[tokio::test]
async fn a_tenant_over_its_rate_is_told_to_wait_while_another_is_served() {
    let yard = TestYard::builder().set("rate_limit", 2).start().await;
    let (flood, quiet) = (yard.client("flood", "admin").await, yard.client("quiet", "admin").await);
    assert_eq!([status(&flood).await, status(&flood.as_subject("other")).await], [200, 200]);

    let call = json!({"name": "task_create_task", "arguments": new_task()});
    let modern = flood.rpc_request("tools/call", call).header("mcp-protocol-version", "2026-07-28");
    for request in [modern, ping(&flood), flood.request("GET", "/api/tasks")] {
        let reply = request.send().await;
        assert_eq!(reply.header("retry-after"), "1");
        assert!(refusal(reply, 429).await.contains("rate_limit"));
    }
    let failure = flood.err("task_create_task", new_task()).await;
    assert_eq!(failure.code, "LIMIT_EXCEEDED");
    assert!(failure.message.contains("Try again in 500 ms"), "{failure:?}");
    let as_job = flood.rpc("tools/call", json!({"name": "task_wait", "arguments": {}, "task": {}})).await;
    assert_eq!(as_job["error"]["data"]["error_code"], "LIMIT_EXCEEDED");
    assert_eq!(status(&quiet).await, 200);

    yard.advance(Duration::from_millis(500)).await;
    assert_eq!(flood.ok("task_list_tasks", json!({})).await["tasks"], json!([]));
}

#[tokio::test]
async fn each_message_of_a_batch_counts_against_the_rate() {
    let yard = TestYard::builder().set("rate_limit", 3).start().await;
    let client = yard.client("acme", "admin").await;
    let batch: Value = (1..=3).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})).collect();
    assert_eq!(client.request("POST", "/mcp").json(&batch).send().await.status, 200);
    assert_eq!(status(&client).await, 429);
}

#[tokio::test]
async fn a_tenant_has_only_so_many_streams_and_gets_one_back_by_closing_another() {
    let yard = TestYard::builder().set("limits.streams", 1).start().await;
    let (acme, globex) = (yard.client("acme", "admin").await, yard.client("globex", "admin").await);
    let first = open_stream(&acme).await;
    assert!(first.is_stream());

    assert!(refusal(open_stream(&acme).await, 429).await.contains("limits.streams"));
    assert_eq!(acme.err("task_claim_next", json!({"robot_id": "r1", "wait_seconds": 30})).await.code, "LIMIT_EXCEEDED");
    assert!(open_stream(&globex).await.is_stream());

    // The refused wait is not left behind to take the next task.
    acme.ok("task_create_task", new_task()).await;
    assert!(acme.ok("task_claim_next", json!({"robot_id": "r2"})).await["task"].is_object());
    drop(first);
    assert!(open_stream(&acme).await.is_stream());
}

#[tokio::test]
async fn a_slow_sender_is_cut_off() {
    let builder = TestYard::builder().set("http.header_timeout_seconds", 1).set("http.body_timeout_seconds", 1);
    let yard = builder.start().await;
    let (url, client) = (yard.listen().await, yard.client("acme", "admin").await);
    let mut no_head = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
    no_head.write_all(b"POST /mcp HTTP/1.1\r\nhost: loc").await.unwrap();
    let no_body = begin_post(&url, &client, "content-length: 100", b"{").await;

    let said = last_words(no_body).await;
    assert!(said.starts_with("HTTP/1.1 408") && said.contains("http.body_timeout_seconds"), "{said}");
    assert!(!last_words(no_head).await.contains("200"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_that_stops_reading_loses_its_connection() {
    let yard = TestYard::builder().set("http.body_timeout_seconds", 1).set("http.connections", 1).start().await;
    let (url, client) = (yard.listen().await, yard.client("acme", "admin").await);
    // The reply repeats the id, and so is far more than the client's buffer takes.
    let body = json!({"jsonrpc": "2.0", "id": "x".repeat(1 << 20), "method": "ping"}).to_string();
    let _deaf = begin_post(&url, &client, &format!("content-length: {}", body.len()), body.as_bytes()).await;

    // There is room for one connection, so this is answered only once the first has gone.
    let next = http_client().get(format!("{url}/health")).timeout(PATIENCE).send().await;
    assert_eq!(next.unwrap().status(), 200);
}

#[tokio::test]
async fn an_overloaded_replica_sheds_the_busy_tenant_first_and_recovers() {
    let yard = TestYard::builder().set("http.in_flight", 4).start().await;
    let url = yard.listen().await;
    let [a, b, c] = [yard.client("a", "admin").await, yard.client("b", "admin").await, yard.client("c", "admin").await];
    let mut stalled = Vec::new();
    let mut occupy = async |client: &Client| {
        // The server asks for the body once it has admitted the request.
        let mut stream = begin_post(&url, client, "content-length: 100\r\nexpect: 100-continue", b"").await;
        stream.read_exact(&mut [0; "HTTP/1.1 100".len()]).await.unwrap();
        stalled.push(stream);
    };

    occupy(&a).await;
    occupy(&a).await;
    assert_eq!([status(&a).await, status(&b).await], [503, 200]);
    occupy(&b).await;
    occupy(&b).await;
    let shed = ping(&c).send().await;
    assert_eq!(shed.header("retry-after"), "1");
    assert!(refusal(shed, 503).await.contains("http.in_flight"));
    assert_eq!(yard.request("GET", "/health").send().await.status, 200);

    drop(stalled);
    eventually("recovery", async || (status(&a).await == 200).then_some(())).await;
}

#[tokio::test]
async fn large_bodies_share_a_budget_that_small_calls_do_not_need() {
    let yard = TestYard::builder().set("http.buffered_bytes", 400_000).start().await;
    let (url, client) = (yard.listen().await, yard.client("acme", "admin").await);
    let large = || client.rpc_request("ping", json!({"_meta": {"padding": "x".repeat(300_000)}})).send();
    assert_eq!(large().await.status, 200);

    let mut stalled = Vec::new();
    let shed = eventually("the budget to be taken", async || {
        // Another, in case the last one met a probe and was itself refused.
        stalled.push(begin_post(&url, &client, "content-length: 200000", &[b' '; 100_000]).await);
        tokio::task::yield_now().await;
        Some(large().await).filter(|reply| reply.status == 503)
    })
    .await;
    assert!(refusal(shed, 503).await.contains("http.buffered_bytes"));
    assert_eq!(status(&client).await, 200);

    drop(stalled);
    eventually("recovery", async || (large().await.status == 200).then_some(())).await;
}

/// The most memory that the process has ever held.
#[cfg(target_os = "linux")]
fn peak_megabytes(server: &Server) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_oversized_body_deep_nesting_and_a_huge_page_are_refused_under_a_memory_cap() {
    // Past the cap an allocation fails, which ends the process. Threads' stacks count, so their number is fixed.
    let mut capped = std::process::Command::new("sh");
    capped.args(["-c", r#"ulimit -d 262144 && exec "$0""#]).env("TOKIO_WORKER_THREADS", "2");
    let server = Server::wrapped(TestDatabase::new().await.into(), capped).await;
    let client = server.client("acme", "admin").await;
    client.ok("task_list_tasks", json!({})).await;
    let ceiling = peak_megabytes(&server) + 48;

    // Refused on its word, before any of it is sent.
    let said = last_words(begin_post(server.url(), &client, "content-length: 10000000000", b"").await).await;
    assert!(said.starts_with("HTTP/1.1 413") && said.contains("4194304 bytes (limits.body_bytes)"), "{said}");
    // A client that sends it all before it reads still learns why.
    assert!(refusal(ping(&client).body(vec![b' '; 8 << 20]).send().await, 413).await.contains("limits.body_bytes"));

    let mut endless = begin_post(server.url(), &client, "transfer-encoding: chunked", b"").await;
    let megabyte = [b"100000\r\n", &[b' '; 1 << 20][..], b"\r\n"].concat();
    for _ in 0..512 {
        if endless.write_all(&megabyte).await.is_err() {
            break;
        }
    }
    let mut said = [0; "HTTP/1.1 413".len()];
    endless.read_exact(&mut said).await.unwrap();
    assert_eq!(&said, b"HTTP/1.1 413");

    assert!(refusal(ping(&client).body("[".repeat(4 << 20)).send().await, 400).await.contains("limits.json_depth"));
    let page = client.err("task_list_tasks", json!({"limit": 4_000_000_000_u64})).await;
    assert!(page.message.contains("1000"), "{page:?}");

    assert!(peak_megabytes(&server) < ceiling, "{} MB", peak_megabytes(&server));
    assert_eq!(status(&client).await, 200);
}

#[tokio::test]
async fn nesting_is_allowed_up_to_the_limit_exactly() {
    let yard = TestYard::new().await;
    let client = yard.client("acme", "admin").await;
    // The message, its params and _meta are three levels.
    let nested = |depth| json!({"_meta": {"deep": (3..depth).fold(json!(1), |inner, _| json!([inner]))}});
    assert_eq!(client.rpc_request("ping", nested(64)).send().await.status, 200);
    assert_eq!(client.rpc_request("ping", nested(65)).send().await.status, 400);
}
