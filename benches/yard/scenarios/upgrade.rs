//! The first start on 1,000,000 tasks of format 2, on both databases.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::{
    Bench,
    older::copy_to_postgres,
    postgres::{connect, server_url, with_scratch},
    process::Process,
    report::{Report, Unit, count},
    repository,
    yard::serve,
};

/// Makes `?1` copies of the fixture's finished tasks, with the records beside them. All of its ids begin with `019c`.
const MULTIPLY: [&str; 2] = [
    "INSERT INTO records
     SELECT tenant, kind, prefix || substr(key, 5), live, expires_at, replace(body, '\"019c', '\"' || prefix)
     FROM copies CROSS JOIN beside",
    "INSERT INTO fleet_tasks
     SELECT tenant, prefix || substr(key, 5), live, expires_at, status, due_at, updated_at, zone_id, robot_id, work_at,
         prefix || substr(work_id, 5), measures, worker, task_type, replace(body, '\"019c', '\"' || prefix)
     FROM copies CROSS JOIN finished",
];
const SOURCES: &str = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1),
    copies AS (SELECT printf('%04x', 4096 + n) AS prefix FROM numbers),
    finished AS MATERIALIZED (SELECT * FROM fleet_tasks WHERE live = 0),
    beside AS MATERIALIZED (SELECT * FROM records WHERE key IN (SELECT key FROM finished))";

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let folder = bench.folder()?;
    let (file, mut rows) = (folder.path().join("taskyard.db"), Vec::new());
    let tasks = seed(&file, bench.size(1_000_000))?;
    let size = Unit::Bytes.show(fs::metadata(&file)?.len() as f64);
    if let Some(url) = report.or_skip("PostgreSQL", server_url()) {
        let on_postgres = with_scratch(&url, async |scratch| {
            let postgres = connect(&scratch.url).await?;
            copy_to_postgres(&file, &postgres).await?;
            postgres.batch_execute("ANALYZE; CHECKPOINT").await?;
            first_start(bench, "PostgreSQL", bench.folder()?.path(), &[("TASKYARD_DATABASE_URL", &scratch.url)]).await
        });
        rows.push(on_postgres.await?);
    }
    rows.insert(0, first_start(bench, "SQLite, with its copy", folder.path(), &[]).await?);

    report.table(["database", "until it listens", "peak memory"], &rows);
    report.note(format!("{} tasks, in a SQLite file of {size}.", count(tasks)));
    Ok(())
}

/// Gives the number of tasks, which is at least `size`.
fn seed(file: &Path, size: usize) -> Result<usize> {
    fs::copy(repository("tests/fixtures/format-2-full/taskyard.db"), file)?;
    let db = rusqlite::Connection::open(file)?;
    db.execute_batch("PRAGMA cache_size = -1000000")?;
    let tasks =
        |test: &str| db.query_row(&format!("SELECT COUNT(*) FROM fleet_tasks WHERE {test}"), [], |row| row.get(0));
    let copies = size.div_ceil(tasks("live = 0")?);
    for insert in MULTIPLY {
        db.execute(&format!("{SOURCES} {insert}"), [copies])?;
    }
    Ok(tasks("1")?)
}

async fn first_start(bench: &Bench, name: &str, data: &Path, variables: &[(&str, &str)]) -> Result<[String; 3]> {
    let (began, mut process) = (Instant::now(), Process::start(bench, &mut serve(data, variables))?);
    while !process.log().contains("The upgrade is done") && process.child.try_wait()?.is_none() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let meter = process.listening()?.meter;
    let (took, peak) = (began.elapsed(), meter.peak_memory()?);
    ensure!(!process.log().contains("damaged"), "Some records were not upgraded: {}", process.log());
    Ok([name.into(), Unit::Seconds.show(took.as_secs_f64()), Unit::Bytes.show(peak)])
}
