//! The rows about what a tenant makes the service hold.

use std::{cell::Cell, fs, io::Read, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Finding, Ground, neighbour::beside};
use crate::{
    http::{Client, SUCCESS},
    load::Budget,
    postgres,
    process::Process,
    report::{Unit, count},
    seed::{MONTH, Tasks},
    yard::{self, Yard},
};

pub const AT_ONCE: usize = 16;
pub const LIMIT_EXCEEDED: &str = "LIMIT_EXCEEDED";
const BUDGET_FOR_BODIES: f64 = (256 << 20) as f64;

pub fn bytes(amount: f64) -> String {
    Unit::Bytes.show(amount)
}

/// The arguments that create a task with a large field.
pub fn task_with(field: &str, value: impl Into<Value>) -> String {
    json!({"zone_id": "hall", "task_type": "spot", field: value.into()}).to_string()
}

fn pairs(count: usize) -> Value {
    json!({"path": Value::from_iter((0..count).map(|n| json!([n % 10, n % 7])))})
}

pub async fn create(yard: &Yard, client: &Client, size: usize, arguments: &str) -> Result<()> {
    let round = yard.endpoint.drive(4, Budget::count(size), async |connection, _| {
        connection.call(client, "task_create_task", arguments).await.map(drop)
    });
    round.await.map(drop)
}

pub async fn metadata(ground: &Ground<'_>) -> Result<Finding> {
    let ((site, yard), size) = (ground.served().await?, ground.bench.scaled(625, 20));
    let arguments = task_with("metadata", pairs(9000));
    let ((), seen) = beside(&yard, create(&yard, &yard.client, size, &arguments)).await?;
    drop(yard);
    let held = site.serve(ground.bench, &[]).await?.endpoint.meter.memory()? - seen.before;
    let stored = (size * arguments.len()) as f64;
    let work = format!("{} stored, and {} held after a restart", bytes(stored), bytes(held));
    Ok(Finding { work, as_expected: held <= 3.0 * stored, seen })
}

