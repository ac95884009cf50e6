//! A robot waits on one replica, and its task is created on another.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::{
    Bench,
    compare::percentile,
    postgres::{Scratch, server_url, with_scratch},
    report::{Report, Unit},
    yard::Yard,
};

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let Some(url) = report.or_skip("all work on PostgreSQL", server_url()) else { return Ok(()) };
    with_scratch(&url, async |scratch| measure(bench, report, scratch).await).await
}

async fn measure(bench: &Bench, report: &mut Report, scratch: &Scratch) -> Result<()> {
    let replica = async || Yard::owning(bench, bench.folder()?, &[("TASKYARD_DATABASE_URL", &scratch.url)]).await;
    let (one, other) = (replica().await?, replica().await?);
    let (mut manager, mut robot) = (one.endpoint.connection().await?, other.endpoint.connection().await?);
    let mut delays = Vec::new();
    for n in 0..bench.scaled(200, 10) {
        let claim = async {
            let arguments = format!(r#"{{"robot_id":"robot-{n}","wait_seconds":20}}"#);
            robot.call(&other.client, "task_claim_next", arguments).await?.require(r#""status":"assigned""#)?;
            anyhow::Ok(Instant::now())
        };
        let create = async {
            // Long enough for the robot to be waiting, and out of step with any poll.
            tokio::time::sleep(Duration::from_millis(20 + n as u64 * 7 % 40)).await;
            let sent = Instant::now();
            manager.create(&one.client, n).await.map(|_| sent)
        };
        let (answered, sent) = tokio::try_join!(claim, create)?;
        delays.push((answered - sent).as_secs_f64());
    }
    let delay = |share| percentile(delays.iter().copied(), share);
    report.under("a wait woken by a write on another replica: p50", Unit::Seconds, delay(0.5), 0.010);
    report.note(format!("The 99th percentile is {}.", Unit::Seconds.show(delay(0.99))));
    Ok(())
}
