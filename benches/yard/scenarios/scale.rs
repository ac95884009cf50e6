//! Reads and claims at 10,000, 100,000 and 1,000,000 stored tasks, pending or finished.

use anyhow::Result;
use serde_json::json;

use super::claim::Claim;
use crate::{
    Bench,
    compare::Load,
    report::Report,
    seed::{Store, Tasks},
    yard::Yard,
};

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
/// The queue beside the finished tasks, so that there is something to list and claim.
const QUEUE: usize = 1000;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    for tasks in [Tasks::Pending, Tasks::Finished] {
        let mut yards = Vec::new();
        for size in bench.scaled(SIZES, [1000, 3000, 10_000]) {
            let store = bench.store(tasks, size).await?;
            let yard = Yard::start(bench, &store.folder, &[]).await?;
            if tasks == Tasks::Finished {
                yard.enqueue(QUEUE).await?;
            }
            yards.push((yard, store));
        }
        let outcome = measure(bench, report, &yards).await;
        if tasks == Tasks::Finished {
            for (yard, _) in &yards {
                cancel_queue(yard).await?;
            }
        }
        outcome?;
    }
    Ok(())
}

async fn measure(bench: &Bench, report: &mut Report, yards: &[(Yard, Store)]) -> Result<()> {
    let (claim, mut loads) = (Claim::unfiltered(), Vec::new());
    loads.extend(yards.iter().map(|(yard, store)| getting(yard, store)));
    loads.extend(yards.iter().map(|(yard, store)| listing(yard, store, "task_get_pending_tasks", r#""count":20"#)));
    loads.extend(yards.iter().map(|(yard, store)| listing(yard, store, "task_list_tasks", r#""tasks":[{"#)));
    loads.extend(yards.iter().map(|(yard, store)| claim.load(yard, &store.name)));
    let figures = bench.compare(120, loads).await?;

    for step in figures.chunks(SIZES.len()).flat_map(|sizes| sizes.windows(2)) {
        report.growth(&step[1], &step[0], 1.5);
    }
    report.loads(&figures);
    Ok(())
}

fn getting<'a>(yard: &'a Yard, store: &'a Store) -> Load<'a> {
    let mut done = 0;
    Load::new(format!("`task_get_task`, {}", store.name), async move |budget| {
        let round = yard.endpoint.drive(1, budget, async |connection, n| {
            connection.get(&yard.client, &store.ids[(done + n) % store.ids.len()]).await
        });
        let round = round.await?;
        done += round.latencies.len();
        Ok(round)
    })
}

fn listing<'a>(yard: &'a Yard, store: &Store, tool: &'a str, expected: &'a str) -> Load<'a> {
    Load::new(format!("`{tool}`, {}", store.name), async move |budget| {
        yard.endpoint
            .drive(1, budget, async |connection, _| {
                connection.call(&yard.client, tool, "{}").await?.require(expected).map(drop)
            })
            .await
    })
}

/// Other scenarios count on a store with nothing pending.
async fn cancel_queue(yard: &Yard) -> Result<()> {
    let mut connection = yard.endpoint.connection().await?;
    let queue = connection.call(&yard.client, "task_get_pending_tasks", json!({"max_count": QUEUE})).await?.data()?;
    for id in queue["tasks"].as_array().into_iter().flatten().filter_map(|task| task["task_id"].as_str()) {
        connection.set_status(&yard.client, id, "cancelled", "").await?;
    }
    Ok(())
}
