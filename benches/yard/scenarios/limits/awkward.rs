//! The rows about tenants of awkward shapes, whose indexes, reads or rules cost far more than what they send.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};

use super::{
    Finding, Ground,
    memory::{AT_ONCE, LIMIT_EXCEEDED, bytes, create, task_with},
    neighbour::{Seen, beside},
    site::Site,
    time::{SLOTS, call, schedule, seconds},
};
use crate::{
    http::{Reply, SUCCESS},
    load::{Budget, patiently, timed},
    report::count,
    yard::Yard,
};

/// How far counted memory may be from real, either way.
const FACTOR: f64 = 1.5;
/// What loading a tenant of any size adds to a process, for the database's cache and the code that it runs.
const LOADING: f64 = 12e6;
const DATE: &str = "2099-01-01";

/// A server, and what it held before its tenant stored anything.
struct Stage {
    yard: Yard,
    site: Site,
    empty: f64,
}

impl Stage {
    async fn new(ground: &Ground<'_>) -> Result<Self> {
        let (site, yard) = ground.served().await?;
        let empty = yard.endpoint.meter.memory()?;
        call(&yard, "task_configure", json!({"auto_generate": false})).await?;
        Ok(Self { yard, site, empty })
    }

    /// Adds how the tenant's memory is counted, beside what it takes after a restart.
    async fn weigh(self, ground: &Ground<'_>, work: String, seen: Seen) -> Result<Finding> {
        let Self { yard, site, empty } = self;
        drop(yard);
        let yard = site.serve(ground.bench, &[]).await?;
        let real = (yard.settled_memory(ground.bench).await? - empty).max(0.0);
        let mut connection = yard.endpoint.connection().await?;
        let metrics = str::from_utf8(connection.route(&yard.client, "GET", "/metrics", "").await?.body)?;
        let counted = metrics.lines().find_map(|line| line.strip_prefix("taskyard_live_bytes ")?.parse::<f64>().ok());
        let counted = counted.context("The metrics have no taskyard_live_bytes")?;
        let work = format!("{work}; {} counted, and {} held after a restart", bytes(counted), bytes(real));
        Ok(Finding { work, as_expected: counted <= real * FACTOR && real - LOADING <= counted * FACTOR, seen })
    }
}

/// Whether a call was done, and not refused for its size.
fn is_done(reply: Reply<'_>) -> Result<bool> {
    if reply.has(SUCCESS) { Ok(true) } else { reply.require(LIMIT_EXCEEDED).map(|_| false) }
}

fn plan_task(n: usize) -> Value {
    json!({"name": format!("Task {n}"), "description": "One of a great many."})
}

/// Adds so many tasks to the plan, `batch` to a call, until it is refused. Says how many it added.
async fn append(yard: &Yard, size: usize, batch: usize, task: impl Fn(usize) -> Value) -> Result<usize> {
    let mut connection = yard.endpoint.connection().await?;
    for first in (0..size).step_by(batch) {
        let tasks = Value::from_iter((first..size.min(first + batch)).map(&task));
        let split = json!({"updateMode": "append", "tasks": tasks});
        if !is_done(connection.try_call(&yard.client, "split_tasks", split).await?)? {
            return Ok(first);
        }
    }
    Ok(size)
}

async fn add_schedules(yard: &Yard, size: usize, schedule: impl Fn(usize) -> Value) -> Result<()> {
    let adding = yard.endpoint.drive(16, Budget::count(size), async |connection, n| {
        connection.call(&yard.client, "task_create_schedule", schedule(n)).await.map(drop)
    });
    adding.await.map(drop)
}

pub async fn forecast(ground: &Ground<'_>) -> Result<Finding> {
    let (stage, robots, slots) = (Stage::new(ground).await?, ground.bench.size(2000), ground.bench.size(20_000));
    let abilities =
        |bits: usize| Vec::from_iter((0..12_usize).filter(|n| bits & (1 << n) != 0).map(|n| format!("skill-{n}")));
    let robot = |n: usize| json!({"robot_id": format!("robot-{n}"), "abilities": abilities(!(n * 7) | n)});
    let yard = &stage.yard;
    call(yard, "task_put_robots", json!({"robots": Value::from_iter((0..robots).map(robot))})).await?;
    let slot = |hour| json!({"start": format!("{hour}:00"), "end": format!("{hour}:50")});
    add_schedules(yard, slots / 5, |n| {
        json!({"zone_id": format!("zone-{n}"), "task_type": "routine", "frequency": "daily", "estimated_duration": 10,
               "time_slots": Value::from_iter((10..15).map(slot)), "requires": abilities(n + 1)})
    })
    .await?;
    let asking = async {
        let mut connection = yard.endpoint.connection().await?;
        let job = json!({"name": "task_forecast", "arguments": {"date_from": DATE, "date_to": DATE}, "task": {}});
        let job = connection.rpc(&yard.client, "tools/call", job).await?.text("taskId")?;
        is_done(connection.rpc(&yard.client, "tasks/result", json!({"taskId": job})).await?)
    };
    let (answered, seen) = beside(yard, asking).await?;
    let work = format!("{} in {}", if answered { "answered" } else { "refused" }, seen.took());
    let finding = stage.weigh(ground, work, seen).await?;
    Ok(Finding { as_expected: finding.as_expected && answered, ..finding })
}

