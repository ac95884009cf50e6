//! `examples/building_day.rs`

#[path = "../../examples/building_day.rs"]
#[allow(dead_code)]
mod building_day;

use clap::Parser;
use serde_json::json;

use crate::{fleet::helpers::*, support::Server};

async fn story(flags: &[&str]) -> anyhow::Result<String> {
    let mut told = Vec::new();
    building_day::run(building_day::Options::parse_from(["building_day"].iter().chain(flags)), &mut told).await?;
    Ok(String::from_utf8(told)?)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_example_needs_no_set_up() {
    let story = story(&[]).await.unwrap();
    for line in
        ["security: already reported", "Juniper claims: Main lobby (emergency", "Cafeteria (routine, attempt 2)"]
    {
        assert!(story.contains(line), "{story}");
    }
}

#[tokio::test]
async fn the_example_fills_an_empty_tenant_and_leaves_a_used_one_alone() {
    let server = Server::start().await;
    let demo = server.client("demo", "fleet:manage").await;
    let flags = ["--url", &format!("{}/mcp", server.url()), "--token", demo.token()];

    story(&flags).await.unwrap();
    let again = story(&flags).await.unwrap_err();

    assert!(again.to_string().contains("in use"), "{again}");
    let week = demo.ok("task_get_statistics", json!({"group_by": "day"})).await;
    assert_has(&week, json!({"total_groups": 8}));
    assert_eq!(week["totals"]["by_status"]["in_progress"], 3);
    for figure in ["/missed", "/retried", "/by_status/completed", "/by_status/pending"] {
        assert!(week["totals"].pointer(figure).unwrap().as_u64() > Some(0), "{figure} of {week}");
    }
}
