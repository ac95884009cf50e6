//! Resources, prompts, and the completion of their arguments.

use serde_json::{Value, json};

use crate::protocol::{
    peer::Peer,
    work::{Work, yard},
};

async fn read(peer: &Peer, uri: &str) -> String {
    let result = peer.ok("resources/read", json!({"uri": uri})).await;
    assert_eq!(result["contents"][0]["uri"], uri);
    assert_eq!(result.get("cacheScope").and_then(Value::as_str), peer.is_stateless().then_some("private"));
    result["contents"][0]["text"].as_str().unwrap().into()
}

async fn read_json(peer: &Peer, uri: &str) -> Value {
    serde_json::from_str(&read(peer, uri).await).unwrap()
}

async fn listed(peer: &Peer, method: &str, items: &str, field: &str) -> Value {
    peer.ok(method, json!({})).await[items].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn resources_show_what_the_tools_do() {
    let (_yard, acme) = yard().await;
    let (task, site) = (acme.create("lobby").await, acme.in_project("my site/v2"));
    let slots = json!([{"start": "20:00", "end": "21:00"}]);
    let schedule = json!({"zone_id": "hall", "task_type": "routine", "frequency": "daily", "time_slots": slots});
    let schedule = acme.ok("task_create_schedule", schedule).await;
    let planned = site.plan("Paint").await;
    site.ok("init_project_rules", json!({"rules": "Be brief."})).await;

    let plan_uri = "taskyard://plans/my%20site%2Fv2";
    for peer in Peer::both(&acme).await {
        assert_eq!(
            read_json(&peer, "taskyard://fleet/queue").await,
            acme.ok("task_get_pending_tasks", json!({})).await
        );
        assert_eq!(read_json(&peer, &format!("taskyard://fleet/tasks/{task}")).await["task"], acme.task(&task).await);
        let uri = format!("taskyard://fleet/schedules/{}", schedule["schedule"]["schedule_id"].as_str().unwrap());
        assert_eq!(read_json(&peer, &uri).await["schedule"], schedule["schedule"]);
        assert_eq!(read_json(&peer, plan_uri).await["tasks"][0]["id"], planned);
        assert_eq!(read(&peer, &format!("{plan_uri}/rules")).await, "Be brief.");
        let uris = listed(&peer.through(&site), "resources/list", "resources", "uri").await;
        assert_eq!(uris, json!(["taskyard://fleet/queue", plan_uri, format!("{plan_uri}/rules")]));
    }
}

#[tokio::test]
async fn resources_keep_to_the_callers_tenant_and_scopes() {
    let (yard, acme) = yard().await;
    let uri = format!("taskyard://fleet/tasks/{}", acme.create("lobby").await);
    acme.plan("Secret").await;
    for (rival, code) in Peer::both(&yard.client("rival", "admin").await).await.iter().zip([-32002, -32602]) {
        for uri in [&*uri, "taskyard://fleet/tasks/nonsense", "taskyard://fleet/schedules/nonsense", "file:///notes"] {
            let error = rival.err("resources/read", json!({"uri": uri})).await;
            assert_eq!((&error["code"], &error["data"]["uri"]), (&json!(code), &json!(uri)));
        }
        assert_eq!(read_json(rival, "taskyard://plans/default").await["tasks"], json!([]));
    }
    for reader in Peer::both(&yard.client("acme", "plans:read").await).await {
        assert_eq!(reader.err("resources/read", json!({"uri": uri})).await["data"]["error_code"], "FORBIDDEN");
        assert_eq!(
            listed(&reader, "resources/templates/list", "resourceTemplates", "name").await,
            json!(["plan", "rules"])
        );
    }
}

#[tokio::test]
async fn each_role_has_its_prompt() {
    let (yard, _) = yard().await;
    for (scope, role, tool) in [("plans:plan", "planner", "split_tasks"), ("plans:execute", "executor", "next_task")] {
        for peer in Peer::both(&yard.client("acme", scope).await).await {
            assert_eq!(listed(&peer, "prompts/list", "prompts", "name").await, json!([role]));
            let prompt = peer.ok("prompts/get", json!({"name": role})).await;
            assert!(prompt["messages"][0]["content"]["text"].as_str().unwrap().contains(tool), "{prompt}");
        }
    }
    let executor = Peer::new(&yard.client("acme", "plans:execute").await);
    let in_mode =
        async |mode: &str| executor.ok("prompts/get", json!({"name": "executor", "arguments": {"mode": mode}})).await;
    assert_ne!(in_mode("single").await, in_mode("continuous").await);
    assert_eq!(in_mode(" Continuous").await, in_mode("continuous").await);
    let refusals = [
        (json!({"name": "planner"}), "FORBIDDEN"),
        (json!({"name": "poet"}), "NOT_FOUND"),
        (json!({"name": "executor", "arguments": {"mode": "forever"}}), "INVALID_PARAM"),
        (json!({"name": "executor", "arguments": {"mood": "single"}}), "INVALID_PARAM"),
    ];
    for (params, code) in refusals {
        assert_eq!(executor.err("prompts/get", params).await["data"]["error_code"], code);
    }
}

#[tokio::test]
async fn arguments_complete_from_the_callers_own_data() {
    let (yard, acme) = yard().await;
    let task = acme.create("lobby").await;
    for project in ["site", "sign-up", "docs"] {
        acme.in_project(project).plan("a").await;
    }
    let complete = async |peer: &Peer, reference: &Value, name: &str, value: &str| {
        let params = json!({"ref": reference, "argument": {"name": name, "value": value}});
        peer.ok("completion/complete", params).await["completion"]["values"].take()
    };
    let template = |uri: &str| json!({"type": "ref/resource", "uri": uri});
    let (plans, tasks) = (template("taskyard://plans/{project}"), template("taskyard://fleet/tasks/{task_id}"));
    for peer in Peer::both(&acme).await {
        assert_eq!(complete(&peer, &plans, "project", "SI").await, json!(["sign-up", "site"]));
        assert_eq!(complete(&peer, &tasks, "task_id", &task[..10]).await, json!([task]));
        let executor = json!({"type": "ref/prompt", "name": "executor"});
        assert_eq!(complete(&peer, &executor, "mode", "c").await, json!(["continuous"]));
    }
    for stranger in [yard.client("rival", "admin").await, yard.client("acme", "plans:read").await] {
        assert_eq!(complete(&Peer::new(&stranger), &tasks, "task_id", "").await, json!([]));
    }
}
