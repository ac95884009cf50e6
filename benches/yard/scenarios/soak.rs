//! Memory over ten minutes in which tasks are created, claimed and finished at a steady pace.

use std::time::Duration;

use anyhow::Result;

use super::memory::FLAT;
use crate::{
    Bench,
    compare::{Figures, percentile},
    load::Budget,
    report::{Report, Unit, count},
    yard::Yard,
};

const WORKERS: usize = 16;
const PAUSE: Duration = Duration::from_millis(15);
const SAMPLES_A_MINUTE: usize = 6;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let yard = Yard::empty(bench).await?;
    eprintln!("soak: the server's pid is {}", yard.endpoint.meter.pid);
    let minute = Duration::from_millis(bench.scaled(60_000, 600));
    let budget = Budget::time(minute / SAMPLES_A_MINUTE as u32).paced(PAUSE);
    let (mut rounds, mut minutes) = (Vec::new(), Vec::new());
    for _ in 0..10 {
        let mut samples = Vec::new();
        for _ in 0..SAMPLES_A_MINUTE {
            let round = yard.endpoint.drive(WORKERS, budget, async |robot, n| robot.life_cycle(&yard.client, n).await);
            rounds.push(round.await?);
            samples.push(yard.endpoint.meter.memory()?);
        }
        minutes.push(percentile(samples, 0.5));
    }

    // The first minutes fill SQLite's page cache.
    report.ratio("memory in the tenth minute", Unit::Bytes, minutes[9], ("the third", minutes[2]), FLAT);
    report.loads(&[Figures::of("create, claim, start, complete, paced", &rounds)]);
    let finished = count(rounds.iter().map(|round| round.latencies.len()).sum());
    let minutes: Vec<_> = minutes.into_iter().map(|memory| Unit::Bytes.show(memory)).collect();
    report.note(format!("{finished} tasks finished. Memory by minute: {}.", minutes.join(", ")));
    Ok(())
}
