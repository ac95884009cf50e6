//! How the cost of a call grows with a project, up to 100,000 tasks.

mod team;

use std::ops::Range;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Bench,
    compare::Load,
    http::Client,
    load::{Budget, Round, waves},
    report::{Report, count},
    yard::Yard,
};

/// In every task's description, and so in the instructions of a task that has been started.
pub const WORK: &str = "Write the module and its tests";
const SMALL: usize = 100;
const WAVE: usize = SMALL / 2;

/// Tasks for `split_tasks`, in pairs whose second depends on the first.
pub fn plan(numbers: Range<usize>) -> Value {
    let task = |n: usize| {
        json!({
            "name": format!("Module {n}"),
            "description": format!("{WORK}, as part {n} of the design describes them."),
            "implementationGuide": "Follow the modules beside it, and keep its public interface small.",
            "verificationCriteria": "The tests pass, and they cover each error.",
            "dependencies": Vec::from_iter((n % 2 == 1).then(|| format!("Module {}", n - 1))),
            "relatedFiles": [{"path": format!("src/module_{n}.rs"), "type": "CREATE", "description": "The module"}],
        })
    };
    numbers.map(task).collect()
}

/// Of the `tasks` in `data`, those that depend on none.
pub fn ready_ids(data: &Value) -> Vec<String> {
    let ready = data["tasks"].as_array().into_iter().flatten().filter(|task| task["dependencies"][0].is_null());
    ready.filter_map(|task| task["id"].as_str().map(String::from)).collect()
}

/// Fills the client's project, and gives the tasks that are ready.
pub async fn fill(yard: &Yard, client: &Client, size: usize) -> Result<Vec<String>> {
    let (mut connection, mut ready) = (yard.endpoint.connection().await?, Vec::new());
    for first in (0..size).step_by(1000) {
        let split = json!({"updateMode": "append", "tasks": plan(first..size.min(first + 1000))});
        ready.extend(ready_ids(&connection.call(client, "split_tasks", split).await?.data()?));
    }
    ensure!(ready.len() == size / 2, "The plan has {} ready tasks", ready.len());
    Ok(ready)
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    execute(bench, report).await?;
    team::run(bench, report).await
}

/// `execute_task` in a project of 100 tasks and in one of 100,000.
async fn execute(bench: &Bench, report: &mut Report) -> Result<()> {
    let (small, large, size) = (Yard::empty(bench).await?, Yard::empty(bench).await?, bench.size(100_000));
    let mut ready = fill(&large, &large.client, size).await?;
    // Ids are random, so this spreads a wave over the project.
    ready.sort();
    let (mut next, mut projects) = (ready.chunks_exact(WAVE).cycle(), 0);

    let loads = vec![
        Load::new(format!("`execute_task`, {} tasks", count(size)), async |budget| {
            waves(budget, async || wave(&large, &large.client, next.next().unwrap_or_default()).await).await
        }),
        // A new project each time, or its few tasks would gather long histories.
        Load::new(format!("`execute_task`, {SMALL} tasks"), async |budget| {
            waves(budget, async || {
                projects += 1;
                let client = small.client.in_project(&format!("project-{projects}"));
                wave(&small, &client, &fill(&small, &client, SMALL).await?).await
            })
            .await
        }),
    ];
    let figures = bench.compare(300, loads).await?;

    report.growth(&figures[0], &figures[1], 2.0);
    report.loads(&figures);
    Ok(())
}

/// Starts the tasks, which is what is measured, and releases them again.
async fn wave(yard: &Yard, client: &Client, ids: &[String]) -> Result<Round> {
    let all = Budget::count(ids.len());
    let round = yard.endpoint.drive(1, all, async |connection, n| {
        connection.call(client, "execute_task", json!({"taskId": ids[n]})).await?.require(WORK).map(drop)
    });
    let round = round.await?;
    yard.endpoint
        .drive(8, all, async |connection, n| {
            connection.call(client, "update_task", json!({"taskId": ids[n], "release": true})).await.map(drop)
        })
        .await?;
    Ok(round)
}
