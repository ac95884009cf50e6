//! Seeded arbitrary arguments, for every tool.

use std::{collections::BTreeSet, sync::Arc};

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use super::drawn::object_for;
use crate::support::{
    Client, TestDatabase, TestYard, postgres_url,
    sample::{Sample, populate, survey},
};

const CALLS_PER_TOOL: usize = 60;

struct Subject {
    yard: TestYard,
    client: Client,
    sample: Sample,
    alert: String,
}

impl Subject {
    async fn on(database: TestDatabase) -> Self {
        let yard = TestYard::builder().database(Arc::new(database)).start().await;
        let client = yard.client("acme", "admin").await;
        let sample = populate(&client).await;
        client.ok("update_task", json!({"taskId": "Printer", "blockedReason": "No paper."})).await;
        let alert = client.ok("list_alerts", json!({})).await["alerts"][0]["alert_id"].as_str().unwrap().to_owned();
        Self { sample, yard, client, alert }
    }

    /// The error code, or `OK`.
    async fn call(&self, tool: &Value, arguments: &Value) -> String {
        let Sample { schedule, pending, claimed, completed, plan_task, archived, removal } = &self.sample;
        let ids = [("$schedule", schedule), ("$pending", pending), ("$claimed", claimed), ("$completed", completed)];
        let ids = ids.into_iter().chain([("$plan", plan_task), ("$archived", archived), ("$removal", removal)]);
        let ids = ids.chain([("$alert", &self.alert)]);
        let filled = ids.fold(arguments.to_string(), |text, (slot, id)| text.replace(slot, id));
        let (name, mut arguments) = (tool["name"].as_str().unwrap(), serde_json::from_str::<Value>(&filled).unwrap());
        let can_be_job = tool["execution"]["taskSupport"] != "forbidden";
        if !can_be_job && !arguments["wait_seconds"].is_null() {
            arguments["wait_seconds"] = 0.into();
        }
        let waits = can_be_job && ["timeout_seconds", "wait_seconds"].iter().any(|wait| !arguments[wait].is_null());
        if !(waits || name == "task_wait" || name == "request_approval") {
            return self.client.outcome(name, arguments).await.map_or_else(|failure| failure.code, |_| "OK".into());
        }
        // As a job, since nothing here would end a plain wait.
        let created = self.client.rpc("tools/call", json!({"name": name, "arguments": arguments, "task": {}})).await;
        let job =
            json!({"taskId": created["result"]["task"]["taskId"].as_str().unwrap_or_else(|| panic!("{created}"))});
        if self.client.rpc("tasks/cancel", job.clone()).await["result"].is_object() {
            return "OK".into();
        }
        let result = self.client.rpc("tasks/result", job).await;
        assert!(result["result"].is_object(), "{result}");
        result["result"]["structuredContent"]["error_code"].as_str().unwrap_or("OK").into()
    }
}

/// When the suite runs on PostgreSQL, SQLite gets the same calls and must answer alike.
#[tokio::test]
async fn no_arguments_give_an_internal_error_and_both_databases_agree() {
    let mut runner = TestRunner::deterministic();
    let tools = TestYard::new().await.client("acme", "admin").await.tools().await;

    for tool in &tools {
        let mut subjects = vec![Subject::on(TestDatabase::new().await).await];
        if postgres_url().is_some() {
            subjects.push(Subject::on(TestDatabase::sqlite()).await);
        }
        let (strategy, mut seen) = (object_for(&tool["inputSchema"], true), BTreeSet::new());
        for _ in 0..CALLS_PER_TOOL {
            let arguments = strategy.new_tree(&mut runner).unwrap().current();
            let mut codes = BTreeSet::new();
            for subject in &subjects {
                codes.insert(subject.call(tool, &arguments).await);
            }
            let faulty = codes.contains("INTERNAL_ERROR") || codes.contains("UNAVAILABLE");
            assert!(codes.len() == 1 && !faulty, "{} {arguments} gave {codes:?}", tool["name"]);
            seen.extend(codes);
        }
        assert!(seen.iter().any(|code| code != "INVALID_PARAM"), "no call of {} reached its rules", tool["name"]);

        // Whatever was stored can be loaded again, and the timers can run on it.
        let Subject { yard, client, .. } = &subjects[0];
        let before = survey(client).await;
        yard.restart().await;
        assert_eq!(survey(client).await, before, "after {}", tool["name"]);
    }
}
