//! A turn through the plan tools.

use anyhow::Result;
use serde_json::json;

use super::Recorder;
use crate::{http::Client, scenarios::plans::plan};

const TEXT: &str = "Keep the parser apart from the printer, and give each of the modules tests of its own.";

pub async fn turn(tools: &mut Recorder, client: &Client, n: usize) -> Result<()> {
    let mut call = async |tool, arguments| tools.call(client, tool, arguments).await;
    call("init_project_rules", json!({"rules": format!("{TEXT} Revision {n}.")})).await?;
    call("configure_project", json!({"review": false})).await?;
    call("plan_task", json!({"description": TEXT, "existingTasksReference": true})).await?;
    call("analyze_task", json!({"summary": TEXT, "initialConcept": TEXT})).await?;
    call("reflect_task", json!({"summary": TEXT, "analysis": TEXT.repeat(2)})).await?;
    let thought = json!({"thought": TEXT, "thought_number": 1, "total_thoughts": 1, "next_thought_needed": false, "stage": "Analysis"});
    call("process_thought", thought).await?;
    call("research_mode", json!({"topic": "Parsers", "currentState": TEXT, "nextSteps": TEXT})).await?;

    let first = 1_000_000 + 2 * n;
    let split = json!({"updateMode": "append", "tasks": plan(first..first + 2)});
    let added = call("split_tasks", split).await?;
    let [one, other] = [0, 1].map(|place| &added["tasks"][place]["id"]);
    call("list_tasks", json!({"status": "all"})).await?;
    call("query_task", json!({"query": format!("Module {first}")})).await?;
    call("list_events", json!({"area": "plans", "limit": 50})).await?;
    call("get_task_detail", json!({"taskId": one})).await?;
    call("update_task", json!({"taskId": one, "comment": TEXT})).await?;
    call("update_task", json!({"taskId": one, "blockedReason": TEXT})).await?;
    let alert = call("list_alerts", json!({})).await?["alerts"][0]["alert_id"].take();
    call("acknowledge_alert", json!({"alert_id": alert})).await?;
    call("update_task", json!({"taskId": one, "blockedReason": ""})).await?;
    call("execute_task", json!({"taskId": one})).await?;
    call("verify_task", json!({"taskId": one, "score": 90, "summary": TEXT})).await?;
    let next = call("next_task", json!({})).await?["task"]["id"].take();
    call("update_task", json!({"taskId": next, "release": true})).await?;
    tools.start_job(client, "request_approval", json!({"taskId": other, "question": TEXT})).await?;
    tools.call(client, "delete_task", json!({"taskId": other})).await?;

    // These two work on a whole plan, so they get a small one.
    let small = client.in_project(&format!("project-{n}"));
    tools.call(&small, "split_tasks", json!({"updateMode": "append", "tasks": plan(0..10)})).await?;
    tools.call(&small, "clear_all_tasks", json!({"confirm": true})).await?;
    tools.call(&small, "restore_tasks", json!({})).await.map(drop)
}
