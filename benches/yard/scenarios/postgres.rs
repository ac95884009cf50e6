//! A task's whole life on PostgreSQL, against pg-boss on the same database.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::create::creating;
use crate::{
    Bench,
    baselines::{Sample, node, postgres_commit},
    compare::Load,
    load::Round,
    postgres::{Scratch, server_url, with_scratch},
    report::{CPU, P50, RATE, Report, Target},
    stdio::Pipe,
    yard::Yard,
};

const WORKERS: usize = 64;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let Some(url) = report.or_skip("all work on PostgreSQL", server_url()) else { return Ok(()) };
    with_scratch(&url, async |scratch| measure(bench, report, scratch).await).await
}

async fn measure(bench: &Bench, report: &mut Report, scratch: &Scratch) -> Result<()> {
    let mut yard = Yard::owning(bench, bench.folder()?, &[("TASKYARD_DATABASE_URL", &scratch.url)]).await?;
    yard.endpoint.meter = yard.endpoint.meter.clone().with_postgres(scratch.postmaster);
    let (sample, fleet) = (Sample::of(&yard).await?, yard.tenant("fleet").await?);

    let mut loads = vec![
        Load::new("create, claim, start, complete", async |budget| {
            yard.endpoint.drive(WORKERS, budget, async |connection, n| connection.life_cycle(&fleet, n).await).await
        }),
        creating("1 connection", &yard.endpoint, vec![yard.client.clone()], 1),
        postgres_commit(scratch, &sample).await?,
    ];
    if let Some(mut command) = report.or_skip("pg-boss", node("pg-boss", "baselines/pg-boss.mjs")) {
        loads.push(pg_boss(Pipe::start(bench, command.env("DATABASE_URL", &scratch.url))?, scratch));
    }
    let figures = bench.compare(750, loads).await?;

    if let Some(boss) = figures.get(3) {
        report.against(RATE, &figures[0], boss, Target::AtLeast(4.0));
        report.against(CPU, &figures[0], boss, Target::None);
    }
    report.against(P50, &figures[1], &figures[2], Target::None);
    report.loads(&figures);
    if scratch.postmaster.is_none() {
        report.note("PostgreSQL's processes are not on this machine, so their CPU is left out.".into());
    }
    Ok(())
}

/// In seconds.
#[derive(Deserialize)]
struct Timings {
    elapsed: f64,
    latencies: Vec<f64>,
}

/// pg-boss is a library, so its script runs the workers and times them.
fn pg_boss(mut pipe: Pipe, scratch: &Scratch) -> Load<'static> {
    let meter = pipe.process.meter().with_postgres(scratch.postmaster);
    Load::new("pg-boss send, fetch, complete", async move |budget| {
        let before = meter.read();
        pipe.send(&json!({"workers": WORKERS, "seconds": budget.time.as_secs_f64()}))?;
        let Timings { elapsed, latencies } = serde_json::from_value(pipe.receive()?)?;
        let latencies = latencies.into_iter().map(Duration::from_secs_f64).collect();
        Ok(Round { latencies, elapsed: Duration::from_secs_f64(elapsed), cpu: meter.since(&before), pid: meter.pid })
    })
    .slow_to_warm()
}
