//! Long chains and full projects.

use serde_json::json;

use crate::{
    shrimp::desk::{Desk, SAMPLE, after},
    support::assert_says,
};

/// Each task waits for the one before, and the first for the last.
fn ring(length: usize) -> Vec<serde_json::Value> {
    (0..length).map(|n| after(&n.to_string(), &[&((n + length - 1) % length).to_string()])).collect()
}

#[tokio::test]
async fn a_cycle_of_ten_thousand_becomes_a_chain() {
    let (desk, report) = Desk::with(&ring(10_000)).await;
    assert_says(&report, &["Added 10000 tasks", "(9994 more)", "Repairs: 1."]);
    let (_yard, agent) = desk.serve().await;
    assert_eq!(agent.ok("next_task", json!({})).await["task"]["id"], "0");
    assert_eq!(agent.ok("list_tasks", json!({"status": "blocked"})).await["total"], 9_999);
}

#[tokio::test]
#[ignore = "slow"]
async fn a_project_of_a_hundred_thousand_goes_in_and_comes_out() {
    let mut tasks = ring(100_000);
    tasks[0] = after("0", &[]);
    let (desk, _) = Desk::with(&tasks).await;
    assert!(desk.export("")["tasks"].as_array() == Some(&tasks));
}

#[tokio::test]
async fn a_file_past_the_projects_limit_is_refused_whole_even_in_a_dry_run() {
    let desk = Desk::new().await;
    desk.write("tasks.json", SAMPLE);
    for flags in ["", "--dry-run"] {
        let refusal = desk.refusal(&format!("tasks.json --set limits.project_tasks=2 {flags}"));
        assert_says(&refusal, &["3 tasks", "limits.project_tasks"]);
    }
}
