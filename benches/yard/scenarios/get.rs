//! `task_get_task` on 64 connections, against servers that do nothing.

use anyhow::Result;

use crate::{
    Bench,
    baselines::{Native, NoOp, Sample, python_no_op, typescript_no_op},
    compare::Load,
    http::Client,
    report::{CPU, RATE, Report, Target},
    yard::{TENANT, Yard, token},
};

const CONNECTIONS: usize = 64;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let yard = Yard::empty(bench).await?;
    let (sample, stateless) = (Sample::of(&yard).await?, Client::stateless(&token(TENANT)?));
    let rmcp = NoOp::start(bench, Native::Rmcp.command()?, &sample)?;
    let echo = NoOp::start(bench, Native::Echo.command()?, &sample)?;
    let mut sdks = Vec::new();
    for (name, command, target) in [
        ("TypeScript 1.x no-op", typescript_no_op(1), Target::AtLeast(12.0)),
        ("TypeScript 2.x no-op", typescript_no_op(2), Target::None),
        ("Python 1.x no-op", python_no_op(1), Target::AtLeast(50.0)),
        ("Python 2.x no-op", python_no_op(2), Target::None),
    ] {
        if let Some(command) = report.or_skip(name, command) {
            sdks.push((name, NoOp::start(bench, command, &sample)?, target));
        }
    }

    let mut loads = vec![
        ours("`task_get_task`", &yard, &yard.client, &sample),
        rmcp.load("rmcp no-op", &yard.client, CONNECTIONS),
        ours("`task_get_task`, 2026-07-28", &yard, &stateless, &sample),
        rmcp.load("rmcp no-op, 2026-07-28", &stateless, CONNECTIONS),
        Load::new("axum echo", async |budget| {
            let arguments = format!(r#"{{"task_id":"{}"}}"#, sample.id);
            echo.endpoint
                .drive(CONNECTIONS, budget, async |connection, _| {
                    connection.try_call(&yard.client, "task_get_task", &arguments).await?.require(&arguments).map(drop)
                })
                .await
        }),
    ];
    loads.extend(sdks.iter().map(|(name, sdk, _)| sdk.load(name, &yard.client, CONNECTIONS).slow_to_warm()));
    let figures = bench.compare(500, loads).await?;

    report.against(CPU, &figures[0], &figures[1], Target::AtMost(0.7));
    report.against(CPU, &figures[2], &figures[3], Target::AtMost(0.7));
    report.against(CPU, &figures[0], &figures[4], Target::AtMost(1.7));
    for ((_, _, target), sdk) in sdks.iter().zip(&figures[5..]) {
        report.against(RATE, &figures[0], sdk, *target);
    }
    report.loads(&figures);
    Ok(())
}

fn ours<'a>(name: &str, yard: &'a Yard, client: &'a Client, sample: &'a Sample) -> Load<'a> {
    Load::new(name, async move |budget| {
        yard.endpoint.drive(CONNECTIONS, budget, async |connection, _| connection.get(client, &sample.id).await).await
    })
}
