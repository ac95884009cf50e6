//! Every tool and route on tenants of awkward shapes, at one size and at ten times that.

#[path = "../../../tests/tools/drawn.rs"]
mod drawn;
#[path = "../../../tests/tools/shapes/mod.rs"]
mod search;

use anyhow::{Context, Result};

use self::search::{Findings, GROWTH, MEMORY_FACTOR, Measured, search};
use crate::{
    Bench,
    report::{Report, Unit, count, verdict},
};

/// The longest that a call may keep the writer, in seconds.
const WRITER: f64 = 1.0;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (size, mut rows) = (bench.scaled(50, 12), Vec::new());
    for seed in 0..bench.scaled(10, 1) {
        let Findings { shape, memory, calls } = Box::pin(search(seed, size, bench.scaled(usize::MAX, 1))).await?;
        let worst = |by: fn(&Measured) -> f64| calls.iter().max_by(|a, b| by(a).total_cmp(&by(b))).context("No calls");
        let (steepest, longest) = (worst(Measured::growth)?, worst(|call| call.large.writer_seconds)?);
        let most = worst(|call| call.large.writer_steps)?;
        for call in calls.iter().filter(|call| call.growth() > GROWTH) {
            eprintln!("shapes: {shape}: {} {} grows {:.0} times", call.operation, call.arguments, call.growth());
        }
        let is_counted = memory.iter().all(|factor| (1.0 / MEMORY_FACTOR..=MEMORY_FACTOR).contains(factor));
        rows.push([
            shape.to_string(),
            format!("{} of {}", calls.iter().filter(|call| call.succeeded).count(), calls.len()),
            format!("{:.2}, {:.2}", memory[0], memory[1]),
            format!("{}, `{}`", count(most.large.writer_steps as usize), most.operation),
            format!("{}, `{}`", Unit::Seconds.show(longest.large.writer_seconds), longest.operation),
            format!("{:.1}, `{}`", steepest.growth(), steepest.operation),
            verdict(is_counted && steepest.growth() <= GROWTH && longest.large.writer_seconds <= WRITER),
        ]);
    }
    let memory = "counted over real memory: fleet, plan";
    let head =
        ["shape", "calls accepted", memory, "most steps on the writer", "longest on it", "most growth", "result"];
    report.table(head, &rows);
    Ok(())
}
