//! Every tool's 99th percentile with 100,000 tasks stored, and generating a day from 100 schedules.

mod fleet;
mod plans;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Bench,
    compare::{Figures, Load},
    http::{Client, Connection},
    load::{Round, timed, waves},
    meter::Meter,
    report::Report,
    seed::Tasks,
    yard::Yard,
};

/// Calls tools one after another, and keeps each one's times.
struct Recorder {
    connection: Connection,
    meter: Meter,
    calls: BTreeMap<&'static str, Round>,
}

impl Recorder {
    /// Gives the reply's `data`.
    async fn call(&mut self, client: &Client, tool: &'static str, arguments: Value) -> Result<Value> {
        let (reply, round) = timed(&self.meter, self.connection.call(client, tool, arguments)).await?;
        *self.calls.entry(tool).or_default() += round;
        reply.data()
    }

    /// Starts a job that must go on to wait, and cancels it.
    async fn start_job(&mut self, client: &Client, tool: &'static str, arguments: Value) -> Result<()> {
        let call = json!({"name": tool, "arguments": arguments, "task": {}});
        let (reply, round) = timed(&self.meter, self.connection.rpc(client, "tools/call", call)).await?;
        *self.calls.entry(tool).or_default() += round;
        let job = json!({"taskId": reply.text("taskId")?});
        self.connection.rpc(client, "tasks/cancel", job).await?.require(r#""status":"cancelled""#).map(drop)
    }
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let store = bench.store(Tasks::Finished, bench.size(100_000)).await?;
    let yard = Yard::owning(bench, store.copy(bench)?, &[]).await?;
    yard.enqueue(1000).await?;
    super::plans::fill(&yard, &yard.client, bench.scaled(1000, 100)).await?;
    let (connection, meter) = (yard.endpoint.connection().await?, yard.endpoint.meter.clone());
    let mut recorder = Recorder { connection, meter: meter.clone(), calls: BTreeMap::new() };
    fleet::prepare(&mut recorder, &yard.client).await?;

    let (mut turn, mut warm) = (0, false);
    let every_tool = Load::new("every tool", async |budget| {
        let round = waves(budget, async || {
            turn += 1;
            let both = async {
                fleet::turn(&mut recorder, &yard.client, turn).await?;
                plans::turn(&mut recorder, &yard.client, turn).await
            };
            Ok(timed(&meter, both).await?.1)
        });
        let round = round.await?;
        if !std::mem::replace(&mut warm, true) {
            recorder.calls.clear();
        }
        Ok(round)
    });
    bench.compare(1500, vec![every_tool]).await?;

    let listed = recorder.connection.rpc(&yard.client, "tools/list", "{}").await?.result()?;
    for name in listed["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str()) {
        ensure!(recorder.calls.contains_key(name), "Nothing calls {name}. Add it to benches/yard/scenarios/tools.");
    }
    let calls = std::mem::take(&mut recorder.calls);
    let mut figures = Vec::from_iter(calls.into_iter().map(|(tool, all)| Figures::of(&format!("`{tool}`"), &[all])));
    figures.sort_by(|a, b| b.p99.total_cmp(&a.p99));
    // The slowest stands for all, and any other that is too slow is named too.
    for tool in figures.iter().enumerate().filter(|(place, tool)| *place == 0 || tool.p99 >= 0.01) {
        report.p99_under(tool.1, 0.01);
    }

    let generating = bench.compare(150, vec![fleet::generating(&mut recorder, &yard).await?]).await?;
    report.p99_under(&generating[0], 0.05);
    report.loads(&generating);
    report.loads(&figures);
    Ok(())
}