pub async fn full(ground: &Ground<'_>) -> Result<Finding> {
    let (site, limit) = (ground.empty().await?, [("TASKYARD_MEMORY_TENANT_BYTES", ground.bench.scaled("", "5MiB"))]);
    let yard = site.serve(ground.bench, &limit).await?;
    let (arguments, stored, refused) = (task_with("notes", "n".repeat(60_000)), Cell::new(0), Cell::new(false));
    let filling = yard.endpoint.drive(4, Budget::count(4), async |connection, _| {
        // Twice the cap, if nothing stops it.
        while !refused.get() && stored.get() < 36_000 {
            let reply = connection.try_call(&yard.client, "task_create_task", &arguments).await?;
            match reply.has("memory.tenant_bytes") {
                true => refused.set(true),
                false => reply.require(SUCCESS).map(|_| stored.set(stored.get() + 1))?,
            }
        }
        Ok(())
    });
    let (_, mut seen) = beside(&yard, filling).await?;
    drop(yard);
    let yard = site.serve(ground.bench, &limit).await?;
    yard.endpoint.connection().await?.call(&yard.client, "task_claim_next", r#"{"robot_id":"r1"}"#).await?;
    seen.peak = seen.peak.max(yard.endpoint.meter.peak_memory()?);
    Ok(Finding { work: format!("refused after {} tasks", count(stored.get())), as_expected: refused.get(), seen })
}

pub async fn replies(ground: &Ground<'_>) -> Result<Finding> {
    let ((_site, yard), served) = (ground.served().await?, Cell::new(0));
    create(&yard, &yard.client, ground.bench.size(1000), &task_with("notes", "n".repeat(60_000))).await?;
    let listing = yard.endpoint.drive(AT_ONCE, Budget::count(AT_ONCE), async |connection, _| {
        let reply = connection.try_call(&yard.client, "task_list_tasks", r#"{"limit":1000}"#).await?;
        if !reply.has("memory.reply_bytes") {
            reply.require(SUCCESS)?;
            served.set(served.get() + 1);
        }
        Ok(())
    });
    let (_, seen) = beside(&yard, listing).await?;
    let work = format!("{} of {AT_ONCE} served in {}", served.get(), seen.took());
    Ok(Finding { work, as_expected: served.get() > 0, seen })
}

pub async fn body(ground: &Ground<'_>) -> Result<Finding> {
    let (_site, yard) = ground.served().await?;
    // The largest that fits in a body, the same as a string, and about the largest that is parsed before it is refused.
    let bodies = [pairs(690_000), pairs(690_000).to_string().into(), pairs(250_000)].map(|m| task_with("metadata", m));
    let sending = async {
        for arguments in &bodies {
            let mut connection = yard.endpoint.connection().await?;
            connection.try_call(&yard.client, "task_create_task", arguments).await?.require(LIMIT_EXCEEDED)?;
        }
        Ok(())
    };
    let ((), seen) = beside(&yard, sending).await?;
    let work = format!("refused, for {} more", bytes(seen.growth()));
    Ok(Finding { work, as_expected: seen.growth() < BUDGET_FOR_BODIES, seen })
}

pub async fn statistics(ground: &mut Ground<'_>) -> Result<Finding> {
    let (site, size) = ground.history().await?;
    let (yard, total) = (site.serve(ground.bench, &[]).await?, format!(r#""total":{size},"#));
    let asking = yard.endpoint.drive(AT_ONCE, Budget::count(AT_ONCE), async |connection, n| {
        let group = ["day", "zone", "robot"][n % 3];
        let arguments = json!({"date_from": MONTH[0], "date_to": MONTH[1], "group_by": group});
        connection.call(&yard.client, "task_get_statistics", arguments).await?.require(&total).map(drop)
    });
    let (_, seen) = beside(&yard, asking).await?;
    let work = format!("answered in {}, for {} more", seen.took(), bytes(seen.growth()));
    Ok(Finding { work, as_expected: seen.growth() < 200e6, seen })
}

pub async fn months(ground: &Ground<'_>) -> Result<Finding> {
    let ((site, yard), size) = (ground.served().await?, ground.bench.size(5000));
    let text = "Write the module and its tests, as the design describes them. ".repeat(130);
    let working = yard.endpoint.drive(8, Budget::count(size / 50), async |connection, week| {
        let (client, task) = (&yard.client, |n| json!({"name": format!("Week {week}, module {n}"), "description": text}));
        let split = json!({"updateMode": "append", "tasks": Value::from_iter((0..50).map(task))});
        let added = connection.call(client, "split_tasks", split).await?.data()?;
        for id in added["tasks"].as_array().context("No tasks")?.iter().map(|task| &task["id"]) {
            connection.call(client, "execute_task", json!({"taskId": id})).await?;
            connection.call(client, "verify_task", json!({"taskId": id, "score": 90, "summary": text[..200]})).await?;
        }
        let thought = json!({"thought": text, "thought_number": 1, "total_thoughts": 1, "next_thought_needed": false, "stage": "Review"});
        connection.call(client, "process_thought", thought).await.map(drop)
    });
    let (_, seen) = beside(&yard, working).await?;
    drop(yard);
    let held = (site.serve(ground.bench, &[]).await?.endpoint.meter.memory()? - seen.before).max(0.0);
    let stored = (size * text.len()) as f64;
    let work = format!("{} completed, and {} held after a restart", bytes(stored), bytes(held));
    Ok(Finding { work, as_expected: held < stored / 5.0, seen })
}

pub async fn subscriptions(ground: &Ground<'_>) -> Result<Finding> {
    let (_site, yard) = ground.served().await?;
    let (ids, listener) = (yard.enqueue(100).await?, Client::stateless(&yard::token(yard::TENANT)?));
    let uris: Vec<_> = ids.iter().map(|id| format!("taskyard://fleet/tasks/{id}")).collect();
    let cost_with = async |clients| {
        let mut streams = yard.endpoint.connect(clients).await?;
        for stream in &mut streams {
            stream.listen(&listener, &uris).await?;
        }
        // Every other commit is news to all of them.
        let commits = Budget::count(ground.bench.scaled(400, 10)).paced(Duration::from_millis(1));
        let round = yard.endpoint.drive(1, commits, async |connection, n| {
            let edit = json!({"task_id": ids[n / 2 % ids.len()], "updates": {"notes": format!("{clients} {n}")}});
            match n % 2 {
                0 => connection.call(&yard.client, "task_update_task", edit).await.map(drop),
                _ => connection.create(&yard.client, n).await.map(drop),
            }
        });
        anyhow::Ok(round.await?.cpu.as_secs_f64())
    };
    let (ratio, seen) = beside(&yard, async { Ok(1.0 / cost_with(10).await? * cost_with(100).await?) }).await?;
    Ok(Finding { work: format!("100 clients cost {ratio:.1} times what 10 do"), as_expected: ratio <= 10.0, seen })
}

pub async fn export(ground: &Ground<'_>) -> Result<Finding> {
    let site = ground.seeded(Tasks::Finished, ground.bench.scaled(50_000, 1000)).await?;
    let yard = site.serve(ground.bench, &[]).await?;
    let mut export = Process::start(ground.bench, site.command(&["export", "archive"]).stdout(Stdio::piped()))?;
    export.child.stdout.as_mut().context("No pipe")?.read_exact(&mut [0]).with_context(|| export.log())?;
    let (other, size) = (yard.tenant("other").await?, ground.bench.size(2000));
    let writing = async {
        tokio::time::sleep(Duration::from_secs(2)).await;
        create(&yard, &other, size, &task_with("notes", "n".repeat(60_000))).await
    };
    let ((), seen) = beside(&yard, writing).await?;
    ensure!(export.child.try_wait()?.is_none(), "The export did not stall: {}", export.log());
    let (work, as_expected) = match &site.url {
        None => {
            let log = fs::metadata(site.file("taskyard.db-wal"))?.len() as f64;
            (format!("a WAL of {} after {} of writes", bytes(log), bytes(size as f64 * 60e3)), log < 64e6)
        }
        Some(url) => {
            let old = "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()
                       AND backend_type = 'client backend' AND xact_start < now() - interval '1 second'";
            let open: i64 = postgres::connect(url).await?.query_one(old, &[]).await?.get(0);
            (format!("{open} transactions left open"), open == 0)
        }
    };
    export.child.kill()?;
    Ok(Finding { work, as_expected, seen })
}
