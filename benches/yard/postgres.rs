//! A scratch database on the server that `TASKYARD_BENCH_DATABASE_URL` names.

use anyhow::{Context, Result};
use tokio_postgres::{Client, NoTls};
use url::Url;

use crate::meter;

pub struct Scratch {
    pub url: String,
    /// The server's first process, if it runs on this machine.
    pub postmaster: Option<u32>,
}

pub fn server_url() -> Result<String, &'static str> {
    std::env::var("TASKYARD_BENCH_DATABASE_URL").ok().filter(|url| !url.is_empty()).ok_or(
        "Set `TASKYARD_BENCH_DATABASE_URL` to a PostgreSQL on this machine, as a user who may create a database.",
    )
}

pub async fn connect(url: &str) -> Result<Client> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.context("Cannot reach PostgreSQL")?;
    tokio::spawn(connection);
    Ok(client)
}

/// Runs `work` on a new database, and drops that afterwards.
pub async fn with_scratch<T>(server_url: &str, work: impl AsyncFnOnce(&Scratch) -> Result<T>) -> Result<T> {
    let (admin, name) = (connect(server_url).await?, format!("taskyard_bench_{}", uuid::Uuid::new_v4().simple()));
    let mut url = Url::parse(server_url)?;
    url.set_path(&name);
    let backend = admin.query_one("SELECT pg_backend_pid()", &[]).await?.get::<_, i32>(0).cast_unsigned();
    let is_here = meter::status(backend, "Name").is_some_and(|name| name.starts_with("post"));
    let scratch = Scratch { url: url.into(), postmaster: meter::parent(backend).filter(|_| is_here) };
    admin.batch_execute(&format!("CREATE DATABASE {name}")).await?;
    let outcome = work(&scratch).await;
    admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await?;
    outcome
}
