//! The embedded database.

use std::{
    cell::Cell,
    collections::HashMap,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use rusqlite::{
    CachedStatement, ErrorCode, OpenFlags, ToSql,
    config::DbConfig,
    params_from_iter,
    types::{Assign, ValueRef},
};
use taskyard_core::TenantId;

use super::sql::{Connection, DbError, DbResult, EachRow, Read, Row, Sql, Table, Verb, Writes, list, names};

/// Readiness reads all of a file up to this size, once. That of a larger one would delay the start.
const SCANNED_BYTES: u64 = 32 << 20;

/// What a process has learned of its file's health. Its connections share it.
#[derive(Default)]
pub(crate) struct Health {
    scanned: AtomicBool,
    damage: OnceLock<String>,
}

pub(crate) struct Sqlite {
    health: Arc<Health>,
    db: rusqlite::Connection,
    lock_timeout: Duration,
    keyed: HashMap<(&'static str, Verb), String>,
}

thread_local! {
    /// When this thread stops waiting for another process's lock. SQLite's busy handler cannot hold state.
    static GIVE_UP_AT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Asks every millisecond. SQLite's own handler backs off to 100 ms, and so starves beside a busy process.
fn wait_for_lock(tries: i32) -> bool {
    thread::sleep(Duration::from_millis(1));
    GIVE_UP_AT.get().map_or(tries < 1000, |deadline| Instant::now() < deadline)
}

impl Sqlite {
    /// The file must exist.
    pub(crate) fn open(path: &Path, lock_timeout: Duration, health: Arc<Health>) -> DbResult<Self> {
        let mut db = rusqlite::Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
        db.busy_handler(Some(wait_for_lock))?;
        db.set_prepared_statement_cache_capacity(64);
        // Otherwise a statement with a bound `LIMIT` is planned again each time that it runs.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let mut sqlite = Self { health, db, lock_timeout, keyed: HashMap::new() };
        sqlite.use_wal()?;
        // `fullfsync` is what makes a commit durable on macOS. A page that many commits change is copied once for each
        // checkpoint, so rare ones save work; but each stops the writer for longer.
        sqlite.script(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 4000;
             PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY",
        )?;
        Ok(sqlite)
    }

    /// A database in `folder` that nobody else can open, and that goes with the connection, even in a crash.
    pub(crate) fn nameless(folder: &Path) -> anyhow::Result<Self> {
        let file = tempfile::NamedTempFile::new_in(folder)?;
        let db = rusqlite::Connection::open(file.path())?;
        db.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY")?;
        Ok(Self { health: Arc::default(), db, lock_timeout: Duration::ZERO, keyed: HashMap::new() })
    }

    /// Two processes that switch a new file at once get a refusal that the busy handler does not see.
    fn use_wal(&self) -> DbResult<()> {
        let deadline = Instant::now() + self.lock_timeout;
        loop {
            match self.db.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
                Ok(mode) if mode == "wal" => return Ok(()),
                Ok(mode) => return Err(DbError::Fault(format!("the file cannot use WAL mode, only {mode}"))),
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline =>
                {
                    thread::sleep(Duration::from_millis(5));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Runs `work`, and remembers any damage that it meets.
    fn watched<T>(&mut self, work: impl FnOnce(&mut Self) -> DbResult<T>) -> DbResult<T> {
        work(self).inspect_err(|error| {
            if let DbError::Damaged(cause) = error {
                self.health.damage.get_or_init(|| cause.clone());
            }
        })
    }

    fn begin_immediate(&mut self, patience: Duration) -> DbResult<()> {
        GIVE_UP_AT.set(Some(Instant::now() + patience));
        let begun = self.execute("BEGIN IMMEDIATE", &[]);
        GIVE_UP_AT.set(None);
        begun.map(drop)
    }

    fn prepare(&self, sql: &str) -> DbResult<CachedStatement<'_>> {
        // To SQLite `$2` is a name, numbered by first appearance. `?2` is the position that the caller means.
        Ok(self.db.prepare_cached(&sql.replace('$', "?"))?)
    }

    fn prepare_keyed(&mut self, table: &'static Table, verb: Verb) -> DbResult<CachedStatement<'_>> {
        let sql = self.keyed.entry((table.name, verb)).or_insert_with(|| {
            let given: Vec<_> = (1..=table.key.len()).map(|position| format!("?{position}")).collect();
            let select = format!("SELECT {} FROM {}", names(table.all()), table.name);
            match verb {
                Verb::Fetch => format!("{select} WHERE {}", table.at(&given)),
                Verb::FetchUnder => format!("{select} WHERE {}", table.under(&given)),
                Verb::Upsert => table.upsert_from(&format!("VALUES ({})", list(table.all().map(|_| "?".into())))),
                Verb::Delete => format!("DELETE FROM {} WHERE {}", table.name, table.at(&given)),
            }
        });
        Ok(self.db.prepare_cached(sql)?)
    }

    fn read_keyed(&mut self, table: &'static Table, verb: Verb, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()> {
        // Outside a transaction, each key would take the file's locks for itself.
        if keys.len() > 2 && self.db.is_autocommit() {
            self.begin_read()?;
            let read = self.read_keyed(table, verb, keys, each);
            self.rollback();
            return read;
        }
        self.watched(|db| {
            let mut statement = db.prepare_keyed(table, verb)?;
            keys.iter().try_for_each(|key| read_rows(&mut statement, key, each))
        })
    }
}

/// Runs one of SQLite's checks of its own file.
pub(crate) fn scan(db: &mut dyn Connection, pragma: &str) -> DbResult<()> {
    let findings = db.rows(pragma, &[], |row| Ok(row.text(0)?.replace('\n', " ")))?.join("; ");
    if findings == "ok" { Ok(()) } else { Err(DbError::Damaged(findings)) }
}

fn read_rows(statement: &mut CachedStatement, params: &[Sql], each: EachRow) -> DbResult<()> {
    let mut rows = statement.query(params_from_iter(params))?;
    while let Some(row) = rows.next()? {
        each(row)?;
    }
    Ok(())
}

impl Connection for Sqlite {
    fn query(&mut self, sql: &str, params: &[Sql], each: EachRow) -> DbResult<()> {
        self.watched(|db| read_rows(&mut db.prepare(sql)?, params, each))
    }

    fn execute(&mut self, sql: &str, params: &[Sql]) -> DbResult<u64> {
        self.watched(|db| Ok(db.prepare(sql)?.execute(params_from_iter(params))? as u64))
    }

    fn script(&mut self, sql: &str) -> DbResult<()> {
        self.watched(|sqlite| Ok(sqlite.db.execute_batch(sql)?))
    }

    fn fetch(&mut self, table: &'static Table, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()> {
        self.read_keyed(table, Verb::Fetch, keys, each)
    }

    fn fetch_under(&mut self, table: &'static Table, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()> {
        self.read_keyed(table, Verb::FetchUnder, keys, each)
    }

    fn write(&mut self, writes: &Writes) -> DbResult<()> {
        self.watched(|db| {
            for (table, verb, rows) in &writes.0 {
                let mut statement = db.prepare_keyed(table, *verb)?;
                for row in rows {
                    statement.execute(params_from_iter(row))?;
                }
            }
            Ok(())
        })
    }

    fn require_sound(&mut self) -> DbResult<()> {
        self.watched(|sqlite| {
            if let Some(cause) = sqlite.health.damage.get() {
                return Err(DbError::Damaged(cause.clone()));
            }
            // An open connection goes on answering from its cache and from the WAL.
            match sqlite.db.path().map(|path| std::fs::metadata(path).map(|file| file.len())) {
                Some(Ok(0)) => Err(DbError::Damaged("its file was emptied".into())),
                Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => {
                    Err(DbError::Damaged("its file was removed".into()))
                }
                Some(Ok(..=SCANNED_BYTES)) if !sqlite.health.scanned.swap(true, Ordering::Relaxed) => {
                    scan(sqlite, "PRAGMA quick_check(1)")
                }
                _ => Ok(()),
            }
        })
    }

    fn begin_read(&mut self) -> DbResult<()> {
        self.execute("BEGIN", &[]).map(drop)
    }

    fn begin_write(&mut self, _: &[&TenantId], first: &mut [(Read, EachRow)]) -> DbResult<Vec<TenantId>> {
        self.begin_immediate(self.lock_timeout)?;
        self.read(first).inspect_err(|_| self.rollback()).map(|()| Vec::new())
    }

    fn begin_migration(&mut self) -> DbResult<()> {
        self.begin_immediate(Duration::from_secs(600))
    }

    fn be_patient(&mut self) -> DbResult<()> {
        Ok(())
    }

    fn commit(&mut self) -> DbResult<()> {
        self.execute("COMMIT", &[]).map(drop)
    }

    fn rollback(&mut self) {
        if !self.db.is_autocommit()
            && let Err(error) = self.execute("ROLLBACK", &[])
        {
            tracing::warn!(cause = error.to_string(), "rollback failed");
        }
    }
}

impl ToSql for Sql<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Sql::Null => parameter.assign_null(),
            Sql::Int(value) => parameter.assign_int(*value),
            Sql::Text(text) => parameter.assign_transient_text(text),
        }
    }
}

impl Row for rusqlite::Row<'_> {
    fn get(&self, column: usize) -> DbResult<Sql<'_>> {
        Ok(match self.get_ref(column)? {
            ValueRef::Null => Sql::Null,
            ValueRef::Integer(value) => Sql::Int(value),
            ValueRef::Real(_) => return Err(DbError::Fault("the store has no real numbers".into())),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                str::from_utf8(bytes).map_err(|error| DbError::Damaged(error.to_string()))?.into()
            }
        })
    }
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        let cause = error.to_string();
        match error.sqlite_error_code() {
            Some(DiskFull) => Self::Full(cause),
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(cause),
            Some(
                DatabaseBusy
                | DatabaseLocked
                | SystemIoFailure
                | CannotOpen
                | ReadOnly
                | OutOfMemory
                | FileLockingProtocolFailed,
            ) => Self::Away(cause),
            _ => Self::Fault(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;

    #[test]
    fn a_statement_is_planned_once_whatever_its_limit() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut db = Sqlite::open(file.path(), Duration::from_secs(1), Arc::default()).unwrap();
        db.script("CREATE TABLE numbers (n INTEGER); INSERT INTO numbers VALUES (1), (2), (3)").unwrap();
        let sql = "SELECT n FROM numbers LIMIT $1";

        for limit in 1..=3_usize {
            let rows = (&mut db as &mut dyn Connection).rows(sql, &[limit.into()], |row| row.int(0)).unwrap();
            assert_eq!(rows.len(), limit);
        }

        assert_eq!(db.prepare(sql).unwrap().get_status(StatementStatus::RePrepare), 0);
    }
}