/// A plan in which each task modifies so many `files` of its own.
async fn with_files(
    ground: &Ground<'_>,
    (size, files): (usize, usize),
    path: fn(usize, usize) -> String,
) -> Result<Finding> {
    let task = |n| {
        let mut task = plan_task(n);
        task["relatedFiles"] = (0..files).map(|file| json!({"path": path(n, file), "type": "TO_MODIFY"})).collect();
        task
    };
    let stage = Stage::new(ground).await?;
    let (added, seen) = beside(&stage.yard, append(&stage.yard, ground.bench.size(size), 4000 / files, task)).await?;
    stage.weigh(ground, format!("{} tasks in {}", count(added), seen.took()), seen).await
}

pub async fn paths(ground: &Ground<'_>) -> Result<Finding> {
    with_files(ground, (1200, 100), |task, file| format!("{task}/{file}/{}a.rs", "d/".repeat(30))).await
}

pub async fn files(ground: &Ground<'_>) -> Result<Finding> {
    with_files(ground, (89_000, 5), |task, file| format!("src/part_{}/module_{task}/file_{file}.rs", task % 100)).await
}

pub async fn timeline(ground: &Ground<'_>) -> Result<Finding> {
    let stage = Stage::new(ground).await?;
    let yard = &stage.yard;
    create(yard, &yard.client, ground.bench.size(8000), &task_with("notes", "n".repeat(60_000))).await?;
    let asking = async {
        let mut connection = yard.endpoint.connection().await?;
        connection.route(&yard.client, "GET", "/api/fleet/timeline", "").await?.require("hall").map(drop)
    };
    let ((), seen) = beside(yard, asking).await?;
    stage.weigh(ground, format!("answered in {}", seen.took()), seen).await
}

