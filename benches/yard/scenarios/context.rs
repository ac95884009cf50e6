//! The bytes that a host puts in a model's context, in each profile.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    Bench, feature,
    report::{Report, Target, Unit},
    stdio::Pipe,
    yard::binary,
};

/// What is counted, and the most that the lean profile may take.
const MEASURES: [(&str, f64); 3] =
    [("`tools/list`", 12e3), ("25 tasks, as `structuredContent`", 25e3), ("25 tasks, as text", 25e3)];

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (lean, default) = (bytes(bench, "lean")?, bytes(bench, "default")?);
    for ((what, most), (lean, default)) in MEASURES.into_iter().zip(lean.into_iter().zip(default)) {
        let work = format!("lean: {what}");
        report.under(&work, Unit::Bytes, lean as f64, most);
        report.ratio(&work, Unit::Bytes, lean as f64, ("default", default as f64), Target::None);
    }
    Ok(())
}

fn bytes(bench: &Bench, profile: &str) -> Result<[usize; 3]> {
    let data = bench.folder()?;
    let mut pipe = Pipe::mcp(bench, binary(data.path()).args(["stdio", "--project", "shop", "--profile", profile]))?;
    let (listing, tasks) = (pipe.rpc("tools/list", json!({}))?, feature::tasks());
    let mut results = vec![pipe.call("split_tasks", json!({"updateMode": "append", "tasks": tasks}), "T-25")?];
    for _ in &tasks {
        let taken = pipe.call("next_task", json!({}), "verify_task")?;
        let id = &taken["structuredContent"]["data"]["task"]["id"];
        let done =
            pipe.call("verify_task", json!({"taskId": id, "score": 90, "summary": feature::SUMMARY}), "ompleted")?;
        results.extend([taken, done]);
    }
    let text = |result: &Value| result["content"][0]["text"].as_str().map(str::len).context("No text");
    Ok([
        listing.to_string().len(),
        results.iter().map(|result| result["structuredContent"].to_string().len()).sum(),
        results.iter().map(text).sum::<Result<_>>()?,
    ])
}
