//! Which database the settings name, and its schema.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use taskyard_core::Kind;

use super::{
    postgres::{Bell, Postgres, Target},
    sql::{Connection, DbError, DbResult},
    sqlite::{Health, Sqlite},
};
use crate::{Options, upgrade};

macro_rules! migrations {
    ($($file:literal),*) => {
        &[$((
            include_str!(concat!("../migrations/sqlite/", $file)),
            include_str!(concat!("../migrations/postgres/", $file)),
        )),*]
    };
}

/// For SQLite and for PostgreSQL, in order. A released one is never edited.
const MIGRATIONS: &[(&str, &str)] =
    migrations!("0001_records.sql", "0002_fleet_tasks.sql", "0003_events.sql", "0004_upgrades.sql");
pub(super) const SCHEMA_VERSION: i64 = MIGRATIONS.len() as i64;

const FILE_NAME: &str = "taskyard.db";
/// Where the service keeps the signing secret that it makes.
pub const SECRET_FILE: &str = "jwt-secret";
/// The added extension of the file that shows a SQLite database to have been there, should it go missing.
const SERVED: &str = "served";
const SERVED_TEXT: &str = "While this file is here, taskyard does not start without the database beside it.\n";

/// The table of the migrations that have run, under the name that is ours alone. Where we also hold the plain name,
/// this is a view of that table, since that is where the first release looks to learn that it must stop.
const LEDGER: &str = "taskyard_migrations";
const PLAIN_LEDGER: &str = "migrations";

#[derive(Clone)]
enum Engine {
    Sqlite(PathBuf, Arc<Health>),
    Postgres(Arc<Target>),
}

/// A database to connect to. Its methods block, so async code calls them from a thread of their own.
#[derive(Clone)]
pub struct Database {
    engine: Engine,
    pub(super) lock_timeout: Duration,
    /// The kinds of record that belong to no part.
    pub(super) kinds: &'static [Kind],
}