pub async fn searches(ground: &Ground<'_>) -> Result<Finding> {
    let ((_site, yard), size) = (ground.served().await?, ground.bench.scaled(250, 4));
    let text = "Übersetze das Modul, 并为每个错误编写测试。".repeat(1170);
    append(&yard, size, 10, |n| json!({"name": format!("Task {n}"), "description": text, "notes": text})).await?;
    call(&yard, "clear_all_tasks", json!({"confirm": true})).await?;
    let total = format!(r#""total":{size}"#);
    let searching = yard.endpoint.drive(32, Budget::count(32), async |connection, _| {
        connection.call(&yard.client, "query_task", json!({"query": "übersetze 测试"})).await?.require(&total).map(drop)
    });
    let (_, seen) = beside(&yard, searching).await?;
    let work = format!("answered in {}, for {} more", seen.took(), bytes(seen.growth()));
    Ok(Finding { work, as_expected: true, seen })
}

/// Makes the first task an epic of so many subtasks.
async fn add_epic(yard: &Yard, size: usize) -> Result<usize> {
    let task = |n| {
        let mut task = plan_task(n);
        if n > 0 {
            task["parent"] = "Task 0".into();
        }
        task
    };
    append(yard, size + 1, 3000, task).await
}

fn drop_epic() -> Value {
    json!({"taskId": "Task 0", "close": "wont_do", "reason": "It is no longer needed."})
}

pub async fn tangle(ground: &Ground<'_>) -> Result<Finding> {
    let ((_site, yard), size) = (ground.served().await?, ground.bench.size(2000));
    add_epic(&yard, size).await?;
    let all = Value::from_iter((1..=size).map(|n| format!("Task {n}")));
    let last = json!({"name": "Release", "description": "It needs all the rest.", "dependencies": all});
    call(&yard, "split_tasks", json!({"updateMode": "append", "tasks": [last]})).await?;
    let (_, seen) = beside(&yard, call(&yard, "update_task", drop_epic())).await?;
    Ok(Finding { work: format!("dropped in {}", seen.took()), as_expected: true, seen })
}

pub async fn epic(ground: &Ground<'_>) -> Result<Finding> {
    let ((_site, yard), size) = (ground.served().await?, ground.bench.size(99_000));
    let added = add_epic(&yard, size).await?;
    let changing = async {
        let (mut connection, mut said) = (yard.endpoint.connection().await?, Vec::new());
        let mut change = async |name: &str, tool: &str, arguments: Value| {
            let began = Instant::now();
            let done = is_done(connection.try_call(&yard.client, tool, arguments).await?)?;
            said.push(format!("{name} {} in {}", if done { "done" } else { "refused" }, seconds(began.elapsed())));
            anyhow::Ok(done)
        };
        if change("drop", "update_task", drop_epic()).await? {
            change("reopening", "update_task", json!({"taskId": "Task 0", "reopen": true})).await?;
        }
        change("deletion", "delete_task", json!({"taskId": "Task 0", "force": true})).await?;
        Ok(said.join(", "))
    };
    let (work, seen) = beside(&yard, changing).await?;
    Ok(Finding { work, as_expected: added > size, seen })
}

pub async fn previews(ground: &Ground<'_>) -> Result<Finding> {
    let (stage, size) = (Stage::new(ground).await?, ground.bench.scaled(10_000, 20));
    let (yard, timeline) = (&stage.yard, format!("/api/fleet/timeline?date={DATE}"));
    add_schedules(yard, size, |n| schedule(n, "daily")).await?;
    let asking = async {
        let timelines = yard.endpoint.drive(AT_ONCE, Budget::count(AT_ONCE), async |connection, _| {
            connection.route(&yard.client, "GET", &timeline, "").await?.require(SUCCESS).map(drop)
        });
        let previews = yard.endpoint.drive(AT_ONCE, Budget::count(AT_ONCE), async |connection, _| {
            let day = json!({"date_from": DATE, "date_to": DATE});
            is_done(connection.try_call(&yard.client, "task_preview", day).await?).map(drop)
        });
        Ok([timelines.await?, previews.await?].map(|round| seconds(round.elapsed)))
    };
    let ([timelines, previews], seen) = beside(yard, asking).await?;
    let work = format!("{} slots: timelines in {timelines}, previews in {previews}", count(size * SLOTS));
    stage.weigh(ground, work, seen).await
}

pub async fn projects(ground: &Ground<'_>) -> Result<Finding> {
    const WEBHOOKS: usize = 50;
    let site = ground.empty().await?;
    let yard = site.serve(ground.bench, &[("TASKYARD_WEBHOOKS_ALLOWED_HOSTS", "127.0.0.1")]).await?;
    let (project, split) = (
        |n| yard.client.in_project(&format!("project-{n}")),
        |n| json!({"updateMode": "append", "tasks": [plan_task(n)]}),
    );
    let adding = yard.endpoint.drive(32, Budget::count(ground.bench.size(10_000)), async |connection, n| {
        connection.call(&project(n), "split_tasks", split(0)).await.map(drop)
    });
    adding.await?;
    let ((sender, mut received), listener) = (mpsc::unbounded_channel(), TcpListener::bind("127.0.0.1:0").await?);
    let (address, mut connection) = (listener.local_addr()?, yard.endpoint.connection().await?);
    let receive = async move |_: String| sender.send(()).unwrap_or_default();
    tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
    for n in 0..WEBHOOKS {
        let webhook = json!({"url": format!("http://{address}/{n}"), "types": ["task.created"]}).to_string();
        connection.route(&yard.client, "POST", "/api/webhooks", &webhook).await?.require(SUCCESS)?;
    }
    let telling = async {
        connection.call(&project(0), "split_tasks", split(1)).await?;
        for _ in 0..WEBHOOKS {
            received.recv().await;
        }
        Ok(())
    };
    let (((), round), seen) = beside(&yard, timed(&yard.endpoint.meter, patiently(telling))).await?;
    let work = format!("delivered in {}, for {} of CPU", seen.took(), seconds(round.cpu));
    Ok(Finding { work, as_expected: round.cpu < Duration::from_millis(250), seen })
}

pub async fn rewrites(ground: &Ground<'_>) -> Result<Finding> {
    let (site, quota) = (ground.empty().await?, ground.bench.scaled("100MiB", "2MiB"));
    let yard = site.serve(ground.bench, &[("TASKYARD_DATABASE_TENANT_BYTES", quota)]).await?;
    append(&yard, 2, 2, plan_task).await?;
    call(&yard, "execute_task", json!({"taskId": "Task 1"})).await?;
    let rewriting = async {
        let (mut connection, began) = (yard.endpoint.connection().await?, Instant::now());
        for n in (0..).take_while(|_| began.elapsed() < Duration::from_secs(15)) {
            let text = format!("{n:05} ").repeat(10_000);
            let edit = json!({"taskId": "Task 0", "description": text, "notes": text, "implementationGuide": text});
            if !is_done(connection.try_call(&yard.client, "update_task", edit).await?)? {
                return Ok(Some(n));
            }
        }
        Ok(None)
    };
    let (refused_at, seen) = beside(&yard, rewriting).await?;
    let summary = "It is finished, although the tenant is at its quota.";
    call(&yard, "verify_task", json!({"taskId": "Task 1", "score": 90, "summary": summary})).await?;
    call(&yard, "delete_task", json!({"taskId": "Task 0"})).await?;
    let work = refused_at.map_or("never refused".into(), |n| format!("refused after {} rewrites", count(n)));
    Ok(Finding { work, as_expected: refused_at.is_some(), seen })
}
