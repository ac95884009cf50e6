//! Seeded arbitrary arguments, for every tool.

use std::{collections::BTreeSet, sync::Arc};

use proptest::{collection::vec, option, prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::support::{
    Client, TestDatabase, TestYard, postgres_url,
    sample::{Sample, populate, survey},
};

const CALLS_PER_TOOL: usize = 60;

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().unwrap().clone()).boxed()
}

fn odd_text() -> BoxedStrategy<Value> {
    let chosen = json!([
        "",
        " ",
        "\0",
        "a\0b",
        "\u{1}\u{2}",
        "%",
        "_",
        "'",
        "\"",
        "\\",
        "$1",
        "{{ x }}",
        "{% if",
        "[",
        "{}",
        "[[]]",
        "../..",
        "C:\\a\\..\\..",
        "楼",
        "İß",
        "e\u{301}",
        "\u{feff}",
        "\u{10FFFF}",
        "-1",
        "1e999",
        "null",
        "24:00",
        "0000-01-01",
        "9999-12-31",
        "9999-12-31T23:59:59-23:59",
        "-9999-01-01",
        "é".repeat(128),
        "x".repeat(300)
    ]);
    prop_oneof![3 => one_of(chosen), 1 => ".{0,40}".prop_map(Value::from)].boxed()
}

fn junk() -> BoxedStrategy<Value> {
    let numbers = json!([null, true, 0, -1, 0.5, -0.0, 1e300, -1e300, u32::MAX, i64::MAX, i64::MIN, u64::MAX]);
    let nested = |inner: BoxedStrategy<Value>| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), inner.prop_map(|value| json!({"start": value}))]
    };
    prop_oneof![one_of(numbers), odd_text()].prop_recursive(3, 8, 3, nested).boxed()
}

/// Text that gets past the parsers and into the rules. `$x` stands for an id in the sample tenant.
fn likely_text(name: &str) -> BoxedStrategy<Value> {
    one_of(match name {
        "task_id" | "retry_of" => json!(["$pending", "$claimed", "$completed"]),
        "rrule" => json!(["FREQ=DAILY;COUNT=9999", "FREQ=YEARLY;BYDAY=-53MO", "FREQ=WEEKLY;UNTIL=99991231"]),
        "schedule_id" | "after" => json!(["$schedule"]),
        "taskId" | "taskIds" | "discoveredFrom" => json!(["$plan", "$archived"]),
        "dependencies" | "name" | "query" => json!(["Lexer", "Parser", "Printer", "$plan"]),
        "alert_id" => json!(["$alert"]),
        "removalId" => json!(["$removal"]),
        "zone_id" | "zone_ids" => json!(["lobby", "dock", "café\0/2"]),
        "robot_id" => json!(["r1", "r2", "r\0"]),
        "timezone" => json!(["Pacific/Apia", "America/Sao_Paulo", "UTC"]),
        "start" | "end" => json!(["00:00", "02:30", "23:59", "24:00"]),
        "tasksRaw" => json!([""]),
        _ if name.contains("date") => json!(["2026-03-02", "2026-03-08", "2011-12-30", "2028-02-29"]),
        _ if name.ends_with("_start") || name.ends_with("_end") || name == "until" => {
            json!(["2026-03-02T09:00:00Z", "2026-03-02 20:00", "1970-01-01T00:00:00Z"])
        }
        _ => json!(["A sentence with a NUL \0, long enough for the plan tools. ".repeat(2)]),
    })
}

fn value_for(name: &str, schema: &Value) -> BoxedStrategy<Value> {
    let bound = |keyword: &str, otherwise: Value| schema.get(keyword).cloned().unwrap_or(otherwise);
    let plausible = match schema["type"].as_str().unwrap() {
        _ if schema["enum"].is_array() => one_of(schema["enum"].clone()),
        "boolean" => any::<bool>().prop_map(Value::from).boxed(),
        "integer" | "number" => one_of(json!([bound("minimum", json!(0)), 1, 2, bound("maximum", json!(u64::MAX))])),
        "string" => prop_oneof![5 => likely_text(name), 1 => odd_text()].boxed(),
        "array" => vec(value_for(name, &schema["items"]), 0..3).prop_map(Value::from).boxed(),
        _ => object_for(schema),
    };
    prop_oneof![12 => plausible, 1 => junk()].boxed()
}

fn object_for(schema: &Value) -> BoxedStrategy<Value> {
    let required = |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let field = |(name, property): (&String, &Value)| {
        let chance = match name.as_str() {
            "tenant_id" | "idempotency_key" => 0.05,
            name if required(name) || matches!(name, "tasks" | "frequency") => 0.98,
            _ => 0.25,
        };
        (Just(name.clone()), option::weighted(chance, value_for(name, property)))
    };
    let fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(field).collect();
    fields.prop_map(|fields| fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()).boxed()
}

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
        let (strategy, mut seen) = (object_for(&tool["inputSchema"]), BTreeSet::new());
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
