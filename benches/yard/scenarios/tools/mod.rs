//! Every tool's 99th percentile, its growth in a store of ten times the size, and generating a day from 100 schedules.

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
    report::{Report, count},
    seed::Tasks,
    yard::Yard,
};

const MOST_GROWTH: f64 = 1.5;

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

/// A server with so many finished tasks, a tenth as many pending ones, and a plan of that tenth.
struct Site {
    yard: Yard,
    recorder: Recorder,
    size: usize,
}

impl Site {
    async fn new(bench: &Bench, size: usize) -> Result<Self> {
        let store = bench.store(Tasks::Finished, bench.size(size)).await?;
        let yard = Yard::owning(bench, store.copy(bench)?, &[]).await?;
        yard.enqueue(size / 10).await?;
        super::plans::fill(&yard, &yard.client, bench.scaled(size / 10, 100)).await?;
        let (connection, meter) = (yard.endpoint.connection().await?, yard.endpoint.meter.clone());
        let mut recorder = Recorder { connection, meter, calls: BTreeMap::new() };
        fleet::prepare(&mut recorder, &yard.client).await?;
        Ok(Self { yard, recorder, size })
    }

    fn every_tool(&mut self) -> Load<'_> {
        let (Self { yard, recorder, size }, mut turn, mut warm) = (self, 0, false);
        Load::new(format!("every tool, {}", count(*size)), async move |budget| {
            let round = waves(budget, async || {
                turn += 1;
                let both = async {
                    fleet::turn(recorder, &yard.client, turn).await?;
                    plans::turn(recorder, &yard.client, turn).await
                };
                Ok(timed(&yard.endpoint.meter, both).await?.1)
            });
            let round = round.await?;
            if !std::mem::replace(&mut warm, true) {
                recorder.calls.clear();
            }
            Ok(round)
        })
    }

    /// By the tool's name.
    fn figures(&mut self) -> Vec<Figures> {
        let (calls, size) = (std::mem::take(&mut self.recorder.calls), count(self.size));
        calls.into_iter().map(|(tool, all)| Figures::of(&format!("`{tool}`, {size}"), &[all])).collect()
    }
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (mut small, mut large) = (Site::new(bench, 10_000).await?, Site::new(bench, 100_000).await?);
    bench.compare(1500, vec![small.every_tool(), large.every_tool()]).await?;

    let Site { yard, recorder, .. } = &mut large;
    let listed = recorder.connection.rpc(&yard.client, "tools/list", "{}").await?.result()?;
    for name in listed["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str()) {
        ensure!(recorder.calls.contains_key(name), "Nothing calls {name}. Add it to benches/yard/scenarios/tools.");
    }
    let mut pairs = Vec::from_iter(large.figures().into_iter().zip(small.figures()));
    let growth = |(large, small): &(Figures, Figures)| (large.cpu / small.cpu).max(large.p50 / small.p50);
    pairs.sort_by(|a, b| growth(b).total_cmp(&growth(a)));
    // Those that grow too much, and of the rest the one that grows most.
    for (large, small) in pairs.iter().take(pairs.partition_point(|pair| growth(pair) > MOST_GROWTH) + 1) {
        report.growth(large, small, MOST_GROWTH);
    }
    let mut figures = Vec::from_iter(pairs.into_iter().map(|(large, _)| large));
    figures.sort_by(|a, b| b.p99.total_cmp(&a.p99));
    // The slowest stands for all, and any other that is too slow is named too.
    for tool in figures.iter().enumerate().filter(|(place, tool)| *place == 0 || tool.p99 >= 0.01) {
        report.p99_under(tool.1, 0.01);
    }

    let generating = bench.compare(150, vec![fleet::generating(&mut large.recorder, &large.yard).await?]).await?;
    report.p99_under(&generating[0], 0.05);
    report.loads(&generating);
    report.loads(&figures);
    Ok(())
}
