//! A database for one test.

use std::{path::Path, sync::LazyLock};

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::NoTls;

/// Runs what must go on while a test's own runtime is blocked.
pub(super) static BACKGROUND: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

/// The server that the suite runs against, if that is not SQLite.
pub fn postgres_url() -> Option<String> {
    std::env::var("TASKYARD_TEST_DATABASE_URL").ok().filter(|url| !url.is_empty())
}

/// A data folder and, on PostgreSQL, a schema. Dropping it removes both.
pub struct TestDatabase {
    folder: TempDir,
    schema: Option<String>,
}

impl TestDatabase {
    /// Of the kind that the suite runs against.
    pub async fn new() -> Self {
        let mut database = Self::sqlite();
        if postgres_url().is_some() {
            let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
            execute(&format!("CREATE SCHEMA {schema}")).await.expect("TASKYARD_TEST_DATABASE_URL is usable");
            database.schema = Some(schema);
        }
        database
    }

    pub fn sqlite() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), schema: None }
    }

    pub fn data_dir(&self) -> &Path {
        self.folder.path()
    }

    /// None on SQLite, whose file is in the data folder.
    pub fn url(&self) -> Option<String> {
        let (url, schema) = postgres_url().zip(self.schema.as_ref())?;
        Some(format!("{url}{}options=-csearch_path%3D{schema}", if url.contains('?') { '&' } else { '?' }))
    }

    /// The settings that lead here, with few connections, since many tests share the server.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut settings = vec![("data_dir".into(), self.data_dir().display().to_string())];
        settings.extend(self.url().map(|url| ("database_url".into(), url)));
        settings.extend(["database.writers", "database.readers"].map(|key| (key.into(), "2".into())));
        settings
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        if let Some(schema) = &self.schema {
            block_on(async { drop(execute(&format!("DROP SCHEMA {schema} CASCADE")).await) });
        }
    }
}

async fn execute(sql: &str) -> Result<(), tokio_postgres::Error> {
    let (client, connection) = tokio_postgres::connect(&postgres_url().unwrap_or_default(), NoTls).await?;
    tokio::spawn(connection);
    client.batch_execute(sql).await
}

/// For a `Drop`, which cannot wait on the test's own runtime.
pub(super) fn block_on(work: impl Future<Output = ()> + Send) {
    let run = || BACKGROUND.block_on(async { drop(tokio::time::timeout(super::PATIENCE, work).await) });
    std::thread::scope(|threads| drop(threads.spawn(run).join()));
}
