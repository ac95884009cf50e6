//! Resident memory: idle, for each pending task, and with finished tasks.

use anyhow::Result;

use crate::{
    Bench,
    report::{Report, Target, Unit, count},
    seed::Tasks,
    yard::Yard,
};

/// What passes for no growth.
pub const FLAT: Target = Target::AtMost(1.1);

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let size = bench.size(1_000_000);
    let yard = Yard::empty(bench).await?;
    let idle = yard.settled_memory(bench).await?;
    report.under("idle, after a first call", Unit::Bytes, idle, 20e6);

    let created = yard.enqueue(size / 10).await?.len();
    let each = (yard.settled_memory(bench).await? - idle) / created as f64;
    report.under(&format!("each of {} pending, created by calls", count(created)), Unit::Bytes, each, 1e3);
    drop(yard);

    let (name, memory) = loaded(bench, Tasks::Pending, size).await?;
    report.under(&format!("each of {name}, after a restart"), Unit::Bytes, (memory - idle) / size as f64, 1e3);

    let (few, baseline) = loaded(bench, Tasks::Finished, size / 100).await?;
    let (many, memory) = loaded(bench, Tasks::Finished, size).await?;
    report.ratio(&format!("{many}, after a restart"), Unit::Bytes, memory, (&few, baseline), FLAT);
    Ok(())
}

async fn loaded(bench: &Bench, tasks: Tasks, size: usize) -> Result<(String, f64)> {
    let store = bench.store(tasks, size).await?;
    let memory = Yard::start(bench, &store.folder, &[]).await?.settled_memory(bench).await?;
    Ok((store.name, memory))
}
