//! What 10,000 waiting jobs cost.

use std::{cell::RefCell, time::Duration};

use anyhow::Result;
use serde_json::json;

use crate::{
    Bench,
    http::SUCCESS,
    load::{Budget, timed},
    report::{Report, Unit, count},
    yard::Yard,
};

const WORKING: &str = r#""status":"working""#;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (yard, size) = (Yard::empty(bench).await?, bench.size(10_000));
    let (client, tasks, jobs) = (&yard.client, yard.enqueue(size).await?, RefCell::new(Vec::new()));
    let (idle_memory, idle) = (yard.settled_memory(bench).await?, Yard::empty(bench).await?);
    yard.endpoint
        .drive(64, Budget::count(size), async |connection, n| {
            let call = json!({"name": "task_wait", "arguments": {"task_id": tasks[n]}, "task": {}});
            let job = connection.rpc(client, "tools/call", call).await?.require(WORKING)?.text("taskId")?;
            jobs.borrow_mut().push((&tasks[n], json!({"taskId": job})));
            Ok(())
        })
        .await?;
    let memory = yard.settled_memory(bench).await?;
    let (cpu, idle_cpu) = tokio::try_join!(cpu_at_rest(bench, &yard), cpu_at_rest(bench, &idle))?;

    // They were all waiting, and each still wakes.
    let jobs = jobs.take();
    yard.endpoint
        .drive(64, Budget::count(size), async |connection, n| {
            let (task, job) = &jobs[n];
            connection.rpc(client, "tasks/get", job).await?.require(WORKING)?;
            connection.set_status(client, task, "cancelled", "").await?;
            connection.rpc(client, "tasks/result", job).await?.require(SUCCESS)?.require(r#""finished":true"#).map(drop)
        })
        .await?;

    let work = format!("{} waiting jobs", count(size));
    report.under(&format!("{work}: memory above idle"), Unit::Bytes, memory - idle_memory, 50e6);
    report.under(&format!("{work}: CPU a second above idle"), Unit::Seconds, cpu - idle_cpu, 1e-3);
    let (memory, cpu) = (Unit::Bytes.show(idle_memory), Unit::Seconds.show(idle_cpu));
    report.note(format!("Before the jobs, with their tasks stored: {memory}. An empty server: {cpu} of CPU a second."));
    Ok(())
}

/// CPU a second, with no calls.
async fn cpu_at_rest(bench: &Bench, yard: &Yard) -> Result<f64> {
    let rest = async {
        tokio::time::sleep(Duration::from_millis(bench.scaled(4000, 500))).await;
        Ok(())
    };
    let ((), round) = timed(&yard.endpoint.meter, rest).await?;
    Ok(round.cpu.div_duration_f64(round.elapsed))
}
