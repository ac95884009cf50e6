//! What storing events adds to a create, and a page of events in a short and a long log.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::create::creating;
use crate::{
    Bench,
    compare::Load,
    report::{CPU, Report, Target, count},
    seed::{Store, Tasks},
    yard::Yard,
};

const PAGE: usize = 50;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    storing(bench, report).await?;
    let (mut yards, mut starts) = (Vec::new(), Vec::new());
    for size in [1000, bench.size(1_000_000)] {
        let store = bench.store(Tasks::Pending, size).await?;
        let yard = Yard::start(bench, &store.folder, &[]).await?;
        starts.push(ways_in(&yard, &store).await?);
        yards.push((yard, size));
    }
    let mut loads = Vec::new();
    for way in 0..starts[0].len() {
        loads.extend(yards.iter().zip(&starts).map(|((yard, size), ways)| listing(yard, *size, &ways[way])));
    }
    let figures = bench.compare(120, loads).await?;
    figures.chunks(2).for_each(|pair| report.growth(&pair[1], &pair[0], 1.2));
    report.loads(&figures);
    Ok(())
}

async fn storing(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut yards = Vec::new();
    for tenants in [1, bench.scaled(1000, 100)] {
        for (name, days) in [("with events", "90"), ("with none stored", "0")] {
            let yard = Yard::owning(bench, bench.folder()?, &[("TASKYARD_EVENTS_KEEP_DAYS", days)]).await?;
            let mut clients = Vec::new();
            for tenant in 0..tenants {
                clients.push(yard.tenant(&format!("tenant-{tenant}")).await?);
            }
            yards.push((format!("{} tenants, {name}", count(tenants)).replace("1 tenants", "1 tenant"), yard, clients));
        }
    }
    let loads = yards.iter().map(|(name, yard, clients)| creating(name, &yard.endpoint, clients.clone(), 64));
    let figures = bench.compare(500, loads.collect()).await?;
    figures.chunks(2).for_each(|pair| report.against(CPU, &pair[0], &pair[1], Target::AtMost(1.1)));
    report.loads(&figures);
    Ok(())
}

/// Arguments that ask for a page from the middle of the log, each with its name.
async fn ways_in(yard: &Yard, store: &Store) -> Result<[(&'static str, Value); 3]> {
    let mut connection = yard.endpoint.connection().await?;
    let mut ids = store.ids.clone();
    ids.sort();
    let middle = json!({"task_id": ids.get(ids.len() / 2).context("The store is empty")?});
    let since = connection.call(&yard.client, "task_get_task", middle).await?.text("created_at")?;
    let first = json!({"since": since, "limit": 1});
    let after = connection.call(&yard.client, "list_events", first).await?.text("next")?;
    let own = connection.create(&yard.client, 0).await?;
    connection.set_status(&yard.client, &own, "cancelled", "").await?;
    Ok([
        ("`after`", json!({"after": after, "limit": PAGE})),
        ("`since`", json!({"since": since, "limit": PAGE})),
        ("`task_id`", json!({"task_id": own})),
    ])
}

fn listing<'a>(yard: &'a Yard, size: usize, (way, arguments): &'a (&str, Value)) -> Load<'a> {
    Load::new(format!("`list_events` by {way}, {} events", count(size)), async move |budget| {
        yard.endpoint
            .drive(1, budget, async |connection, _| {
                connection
                    .call(&yard.client, "list_events", arguments)
                    .await?
                    .require(r#""type":"task.created""#)
                    .map(drop)
            })
            .await
    })
}
