//! A store on either database, and the servers and commands that use it.

use std::{
    path::PathBuf,
    process::Command,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use taskyard_core::{Clock, Record};
use taskyard_fleet::Finished;
use taskyard_service::{
    Service,
    auth::{Caller, Scopes},
};
use tempfile::TempDir;

use crate::{
    Bench, postgres,
    report::count,
    seed::{self, Tasks},
    yard::{self, TENANT, Yard},
};

/// The memory that a server has, in bytes.
pub const CAP: f64 = (1 << 30) as f64;
/// A large store is a hundredth made by the rules, and this many copies of each of those tasks.
const COPIES: usize = 99;

/// One of the two databases.
pub struct Ground<'a> {
    pub bench: &'a Bench,
    postgres: Option<&'a str>,
    history: Option<Rc<Site>>,
}

pub struct Site {
    folder: TempDir,
    pub url: Option<String>,
}

impl<'a> Ground<'a> {
    pub fn new(bench: &'a Bench, postgres: Option<&'a str>) -> Self {
        Self { bench, postgres, history: None }
    }

    pub fn database(&self) -> &'static str {
        if self.postgres.is_some() { "PostgreSQL" } else { "SQLite" }
    }

    /// How long a steady load runs.
    pub fn spell(&self) -> Duration {
        Duration::from_millis(self.bench.scaled(2500, 300))
    }

    pub async fn empty(&self) -> Result<Site> {
        let mut site = Site { folder: self.bench.folder()?, url: None };
        if let Some(url) = self.postgres {
            let schema = format!("site_{}", uuid::Uuid::new_v4().simple());
            postgres::connect(url).await?.batch_execute(&format!("CREATE SCHEMA {schema}")).await?;
            let joint = if url.contains('?') { '&' } else { '?' };
            site.url = Some(format!("{url}{joint}options=-csearch_path%3D{schema}"));
        }
        Ok(site)
    }

    /// An empty store, and a server on it.
    pub async fn served(&self) -> Result<(Site, Yard)> {
        let site = self.empty().await?;
        let yard = site.serve(self.bench, &[]).await?;
        Ok((site, yard))
    }

    pub async fn seeded(&self, tasks: Tasks, size: usize) -> Result<Site> {
        let (site, began) = (self.empty().await?, Instant::now());
        let mut settings = yard::settings(site.folder.path())?;
        settings.database_url = site.url.clone();
        let service = Service::open(Arc::new(settings), Clock::system()).await?;
        let seeded = seed::fill(&service, tasks, size / (COPIES + 1)).await;
        let caller = Caller::local(TENANT.parse()?, "bench".parse()?, Scopes::ADMIN);
        let counted = service.write(&caller, |tx| {
            if let Some(old) = tx.get::<Finished>(&Finished::default().key())? {
                let [completed, failed] = [old.completed, old.failed].map(|count| count * (COPIES as u64 + 1));
                tx.fleet().put(Finished { completed, failed, ..old });
            }
            Ok(())
        });
        let counted = counted.await;
        service.shutdown().await;
        seeded.and(counted.map_err(Into::into))?;
        site.multiply().await?;
        eprintln!("limits: seeded {} tasks in {:.0?}", count(size), began.elapsed());
        Ok(site)
    }

    /// A million finished tasks, for the rows that change none of them.
    pub async fn history(&mut self) -> Result<(Rc<Site>, usize)> {
        let size = self.bench.size(1_000_000);
        let site = match self.history.take() {
            Some(site) => site,
            None => Rc::new(self.seeded(Tasks::Finished, size).await?),
        };
        Ok((self.history.insert(site).clone(), size))
    }
}

impl Site {
    /// A server that knows how much memory it has. It resolves once the tenant is in memory.
    pub async fn serve(&self, bench: &Bench, variables: &[(&str, &str)]) -> Result<Yard> {
        let url = self.url.as_deref().unwrap_or_default();
        let own = [("TASKYARD_MEMORY_TOTAL_BYTES", "1GiB"), ("TASKYARD_DATABASE_URL", url)];
        Yard::start(bench, self.folder.path(), &[&own, variables].concat()).await
    }

    /// A terminal command on the tenant.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = yard::binary(self.folder.path());
        command.envs(self.url.iter().map(|url| ("TASKYARD_DATABASE_URL", url))).args(arguments);
        command.args(["--tenant", TENANT]);
        command
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Copies each task under new ids, which differ from its own in their random end.
    async fn multiply(&self) -> Result<()> {
        let id = "substr(key, 1, 28) || CAST(10000000 + copy AS TEXT)";
        let columns = "tenant, live, expires_at, status, due_at, updated_at, zone_id, robot_id, work_at, measures, \
                       worker, task_type";
        let copy = format!(
            "WITH RECURSIVE copies (copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < {COPIES})
             INSERT INTO fleet_tasks ({columns}, key, work_id, body)
             SELECT {columns}, {id}, replace(work_id, key, {id}), replace(body, key, {id})
             FROM originals CROSS JOIN copies ORDER BY key, copy"
        );
        let script = format!("CREATE TEMP TABLE originals AS SELECT * FROM fleet_tasks; {copy}");
        let Some(url) = &self.url else {
            let file = rusqlite::Connection::open(self.file("taskyard.db"))?;
            let quickly = "PRAGMA journal_mode = OFF; PRAGMA cache_size = -400000";
            return file.execute_batch(&format!("{quickly}; {script}")).context("Cannot seed SQLite");
        };
        // It is quicker to build an index than to keep it up.
        let client = postgres::connect(url).await?;
        let list = "SELECT indexname::text, indexdef FROM pg_indexes
                    WHERE schemaname = current_schema() AND tablename = 'fleet_tasks' AND indexname NOT LIKE '%_pkey'";
        let indexes = client.query(list, &[]).await?;
        let drop: String = indexes.iter().map(|index| format!("DROP INDEX {};", index.get::<_, &str>(0))).collect();
        let make: String = indexes.iter().map(|index| format!("{};", index.get::<_, &str>(1))).collect();
        client.batch_execute(&format!("SET maintenance_work_mem = '256MB'; {drop} {script}; {make}")).await?;
        // Or else PostgreSQL would do this in the middle of a row.
        client.batch_execute("VACUUM ANALYZE fleet_tasks").await.context("Cannot seed PostgreSQL")
    }
}
