//! The rows about a tenant's time on the writer and the readers.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Finding, Ground, neighbour::beside};
use crate::{
    load::{Budget, Round, timed},
    report::{Unit, count},
    scenarios::plans,
    seed::Tasks,
    yard::Yard,
};

/// The limit for one schedule.
pub const SLOTS: usize = 96;

pub fn seconds(time: Duration) -> String {
    Unit::Seconds.show(time.as_secs_f64())
}

fn slowest(round: &Round) -> String {
    seconds(round.latencies.iter().copied().max().unwrap_or_default())
}

/// The arguments of a schedule whose slots fill the day.
pub fn schedule(zone: usize, frequency: &str) -> Value {
    let time = |quarter: usize| format!("{:02}:{:02}", quarter / 4, quarter % 4 * 15);
    let slots = Value::from_iter((0..SLOTS).map(|n| json!({"start": time(n), "end": time(n + 1)})));
    json!({"zone_id": format!("zone-{zone}"), "task_type": "routine", "frequency": frequency, "time_slots": slots,
           "estimated_duration": 10})
}

pub async fn call(yard: &Yard, tool: &str, arguments: Value) -> Result<(Value, Duration)> {
    let mut connection = yard.endpoint.connection().await?;
    let (reply, round) = timed(&yard.endpoint.meter, connection.call(&yard.client, tool, arguments)).await?;
    Ok((reply.data()?, round.elapsed))
}

pub async fn generate(ground: &Ground<'_>) -> Result<Finding> {
    let ((_site, yard), size) = (ground.served().await?, ground.bench.size(480_000));
    call(&yard, "task_configure", json!({"auto_generate": false})).await?;
    yard.endpoint
        .drive(16, Budget::count(size / SLOTS), async |connection, n| {
            connection.call(&yard.client, "task_create_schedule", schedule(n, "daily")).await.map(drop)
        })
        .await?;
    let generating = call(&yard, "task_generate_daily_tasks", json!({"date": "2099-01-01"}));
    let ((made, _), seen) = beside(&yard, generating).await?;
    ensure!(made["generated_count"] == size, "It generated {}", made["generated_count"]);
    Ok(Finding { work: format!("{} tasks in {}", count(size), seen.took()), as_expected: true, seen })
}

pub async fn clear(ground: &Ground<'_>) -> Result<Finding> {
    let ((_site, yard), size) = (ground.served().await?, ground.bench.size(100_000));
    plans::fill(&yard, &yard.client, size).await?;
    let both = async {
        let (removal, clearing) = call(&yard, "clear_all_tasks", json!({"confirm": true})).await?;
        ensure!(removal["removed"] == size, "It cleared {}", removal["removed"]);
        Ok((clearing, call(&yard, "restore_tasks", json!({})).await?.1))
    };
    let ((clearing, restoring), seen) = beside(&yard, both).await?;
    let total = call(&yard, "list_tasks", json!({"status": "all", "pageSize": 1})).await?.0["total"].take();
    ensure!(total == size, "It restored {total}");
    let work = format!("cleared in {}, restored in {}", seconds(clearing), seconds(restoring));
    Ok(Finding { work, as_expected: true, seen })
}

pub async fn replica(ground: &Ground<'_>) -> Result<Finding> {
    let (bench, room) = (ground.bench, [("TASKYARD_MEMORY_TENANT_BYTES", "900MiB")]);
    let site = ground.seeded(Tasks::Pending, bench.size(960_000)).await?;
    let (first, second) = tokio::try_join!(site.serve(bench, &room), site.serve(bench, &room))?;
    let task = |n| json!({"name": format!("Step {n}"), "description": "One of a great many."});
    let split = json!({"updateMode": "append", "tasks": Value::from_iter((0..bench.scaled(10_500, 2500)).map(task))});
    first.endpoint.connection().await?.call(&first.client, "split_tasks", split).await?;
    let writing = call(&second, "task_create_task", json!({"zone_id": "hall", "task_type": "spot"}));
    let (_, seen) = beside(&second, writing).await?;
    Ok(Finding { work: format!("the other replica's next write took {}", seen.took()), as_expected: true, seen })
}

