//! A quiet tenant's 99th percentile while another sends all that it can.

use std::{cell::Cell, thread, time::Duration};

use anyhow::{Result, anyhow};

use crate::{
    Bench,
    compare::Load,
    http::{Client, Endpoint, SUCCESS},
    load::{Budget, Round, runtime},
    report::{P99, Report, Target, count},
    yard::Yard,
};

const CONNECTIONS: usize = 64;
/// How long the flood runs before the quiet tenant starts, and after it ends.
const LEAD: Duration = Duration::from_millis(400);
const TAIL: Duration = Duration::from_millis(50);
/// Calls a second. Two cores cannot serve much more than the default limit, so a flood hardly meets that one.
const LOW_LIMIT: u32 = 1000;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    under_limit(bench, report, taskyard::settings::with(&[])?.rate_limit.unwrap_or(0)).await?;
    under_limit(bench, report, LOW_LIMIT).await
}

async fn under_limit(bench: &Bench, report: &mut Report, limit: u32) -> Result<()> {
    let yard = &Yard::owning(bench, bench.folder()?, &[("TASKYARD_RATE_LIMIT", &limit.to_string())]).await?;
    let limit = count(limit as usize);
    let (loud, tally) = (&yard.tenant("loud").await?, &Cell::new(Tally::default()));
    let id = &yard.endpoint.connection().await?.create(&yard.client, 0).await?;

    let mut loads = Vec::new();
    for (tool, reads) in [("task_get_task", true), ("task_create_task", false)] {
        let quiet = async move |budget: Budget| -> Result<Round> {
            yard.endpoint
                .drive(1, budget.paced(Duration::from_millis(1)), async |connection, _| match reads {
                    true => connection.get(&yard.client, id).await,
                    false => connection.create(&yard.client, 0).await.map(drop),
                })
                .await
        };
        loads.push(Load::new(format!("`{tool}` in a flood, limit {limit}"), async move |budget| {
            // A thread of its own, or the quiet tenant's replies would queue in the load generator.
            let (endpoint, loud) = (yard.endpoint.clone(), loud.clone());
            let flooding =
                thread::spawn(move || runtime()?.block_on(flood(&endpoint, &loud, LEAD + budget.time + TAIL)));
            tokio::time::sleep(LEAD).await;
            let round = quiet(budget).await;
            let (Tally { sent, served, seconds }, so_far) =
                (flooding.join().map_err(|_| anyhow!("The flood panicked"))??, tally.get());
            tally.set(Tally {
                sent: so_far.sent + sent,
                served: so_far.served + served,
                seconds: so_far.seconds + seconds,
            });
            round
        }));
        loads.push(Load::new(format!("`{tool}` alone"), quiet));
    }
    let figures = bench.compare(600, loads).await?;

    for pair in figures.chunks(2) {
        report.against(P99, &pair[0], &pair[1], Target::AtMost(3.0));
    }
    report.loads(&figures);
    let Tally { sent, served, seconds } = tally.get();
    let [sent, served] = [sent, served].map(|calls| count((calls as f64 / seconds) as usize));
    report.note(format!(
        "Under a limit of {limit}, the flood sent {sent} `task_create_task` calls a second, and {served} were served."
    ));
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Tally {
    sent: usize,
    served: usize,
    seconds: f64,
}

/// It pays no heed to `Retry-After`.
async fn flood(endpoint: &Endpoint, client: &Client, time: Duration) -> Result<Tally> {
    let served = Cell::new(0);
    let round = endpoint.drive(CONNECTIONS, Budget::time(time), async |connection, _| {
        let reply = connection.try_call(client, "task_create_task", r#"{"zone_id":"dock","task_type":"spot"}"#).await?;
        if !reply.has("LIMIT_EXCEEDED") {
            reply.require(SUCCESS)?;
            served.set(served.get() + 1);
        }
        Ok(())
    });
    let round = round.await?;
    Ok(Tally { sent: round.latencies.len(), served: served.get(), seconds: round.elapsed.as_secs_f64() })
}
