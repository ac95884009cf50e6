//! `execute_task` over stdio in a plan of 1,000 tasks, against Shrimp.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::plans::{WORK, plan, ready_ids};
use crate::{
    Bench,
    baselines::node,
    compare::Load,
    load::drive,
    report::{RATE, Report, Target},
    stdio::Pipe,
    yard::binary,
};

const SHRIMP: &str = "mcp-shrimp-task-manager";
const TASKS: usize = 1000;
/// Each call starts a task that was pending, and half of the plan is ready.
const CALLS_A_ROUND: usize = 50;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (our_data, their_data) = (bench.folder()?, bench.folder()?);
    let ours = Pipe::mcp(bench, binary(our_data.path()).args(["stdio", "--project", "bench"]))?;
    let mut loads =
        vec![executing("`execute_task` over stdio", ours, |reply| Ok(reply["structuredContent"]["data"].take()))];
    if let Some(mut command) = report.or_skip("Shrimp", node(SHRIMP, &format!("node_modules/{SHRIMP}/dist/index.js"))) {
        command.env("DATA_DIR", their_data.path()).env("ENABLE_GUI", "false").env("TEMPLATES_USE", "en");
        loads.push(executing("Shrimp", Pipe::mcp(bench, &mut command)?, |_| {
            Ok(serde_json::from_slice(&fs::read(their_data.path().join("tasks.json"))?)?)
        }));
    }
    let figures = bench.compare(1000, loads).await?;

    if let Some(shrimp) = figures.get(1) {
        report.against(RATE, &figures[0], shrimp, Target::AtLeast(80.0));
    }
    report.loads(&figures);
    Ok(())
}

/// `stored` gives the plan's tasks, from the reply to `split_tasks` or from elsewhere.
fn executing<'a>(name: &str, pipe: Pipe, stored: impl Fn(&mut Value) -> Result<Value> + 'a) -> Load<'a> {
    let (meter, mut pipes, mut ready) = (pipe.process.meter(), [pipe], Vec::new());
    Load::new(name, async move |budget| {
        if ready.len() < CALLS_A_ROUND {
            let split = json!({"updateMode": "clearAllTasks", "tasksRaw": plan(0..TASKS).to_string()});
            ready = ready_ids(&stored(&mut pipes[0].call("split_tasks", split, "")?)?);
            ensure!(ready.len() == TASKS / 2, "The plan has {} ready tasks", ready.len());
        }
        let round = drive(&meter, &mut pipes, budget.at_most(CALLS_A_ROUND), async |pipe, n| {
            pipe.call("execute_task", json!({"taskId": ready[n]}), WORK).map(drop)
        });
        let round = round.await?;
        ready.drain(..round.latencies.len());
        Ok(round)
    })
}
