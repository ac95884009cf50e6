//! One row to a durable commit, straight to the database: the least that a write can cost.

use anyhow::{Result, ensure};

use super::Sample;
use crate::{
    Bench,
    compare::Load,
    load::drive,
    meter::Meter,
    postgres::{self, Scratch},
};

fn row(sample: &Sample) -> String {
    sample.result["structuredContent"]["data"]["task"].to_string()
}

pub fn sqlite_commit(bench: &Bench, sample: &Sample) -> Result<Load<'static>> {
    let (folder, body) = (bench.folder()?, row(sample));
    let database = rusqlite::Connection::open(folder.path().join("raw.db"))?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE raw (id INTEGER PRIMARY KEY, body TEXT)",
    )?;
    Ok(Load::new("raw SQLite commit", async move |budget| {
        let _kept = &folder;
        let mut insert = [database.prepare_cached("INSERT INTO raw (body) VALUES (?)")?];
        drive(&Meter::of(std::process::id()), &mut insert, budget, async |insert, _| {
            ensure!(insert.execute([&body])? == 1, "No row was stored");
            Ok(())
        })
        .await
    }))
}

pub async fn postgres_commit(scratch: &Scratch, sample: &Sample) -> Result<Load<'static>> {
    let (client, body) = (postgres::connect(&scratch.url).await?, row(sample));
    client.batch_execute("CREATE TABLE raw (id BIGSERIAL PRIMARY KEY, body TEXT)").await?;
    let insert = client.prepare("INSERT INTO raw (body) VALUES ($1)").await?;
    let meter = Meter::of(std::process::id()).with_postgres(scratch.postmaster);
    Ok(Load::new("raw PostgreSQL commit", async move |budget| {
        drive(&meter, &mut [()], budget, async |_, _| {
            ensure!(client.execute(&insert, &[&body]).await? == 1, "No row was stored");
            Ok(())
        })
        .await
    }))
}
