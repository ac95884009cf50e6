//! `task_create_task` on SQLite.

use anyhow::Result;

use crate::{
    Bench,
    baselines::{Native, NoOp, Sample, sqlite_commit},
    compare::Load,
    http::{Client, Endpoint},
    report::{RATE, Report, Target, Unit, count},
    seed::ZONES,
    yard::Yard,
};

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let (single, shared, lone) = (Yard::empty(bench).await?, Yard::empty(bench).await?, Yard::empty(bench).await?);
    let sample = Sample::of(&single).await?;
    let rmcp = NoOp::start(bench, Native::Rmcp.command()?, &sample)?;
    let mut tenants = Vec::new();
    for tenant in 0..bench.scaled(1000, 100) {
        tenants.push(shared.tenant(&format!("tenant-{tenant}")).await?);
    }

    let loads = vec![
        creating("64 connections, 1 tenant", &single.endpoint, vec![single.client.clone()], 64),
        creating(&format!("64 connections, {} tenants", count(tenants.len())), &shared.endpoint, tenants, 64),
        rmcp.load("rmcp no-op, 64 connections", &single.client, 64),
        creating("1 connection", &lone.endpoint, vec![lone.client.clone()], 1),
        sqlite_commit(bench, &sample)?,
        rmcp.load("rmcp no-op, 1 connection", &single.client, 1),
    ];
    let figures = bench.compare(500, loads).await?;

    report.against(RATE, &figures[0], &figures[2], Target::AtLeast(0.5));
    report.against(RATE, &figures[1], &figures[2], Target::AtLeast(0.4));
    let allowance = ("a raw commit and two no-op calls", figures[4].p50 + 2.0 * figures[5].p50);
    report.ratio(&format!("{}: p50", figures[3].name), Unit::Seconds, figures[3].p50, allowance, Target::AtMost(1.0));
    report.loads(&figures);
    Ok(())
}

/// Each call is the next tenant's.
pub fn creating<'a>(name: &str, endpoint: &'a Endpoint, tenants: Vec<Client>, connections: usize) -> Load<'a> {
    Load::new(format!("`task_create_task`, {name}"), async move |budget| {
        endpoint
            .drive(connections, budget, async |connection, n| {
                connection.create(&tenants[n % tenants.len()], n / tenants.len() % ZONES).await.map(drop)
            })
            .await
    })
}
