use serde_json::json;

use crate::{
    ops::{ping, refusal},
    support::TestYard,
};

#[tokio::test]
async fn only_our_own_names_and_pages_get_in() {
    let yard = TestYard::new().await;
    let client = yard.client("acme", "admin").await;
    for (host, origin, expected) in [
        ("localhost:8080", None, 200),
        ("[::1]:8080", None, 200),
        ("192.168.1.5:8080", None, 200),
        ("127.0.0.1:8080", Some("http://127.0.0.1:8080"), 200),
        ("127.0.0.1:8080", Some("http://127.0.0.1:3000"), 403),
        ("127.0.0.1:8080", Some("https://evil.example"), 403),
        ("127.0.0.1:8080", Some("null"), 403),
        ("evil.example:8080", Some("http://evil.example:8080"), 403),
        ("localhost.evil.example", None, 403),
        ("taskyard:8080", None, 403),
    ] {
        let request = origin.iter().fold(ping(&client).header("host", host), |r, origin| r.header("origin", origin));
        assert_eq!(request.send().await.status, expected, "{host} {origin:?}");
    }
    let foreign = yard.request("POST", "/mcp").header("origin", "https://evil.example").send().await;
    assert!(refusal(foreign, 403).await.contains("TASKYARD_ALLOWED_ORIGINS"));
    let board = yard.request("GET", "/board").header("host", "evil.example").send().await;
    assert!(refusal(board, 403).await.contains("TASKYARD_PUBLIC_URL"));
}

#[tokio::test]
async fn the_public_url_is_all_that_a_proxy_needs() {
    let yard = TestYard::builder().set("public_url", "https://tasks.example.com/").start().await;
    let client = yard.client("acme", "admin").await;
    for (host, expected) in [("Tasks.Example.com", 200), ("taskyard:8080", 200), ("evil.example", 403)] {
        let reply = ping(&client).header("host", host).header("origin", "https://tasks.example.com").send().await;
        assert_eq!(reply.status, expected, "{host}");
    }
}

#[tokio::test]
async fn probes_need_no_token_and_answer_to_any_host() {
    let yard = TestYard::new().await;
    for (path, state) in [("/health", "ok"), ("/ready", "ready")] {
        let reply = yard.request("GET", path).header("host", "pod.cluster.example").send().await;
        assert_eq!(reply.status, 200);
        assert_eq!(reply.json().await["status"], state);
    }
}

#[tokio::test]
async fn a_listed_page_may_call_from_a_browser_and_read_a_challenge() {
    let page = "https://app.example.com";
    let yard = TestYard::builder().set("allowed_origins", page).start().await;
    let preflight = |origin| {
        let request = yard.request("OPTIONS", "/mcp").header("origin", origin);
        request
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", "mcp-name")
            .send()
    };
    let allowed = preflight(page).await;
    assert_eq!((allowed.status.as_u16(), allowed.header("access-control-allow-origin")), (200, page));
    assert_eq!(allowed.header("access-control-allow-headers"), "mcp-name");
    let foreign = preflight("https://evil.example").await;
    assert_eq!((foreign.status.as_u16(), foreign.header("access-control-allow-origin")), (403, ""));

    let challenge = yard.request("POST", "/mcp").header("origin", page).send().await;
    assert_eq!((challenge.status.as_u16(), challenge.header("access-control-allow-origin")), (401, page));
    let exposed = challenge.header("access-control-expose-headers");
    assert!(exposed.contains("www-authenticate") && exposed.contains("mcp-session-id"), "{exposed}");
}

#[tokio::test]
async fn a_request_as_people_send_it_is_understood() {
    let yard = TestYard::new().await;
    let client = yard.client("acme", "admin").await;
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    for request in [
        client.request("POST", "/mcp/").json(&message),
        ping(&client).body(format!("\u{feff}{message}")),
        ping(&client).header("authorization", &format!("bearer  {}", client.token())),
    ] {
        assert_eq!(request.send().await.json().await["result"], json!({}));
    }
    assert!(refusal(client.request("POST", "/").json(&message).send().await, 404).await.contains("/mcp"));
    let long = client.in_project(&"p".repeat(129));
    assert!(refusal(ping(&long).send().await, 400).await.starts_with("project: an id has 1 to 128"));
}

#[tokio::test]
async fn the_header_and_the_query_name_the_same_project() {
    let yard = TestYard::new().await;
    let client = yard.client("acme", "admin").await;
    client.in_project("网站 v2").ok("init_project_rules", json!({"rules": "Use tabs."})).await;

    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "init_project_rules"}});
    for (path, found) in
        [("/mcp?project=%E7%BD%91%E7%AB%99+v2", true), ("/mcp/?project=%E7%BD%91%E7%AB%99+v2", true), ("/mcp", false)]
    {
        let response = client.request("POST", path).json(&call).send().await.json().await;
        assert_eq!(
            response["result"]["structuredContent"]["data"]["rules"] == "Use tabs.",
            found,
            "{path}: {response}"
        );
    }
}

#[tokio::test]
async fn a_client_that_accepts_anything_is_answered() {
    let yard = TestYard::new().await;
    let client = yard.client("acme", "admin").await;

    assert_eq!(ping(&client).header("accept", "*/*").send().await.status, 200);
    assert_eq!(ping(&client).without("accept").send().await.status, 200);
    assert_eq!(ping(&client).header("accept", "text/html").send().await.status, 406);
}
