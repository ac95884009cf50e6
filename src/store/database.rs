//! Which database the settings name, and its schema.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};

use super::{
    postgres::{Postgres, Target},
    sql::{Connection, DbResult},
    sqlite::Sqlite,
};
use crate::config::Settings;

macro_rules! migrations {
    ($($file:literal),*) => {
        &[$((
            include_str!(concat!("../../migrations/sqlite/", $file)),
            include_str!(concat!("../../migrations/postgres/", $file)),
        )),*]
    };
}

/// For SQLite and for PostgreSQL, in order. A released one is never edited.
const MIGRATIONS: &[(&str, &str)] = migrations!("0001_records.sql", "0002_fleet_tasks.sql", "0003_events.sql");
pub(super) const SCHEMA_VERSION: i64 = MIGRATIONS.len() as i64;

const FILE_NAME: &str = "taskyard.db";

#[derive(Clone)]
enum Engine {
    Sqlite(PathBuf),
    Postgres(Arc<Target>),
}

/// A database to connect to. Its methods block, so async code calls them from a thread of their own.
#[derive(Clone)]
pub struct Database {
    engine: Engine,
    pub(super) lock_timeout: Duration,
}

impl Database {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let engine = match settings.database_url.as_deref().map(|url| (url, url.split_once("://"))) {
            None => Engine::Sqlite(settings.data_dir.join(FILE_NAME)),
            Some((_, Some(("sqlite", path)))) if !path.is_empty() => Engine::Sqlite(path.into()),
            Some((url, Some(("postgres" | "postgresql", _)))) => Engine::Postgres(Arc::new(Target::parse(url)?)),
            Some(_) => bail!("database_url must be sqlite://PATH or postgres://USER@HOST/DATABASE."),
        };
        Ok(Self { engine, lock_timeout: Duration::from_secs(settings.database.lock_timeout_seconds) })
    }

    /// The SQLite file, if that is the engine.
    pub fn file(&self) -> Option<&Path> {
        match &self.engine {
            Engine::Sqlite(path) => Some(path),
            Engine::Postgres(_) => None,
        }
    }

    pub(super) fn connect(&self) -> DbResult<Box<dyn Connection>> {
        Ok(match &self.engine {
            Engine::Sqlite(path) => Box::new(Sqlite::open(path, self.lock_timeout)?),
            Engine::Postgres(target) => Box::new(Postgres::new(target.clone(), 2 * self.lock_timeout)?),
        })
    }

    /// Connects, first making the database or bringing its schema up to date.
    pub(super) fn open(&self) -> anyhow::Result<Box<dyn Connection>> {
        let opened = || -> anyhow::Result<_> {
            if let Some(path) = self.file() {
                create_private(path)?;
            }
            let mut db = self.connect()?;
            // The usual start changes nothing, and so need not wait for the lock.
            if schema_version(&mut *db).ok() != Some(SCHEMA_VERSION) {
                self.migrate(&mut *db).inspect_err(|_| db.rollback())?;
            }
            Ok(db)
        };
        opened().with_context(|| match self.file() {
            Some(path) => format!("cannot open the database {}", path.display()),
            None => "cannot open the PostgreSQL database of database_url".into(),
        })
    }

    fn migrate(&self, db: &mut dyn Connection) -> anyhow::Result<()> {
        db.begin_migration()?;
        db.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
        let current = schema_version(db)?;
        if current > SCHEMA_VERSION {
            bail!(
                "its schema is version {current}, and this taskyard knows only {SCHEMA_VERSION}. Run a newer release."
            );
        }
        for (version, (sqlite, postgres)) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > current) {
            db.script(if self.file().is_some() { sqlite } else { postgres })
                .with_context(|| format!("migration {version} failed"))?;
            db.execute("INSERT INTO migrations VALUES ($1)", &[version.into()])?;
        }
        Ok(db.commit()?)
    }
}

fn schema_version(db: &mut dyn Connection) -> DbResult<i64> {
    db.row("SELECT COALESCE(MAX(version), 0) FROM migrations", &[], |row| row.int(0))
}

/// Makes an empty file that only its owner can read, unless there is one. SQLite gives its WAL the same mode.
///
/// An existing file is never opened here: closing it would drop the locks that this process holds on it.
pub(super) fn create_private(path: &Path) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
