use serde_json::json;

use crate::{
    board::{fleet_task, get, plan_task},
    support::TestYard,
};

const FLEET_VIEWS: [&str; 4] = ["/api/fleet/overview", "/api/fleet/timeline", "/api/fleet/queue", "/api/fleet/robots"];
const PLAN_VIEWS: [&str; 4] = ["/api/projects", "/api/plan/tasks", "/api/plan/archive", "/api/tasks"];

#[tokio::test]
async fn every_route_needs_a_token_in_the_header_and_its_scope() {
    let yard = TestYard::new().await;
    let (fleet, plans) = (yard.client("acme", "fleet:read").await, yard.client("acme", "plans:read").await);
    for path in FLEET_VIEWS.iter().chain(&PLAN_VIEWS).chain(&["/api/session", "/api/events", "/api/jobs"]) {
        let in_query = format!("{path}?token={0}&access_token={0}", fleet.token());
        assert_eq!(yard.request("GET", &in_query).send().await.status, 401, "{path}");
    }
    for (paths, allowed, other) in [(FLEET_VIEWS, &fleet, &plans), (PLAN_VIEWS, &plans, &fleet)] {
        for path in paths {
            assert_eq!(allowed.request("GET", path).send().await.status, 200, "{path}");
            assert_eq!(other.request("GET", path).send().await.status, 403, "{path}");
        }
    }
    assert_eq!(plans.request("GET", "/api/fleet/plan").send().await.status, 403);
    assert_eq!(fleet.request("POST", "/api/fleet/zones").json(&json!({"file": ""})).send().await.status, 403);
    for path in
        ["/api/plan/task?id=a", "/api/plan/search?search=a", "/api/plan/reviews", "/api/tasks/stream", "/api/tokens"]
    {
        assert_eq!(fleet.request("GET", path).send().await.status, 403, "{path}");
    }
    assert_eq!(fleet.request("POST", "/api/tools/task_pause").json(&json!({"paused": true})).send().await.status, 403);
}

#[tokio::test]
async fn no_view_shows_another_tenants_work() {
    let yard = TestYard::new().await;
    let (acme, rival) = (yard.client("acme", "admin").await, yard.client("rival", "admin").await);
    plan_task(&rival, "secret", &[]).await;
    rival.ok("clear_all_tasks", json!({"confirm": true})).await;
    let id = plan_task(&rival.in_project("secret"), "secret", &[]).await;
    for _ in 0..2 {
        fleet_task(&rival, "secret", json!({"task_type": "emergency"})).await;
    }
    rival.ok("task_claim_next", json!({"robot_id": "r1"})).await;

    let in_project = ["/api/plan/tasks?project=secret".to_owned(), format!("/api/plan/task?project=secret&id={id}")];
    let elsewhere =
        ["/api/projects", "/api/plan/archive", "/api/tasks?project=secret", "/api/plan/search?search=secret"];
    for path in FLEET_VIEWS.into_iter().chain(elsewhere).chain(in_project.iter().map(String::as_str)) {
        assert!(rival.request("GET", path).send().await.text().await.contains("secret"), "{path}");
        let text = acme.request("GET", path).send().await.text().await;
        assert!(!text.contains(":\"secret\"") && !text.contains("\"secret\":"), "{path}: {text}");
    }
}

#[tokio::test]
async fn the_session_lists_the_tools_that_the_scopes_allow_and_where_the_work_is() {
    let yard = TestYard::at("2026-03-02T08:00:00Z").await;
    plan_task(&yard.client("acme", "admin").await.in_project("shop"), "Sell", &[]).await;

    let session = get(&yard.client("acme", "plans:read").await, "/api/session").await;
    let mut tools: Vec<String> = serde_json::from_value(session["tools"].clone()).unwrap();
    tools.sort();
    assert_eq!(tools, ["get_task_detail", "list_alerts", "list_events", "list_tasks", "query_task"]);
    let told = ["tenant", "now", "project", "area"].map(|field| session[field].clone());
    assert_eq!(told, ["acme", "2026-03-02T08:00:00Z", "shop", "plans"]);
    assert_eq!(get(&yard.client("acme", "fleet:read").await, "/api/session").await["project"], "default");
}

#[tokio::test]
async fn a_tool_takes_the_same_loose_arguments_and_idempotency_key_as_over_mcp() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "fleet:manage").await;
    let arguments = json!({"zone_id": "lobby", "task_type": "Spot", "priority": "3", "idempotency_key": "k"});
    let reply = acme.request("POST", "/api/tools/task_create_task").json(&arguments).send().await.json().await;

    assert_eq!(reply["data"]["task"]["priority"], 3);
    assert_eq!(acme.call("task_create_task", arguments).await, reply);
    assert_eq!(acme.request("POST", "/api/tools/task_list_tasks").send().await.json().await["data"]["total"], 1);
}

#[tokio::test]
async fn a_bad_request_gets_a_status_and_an_envelope_that_names_the_cause() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let skipping = json!({"task_id": fleet_task(&acme, "lobby", json!({})).await, "status": "in_progress"}).to_string();
    let cases = [
        ("POST", "/api/tools/task_list_task", "", 404, "task_list_tasks"),
        ("POST", "/api/tools/task_list_tasks", "[1]", 400, "JSON object"),
        ("POST", "/api/tools/task_list_tasks", "{\"zone\": 1", 400, "line 1"),
        ("POST", "/api/tools/task_list_tasks", "{\"zone\": 1}", 400, "zone_id"),
        ("POST", "/api/tools/task_update_status", &skipping, 422, "pending"),
        ("POST", "/api/jobs/none/answer", "{}", 400, "question"),
        ("POST", "/api/jobs/none/cancel", "", 404, ""),
        ("GET", "/api/tools/task_list_tasks", "", 405, "POST"),
        ("GET", "/api/fleet/timeline?days=8", "", 400, "days"),
        ("GET", "/api/fleet/timeline?date=03/04/2026", "", 400, "date"),
        ("GET", "/api/fleet/queue?limit=many", "", 400, "limit"),
        ("GET", "/api/plan/tasks?status=ready", "", 400, "state"),
        ("POST", "/api/fleet/zones", "{\"file\": \"?\"}", 400, "Base64"),
        ("POST", "/api/tools/next_task?if_updated_at=2026-03-02T08:00:00Z", "", 400, "update_task"),
        ("GET", "/api/nothing", "", 404, "docs/api.md"),
    ];
    for (method, path, body, status, named) in cases {
        let reply = acme.request(method, path).body(body).send().await;
        assert_eq!(reply.status, status, "{path} {body}");
        let envelope = reply.json().await;
        assert_eq!(envelope["success"], false);
        assert!(envelope["error"].as_str().unwrap().contains(named), "{path} {body}: {envelope}");
    }
}
