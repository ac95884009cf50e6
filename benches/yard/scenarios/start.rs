//! From starting the process to its first answer, on an empty store and on 1,000,000 finished tasks.

use std::{path::Path, time::Instant};

use anyhow::Result;

use crate::{
    Bench,
    compare::Load,
    http::Client,
    load::{Round, waves},
    process::Process,
    report::{P50, Report, Target},
    seed::Tasks,
    yard::{TENANT, serve, token},
};

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (full, empty) = (bench.store(Tasks::Finished, bench.size(1_000_000)).await?, bench.folder()?);
    let client = &Client::stateless(&token(TENANT)?);
    // The warm-up creates the empty store, so that neither figure has migrations in it.
    let loads = [(&*full.name, &*full.folder), ("empty store", empty.path())].map(|(name, data)| {
        Load::new(format!("start, {name}"), async move |budget| {
            waves(budget, async || first_answer(bench, data, client).await).await
        })
    });
    let figures = bench.compare(150, loads.into()).await?;

    report.against(P50, &figures[0], &figures[1], Target::AtMost(2.0));
    report.loads(&figures);
    Ok(())
}

async fn first_answer(bench: &Bench, data: &Path, client: &Client) -> Result<Round> {
    let began = Instant::now();
    let mut process = Process::start(bench, &mut serve(data, &[]))?;
    let endpoint = process.listening()?;
    endpoint.connection().await?.call(client, "task_get_pending_tasks", "{}").await?;
    let (elapsed, meter) = (began.elapsed(), endpoint.meter);
    Ok(Round { latencies: vec![elapsed], elapsed, cpu: meter.since(&Default::default()), pid: meter.pid })
}