pub async fn agents(ground: &Ground<'_>) -> Result<Finding> {
    let (_site, yard) = ground.served().await?;
    let files = json!([{"path": "package.json", "type": "TO_MODIFY"}]);
    let task = |n| json!({"name": format!("Upgrade {n}"), "description": "Upgrade a package.", "relatedFiles": files});
    let tasks = Value::from_iter((0..ground.bench.size(10_000)).map(task));
    call(&yard, "split_tasks", json!({"updateMode": "append", "tasks": tasks})).await?;
    call(&yard, "next_task", json!({"agent": "busy"})).await?;
    let asking = yard.endpoint.drive(20, Budget::time(ground.spell()), async |connection, _| {
        let arguments = json!({"agent": format!("idle-{}", connection.number)});
        connection.call(&yard.client, "next_task", arguments).await?.require(r#""task":null"#).map(drop)
    });
    let (round, seen) = beside(&yard, asking).await?;
    let work = format!("{} empty calls, the slowest in {}", count(round.latencies.len()), slowest(&round));
    Ok(Finding { work, as_expected: true, seen })
}

pub async fn robots(ground: &Ground<'_>) -> Result<Finding> {
    let site = ground.seeded(Tasks::Late, ground.bench.size(50_000)).await?;
    let yard = site.serve(ground.bench, &[]).await?;
    let waiting = yard.endpoint.drive(100, Budget::time(ground.spell()), async |connection, _| {
        let arguments = json!({"robot_id": format!("robot-{}", connection.number), "wait_seconds": 1});
        connection.call(&yard.client, "task_claim_next", arguments).await?.require("too_late").map(drop)
    });
    // Each new task wakes them all, and is too late as well.
    let late = json!({"zone_id": "hall", "task_type": "routine", "estimated_duration": 30,
                      "scheduled_start": "2026-01-01T08:00:00Z", "scheduled_end": "2026-01-01T09:00:00Z"});
    let pace = Budget::time(ground.spell()).paced(Duration::from_millis(100));
    let stirring = yard
        .endpoint
        .drive(1, pace, async |connection, _| connection.call(&yard.client, "task_create_task", &late).await.map(drop));
    let ((_, round), seen) = beside(&yard, async { tokio::try_join!(waiting, stirring) }).await?;
    Ok(Finding { work: format!("its own slowest write took {}", slowest(&round)), as_expected: true, seen })
}

pub async fn overlap(ground: &Ground<'_>) -> Result<Finding> {
    let (_site, yard) = ground.served().await?;
    call(&yard, "task_configure", json!({"auto_generate": false, "timezone": "America/New_York"})).await?;
    let adding = yard.endpoint.drive(1, Budget::count(ground.bench.scaled(28, 3)), async |connection, n| {
        let mut monthly = schedule(0, "monthly");
        monthly["day_of_month"] = json!(n + 1);

        connection.call(&yard.client, "task_create_schedule", monthly).await.map(drop)
    });
    let (round, seen) = beside(&yard, adding).await?;
    Ok(Finding { work: format!("the slowest took {}", slowest(&round)), as_expected: true, seen })
}

pub async fn offset(ground: &mut Ground<'_>) -> Result<Finding> {
    let (site, size) = ground.history().await?;
    let yard = site.serve(ground.bench, &[]).await?;
    let listing = yard.endpoint.drive(16, Budget::count(16), async |connection, n| {
        let arguments = json!({"offset": size - 1000 + n});
        connection.call(&yard.client, "task_list_tasks", arguments).await?.require(r#""task_id""#).map(drop)
    });
    let (_, seen) = beside(&yard, listing).await?;
    Ok(Finding { work: format!("answered in {}", seen.took()), as_expected: true, seen })
}

pub async fn delete(ground: &mut Ground<'_>) -> Result<Finding> {
    let (site, size) = ground.history().await?;
    let yard = site.serve(ground.bench, &[]).await?;
    let mut command = tokio::process::Command::from(site.command(&["delete-tenant"]));
    let (output, seen) = beside(&yard, async { Ok(command.output().await?) }).await?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(said.contains("would delete"), "It said: {said}");
    ensure!(call(&yard, "task_list_tasks", json!({"limit": 1})).await?.0["total"] == size, "It deleted tasks");
    Ok(Finding { work: format!("counted in {}", seen.took()), as_expected: true, seen })
}
