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
    let (idle_memory, idle_cpu) = at_rest(bench, &yard).await?;
    yard.endpoint
        .drive(64, Budget::count(size), async |connection, n| {
            let call = json!({"name": "task_wait", "arguments": {"task_id": tasks[n]}, "task": {}});
            let job = connection.rpc(client, "tools/call", call).await?.require(WORKING)?.text("taskId")?;
            jobs.borrow_mut().push((&tasks[n], json!({"taskId": job})));
            Ok(())
        })
        .await?;
    let (memory, cpu) = at_rest(bench, &yard).await?;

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
    report.note(format!("Idle, with the tasks that the jobs wait for: {memory}, and {cpu} of CPU a second."));
    Ok(())
}

/// Memory, and CPU a second, with no calls.
async fn at_rest(bench: &Bench, yard: &Yard) -> Result<(f64, f64)> {
    let memory = yard.settled_memory(bench).await?;
    let rest = async {
        tokio::time::sleep(Duration::from_millis(bench.scaled(4000, 500))).await;
        Ok(())
    };
    let ((), round) = timed(&yard.endpoint.meter, rest).await?;
    Ok((memory, round.cpu.div_duration_f64(round.elapsed)))
}