impl Database {
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        let engine = match options.url.as_deref().map(|url| (url, url.split_once("://"))) {
            None => Engine::Sqlite(options.data_dir.join(FILE_NAME), Arc::default()),
            Some((_, Some(("sqlite", path)))) if !path.is_empty() => Engine::Sqlite(path.into(), Arc::default()),
            Some((url, Some(("postgres" | "postgresql", _)))) => Engine::Postgres(Arc::new(Target::parse(url)?)),
            Some(_) => bail!("database_url must be sqlite://PATH or postgres://USER@HOST/DATABASE."),
        };
        Ok(Self { engine, lock_timeout: options.lock_timeout, kinds: options.kinds })
    }

    /// The SQLite file, if that is the engine.
    pub fn file(&self) -> Option<&Path> {
        match &self.engine {
            Engine::Sqlite(path, _) => Some(path),
            Engine::Postgres(_) => None,
        }
    }

    pub(super) fn bell(&self) -> Option<Bell> {
        match &self.engine {
            Engine::Postgres(target) => Some(Bell::new(target.clone(), 2 * self.lock_timeout)),
            _ => None,
        }
    }

    pub(super) fn connect(&self) -> DbResult<Box<dyn Connection>> {
        Ok(match &self.engine {
            Engine::Sqlite(path, health) => {
                refuse_if_lost(path)?;
                Box::new(Sqlite::open(path, self.lock_timeout, health.clone())?)
            }
            Engine::Postgres(target) => Box::new(Postgres::new(target.clone(), 2 * self.lock_timeout)?),
        })
    }

    /// Connects, first making the database or bringing it to today's format.
    pub(super) fn open(&self) -> anyhow::Result<Box<dyn Connection>> {
        let opened = || -> anyhow::Result<_> {
            if let Some(path) = self.file() {
                self.create(path)?;
            }
            let mut db = self.connect()?;
            // The usual start changes nothing, and so need not wait for the lock.
            if schema_version(&mut *db, LEDGER).ok() != Some(SCHEMA_VERSION) {
                self.migrate(&mut *db).inspect_err(|_| db.rollback())?;
            }
            upgrade::finish(&mut *db)?;
            self.file().into_iter().for_each(mark_as_served);
            Ok(db)
        };
        opened().with_context(|| format!("cannot open {}", self.describe()))
    }

    /// Where work that is as large as a tenant may keep a file.
    pub(super) fn scratch_folder(&self) -> PathBuf {
        self.file().and_then(Path::parent).map_or_else(std::env::temp_dir, Path::to_owned)
    }

    /// An empty SQLite database with our tables, whose file has no name.
    pub(super) fn scratch(&self) -> anyhow::Result<Box<dyn Connection>> {
        let mut db = Sqlite::nameless(&self.scratch_folder())?;
        MIGRATIONS.iter().try_for_each(|(sqlite, _)| db.script(sqlite))?;
        Ok(Box::new(db))
    }

    pub(super) fn describe(&self) -> String {
        match self.file() {
            Some(path) => format!("the database {}", path.display()),
            None => "the PostgreSQL database of database_url".into(),
        }
    }

    /// Makes the SQLite file, unless there is one. It appears with its header, so an empty file is never our doing.
    fn create(&self, path: &Path) -> anyhow::Result<()> {
        refuse_if_lost(path)?;
        match length(path) {
            Some(0) => tracing::warn!("{} is empty, so a new database starts in it.", path.display()),
            Some(_) => {}
            None => {
                let path = std::path::absolute(fs::read_link(path).map_or(path.into(), |to| path.with_file_name(to)))?;
                let folder = path.parent().context("it names no file")?;
                fs::create_dir_all(folder)?;
                // Only its owner can read it, and SQLite gives its WAL the same mode.
                let draft = tempfile::NamedTempFile::with_prefix_in("taskyard-new-", folder)?.into_temp_path();
                drop(Sqlite::open(&draft, self.lock_timeout, Arc::default())?);
                match draft.persist_noclobber(&path) {
                    Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => return Err(failed.error.into()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn has_column(&self, db: &mut dyn Connection, table: &str, column: &str) -> DbResult<bool> {
        let sql = match self.engine {
            Engine::Sqlite(..) => "SELECT COUNT(*) FROM pragma_table_info($1) WHERE name = $2",
            Engine::Postgres(_) => {
                "SELECT COUNT(*) FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname::text = $2"
            }
        };
        db.row(sql, &[table.into(), column.into()], |row| Ok(row.int(0)? > 0))
    }

    /// The version of the schema, which is 0 before the first start. One that is too new is refused.
    pub(super) fn known_version(&self, db: &mut dyn Connection) -> anyhow::Result<i64> {
        let version = if self.has_column(db, LEDGER, "version")? {
            schema_version(db, LEDGER)?
        } else if self.has_column(db, "service", "outage_until")? {
            schema_version(db, PLAIN_LEDGER)?
        } else {
            0
        };
        ensure!(
            version <= SCHEMA_VERSION,
            "its schema is version {version}, and this taskyard knows only {SCHEMA_VERSION}. Run a newer release."
        );
        Ok(version)
    }

    fn migrate(&self, db: &mut dyn Connection) -> anyhow::Result<()> {
        db.begin_migration()?;
        let (current, embedded) = (self.known_version(db)?, self.file().is_some());
        if let Some(file) = self.file().filter(|_| (1..SCHEMA_VERSION).contains(&current)) {
            // Our lock keeps out every writer meanwhile, so the copy has all that the older release acknowledged.
            let copy = file.with_added_extension("before-format-3");
            tracing::info!(target: upgrade::LOG_TARGET, "Copying the database to {}, before upgrading it.", copy.display());
            self.copy(&copy, &copy.with_added_extension("partial"))?;
        }
        if !self.has_column(db, LEDGER, "version")? {
            // In a schema that others may share, the plain name is left to them.
            let table = if embedded || current > 0 { PLAIN_LEDGER } else { LEDGER };
            db.script(&format!("CREATE TABLE IF NOT EXISTS {table} (version BIGINT PRIMARY KEY)"))?;
            if table != LEDGER {
                db.script(&format!("CREATE VIEW {LEDGER} AS SELECT version FROM {table}"))?;
            }
        }
        for (version, (sqlite, postgres)) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > current) {
            db.script(if embedded { sqlite } else { postgres }).map_err(|error| {
                let taken = if error.to_string().contains("already exists") { NAME_TAKEN } else { "" };
                anyhow::anyhow!("migration {version} failed: {error}{taken}")
            })?;
            // Only PostgreSQL writes through a view.
            let ledger = if embedded { PLAIN_LEDGER } else { LEDGER };
            db.execute(&format!("INSERT INTO {ledger} VALUES ($1)"), &[version.into()])?;
        }
        Ok(db.commit()?)
    }
}

const NAME_TAKEN: &str =
    ". Another application has that name. Give taskyard a database or a schema of its own, as docs/storage.md says.";

fn schema_version(db: &mut dyn Connection, ledger: &str) -> DbResult<i64> {
    db.row(&format!("SELECT COALESCE(MAX(version), 0) FROM {ledger}"), &[], |row| row.int(0))
}

pub(super) fn length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.len())
}

/// A full disk is no reason not to start, and the next start tries again.
fn mark_as_served(path: &Path) {
    let mark = path.with_added_extension(SERVED);
    if !mark.exists()
        && let Err(error) = fs::write(&mark, SERVED_TEXT)
    {
        tracing::warn!(cause = error.to_string(), "cannot write {}", mark.display());
    }
}

/// SQLite takes an empty or missing file for a new database, and deletes the WAL that may hold all that is left.
pub(super) fn refuse_if_lost(path: &Path) -> DbResult<()> {
    let mut wal = path.as_os_str().to_owned();
    wal.push("-wal");
    // In this order, since another process may be making all three.
    let has_served = path.with_added_extension(SERVED).exists();
    let has_wal = length(wal.as_ref()).is_some_and(|bytes| bytes > 0);
    let state = match length(path) {
        None if has_wal => "is missing, and its -wal file is not",
        None if has_served => "is missing from a folder where it has served",
        // Under another name and alone, it may be a file that someone made for us to fill.
        Some(0) if has_served || has_wal || path.ends_with(FILE_NAME) || path.with_file_name(SECRET_FILE).exists() => {
            "is empty"
        }
        _ => return Ok(()),
    };
    let path = path.display();
    Err(DbError::Damaged(format!(
        "{path} {state}; to start with no data instead, delete any {path}, {path}-wal and {path}.{SERVED}, and also \
         delete {SECRET_FILE} or change the secret, since the revocations are lost too"
    )))
}
