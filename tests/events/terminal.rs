use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn a_terminal_command_finishes_a_waiting_job_in_its_own_commit() {
    let server = Server::start().await;
    let acme = server.client("acme", "admin").await;
    acme.rpc("tools/call", json!({"name": "next_task", "arguments": {"wait_seconds": 600}, "task": {}})).await;
    server.run(&["import", "shrimp", "tests/shrimp/fixtures/tasks.json", "--tenant", "acme"]).await;

    let (events, _) = crate::events::follow(&acme, json!({})).await;
    let (imported, last) = (&events[1], events.last().unwrap());
    assert_eq!((&imported["type"], &imported["by"]), (&json!("task.created"), &json!("command-line")));
    assert_eq!((&last["type"], &last["at"]), (&json!("job.completed"), &imported["at"]));
}
