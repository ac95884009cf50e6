//! Calls as hosts and models really make them.

use serde_json::{Value, json};

use crate::support::{TestYard, sample::populate};

#[tokio::test]
async fn names_that_hosts_add_are_ignored_and_others_are_refused() {
    let yard = TestYard::builder().set("ignored_arguments", "trace,limit").start().await;
    let acme = yard.client("acme", "admin").await;
    let added = json!({"wait_for_previous": true, "toolCallId": "1", "sessionId": "s", "action": "sendMessage", "chatInput": "Hi", "trace": {}});
    for tool in ["list_tasks", "task_list_tasks", "list_events"] {
        assert_eq!(acme.ok(tool, added.clone()).await, acme.ok(tool, json!({})).await, "{tool}");
    }
    // A tool's own argument stays its own.
    assert_eq!(acme.ok("task_list_tasks", json!({"limit": 3})).await["limit"], 3);

    for (name, suggestion) in [
        ("parent", None),
        ("colour", None),
        ("prioirty", Some("priority")),
        ("zoneId", Some("zone_id")),
        ("note", Some("notes")),
    ] {
        let refusal = acme.err("task_create_task", json!({"zone_id": "z", "task_type": "spot", name: 1})).await.message;
        let suggested = refusal.split_once("Did you mean ").and_then(|(_, rest)| rest.split('?').next());
        assert!(suggested == suggestion && refusal.contains("The names are zone_id"), "{refusal}");
    }
}

/// Every optional argument of `schema`, with its empty value.
fn filled(schema: &Value, given: Value) -> Value {
    let mut call = given;
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        call.as_object_mut().unwrap().entry(name).or_insert_with(|| match property["type"].as_str().unwrap() {
            "string" => json!(""),
            "array" => json!([]),
            "boolean" => json!(false),
            "object" => filled(property, json!({})),
            _ => json!(0),
        });
    }
    call
}

#[tokio::test]
async fn a_call_with_every_optional_argument_filled_does_what_the_plain_call_does() {
    let yard = TestYard::new().await;
    let tools = yard.client("acme", "admin").await.tools().await;
    let schema = |name: &str| &tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"];
    let acme = yard.client("acme", "admin").await;
    let sample = populate(&acme).await;
    acme.ok(
        "update_task",
        json!({"taskId": sample.plan_task, "notes": "Keep", "tags": ["db"], "blockedReason": "Wait"}),
    )
    .await;

    for tool in [
        "task_list_tasks",
        "task_list_schedules",
        "task_get_pending_tasks",
        "task_configure",
        "list_tasks",
        "list_events",
    ] {
        assert_eq!(acme.ok(tool, filled(schema(tool), json!({}))).await, acme.ok(tool, json!({})).await, "{tool}");
    }
    let task = &acme
        .ok("update_task", filled(schema("update_task"), json!({"taskId": sample.plan_task, "comment": "progress"})))
        .await["task"];
    let kept = ["notes", "tags", "blockedReason", "version"].map(|field| task[field].clone());
    assert_eq!(
        (kept, task["dependencies"].as_array().unwrap().len()),
        ([json!("Keep"), json!(["db"]), json!("Wait"), json!(2)], 1)
    );

    let updates = filled(&schema("task_update_schedule")["properties"]["updates"], json!({"estimated_duration": 45}));
    let schedule =
        &acme.ok("task_update_schedule", json!({"schedule_id": sample.schedule, "updates": updates})).await["schedule"];
    assert_eq!((&schedule["is_active"], &schedule["estimated_duration"]), (&json!(true), &json!(45)));

    let file = json!({"path": "a.ts", "type": "CREATE", "description": "", "lineStart": 0, "lineEnd": 0});
    let new = filled(
        &schema("split_tasks")["properties"]["tasks"]["items"],
        json!({"name": "New", "description": "Some work to be done.", "relatedFiles": [file]}),
    );
    let made =
        acme.ok("split_tasks", filled(schema("split_tasks"), json!({"updateMode": "append", "tasks": [new]}))).await;
    assert_eq!(
        (&made["tasks"][0]["priority"], &made["tasks"][0]["relatedFiles"]),
        (&json!(5), &json!([{"path": "a.ts", "type": "CREATE"}]))
    );
}

#[tokio::test]
async fn a_change_that_may_have_been_meant_is_applied_or_refused() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let sample = populate(&acme).await;
    let (id, schedule) = (sample.plan_task, sample.schedule);
    for (beside, is_applied) in [
        (json!({"name": ""}), false),
        (json!({"description": " "}), false),
        (json!({"priority": "0"}), false),
        (json!({"priority": ""}), true),
        (json!({"release": false}), true),
    ] {
        acme.ok("update_task", json!({"taskId": id, "notes": "Keep"})).await;
        let mut call = json!({"taskId": id, "notes": "", "comment": "progress"});
        call.as_object_mut().unwrap().extend(beside.as_object().unwrap().clone());
        let cleared = acme.outcome("update_task", call).await.map(|reply| reply["task"]["notes"].is_null());
        assert_eq!(cleared.ok(), is_applied.then_some(true), "{beside}");
    }

    let updates = json!({"is_active": false, "priority": 0, "estimated_duration": 20});
    for (tool, call, named) in [
        ("task_update_schedule", json!({"schedule_id": schedule, "updates": updates}), "updates.priority: 0"),
        ("task_configure", json!({"auto_generate": false, "max_attempts": 0}), "max_attempts: 0"),
        (
            "task_put_robots",
            json!({"robots": [{"robot_id": "r", "in_service": false, "runtime_minutes": 0}]}),
            "robots[0].",
        ),
    ] {
        let refusal = acme.err(tool, call).await.message;
        assert!(refusal.starts_with(named), "{refusal}");
    }
    // A read changes nothing, so it may leave out much.
    acme.ok("task_list_tasks", json!({"limit": 0, "newest_first": false})).await;
}
