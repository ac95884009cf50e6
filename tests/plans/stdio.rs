//! Plans through `taskyard stdio`.

use std::process::Stdio;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{plans::steps::*, support::Server};

/// Sends all the calls of one tool to a new process without waiting for replies, and gives each reply's data.
async fn pipe(server: &Server, variables: &[(&str, &str)], tool: &str, calls: Vec<Value>) -> Vec<Value> {
    let mut input =
        format!("{}\n", json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": hello()}));
    input += &format!("{}\n", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    for (id, arguments) in calls.iter().enumerate() {
        let params = json!({"name": tool, "arguments": arguments});
        input += &format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
    }
    let mut command = Command::from(server.command());
    command.args(["stdio", "--tenant", "acme", "--project", "default"]).envs(variables.iter().copied());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();

    let output = String::from_utf8(child.wait_with_output().await.unwrap().stdout).unwrap();
    let replies = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    replies
        .filter(|reply| reply["id"].is_number())
        .map(|mut reply| reply["result"]["structuredContent"]["data"].take())
        .collect()
}

#[tokio::test]
async fn fifty_concurrent_appends_from_four_processes_keep_fifty() {
    let server = Server::start().await;
    let share = |first: usize| (first..50).step_by(4).map(|n| split("append", [task(&n.to_string(), &[])])).collect();

    let replies = join_all((0..4).map(|first| pipe(&server, &[], "split_tasks", share(first)))).await;

    let mut acknowledged: Vec<_> = replies.iter().flatten().flat_map(|data| each(data, "id")).collect();
    let mut kept = each(&server.client("acme", "admin").await.all().await, "id");
    kept.sort();
    acknowledged.sort();
    assert_eq!((kept.len(), kept), (50, acknowledged));
}

#[tokio::test]
async fn shrimps_variables_are_read_from_the_environment() {
    let server = Server::start().await;
    let variables = [("TEMPLATES_USE", "zh"), ("MCP_PROMPT_PLAN_TASK_APPEND", "Goal: {description}")];

    let replies = pipe(&server, &variables, "plan_task", vec![json!({"description": "Ship the shop"})]).await;

    assert_says(&replies[0], &["# 规划工作", "Goal: Ship the shop"]);
}
