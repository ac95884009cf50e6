//! The embedded database.

use std::{
    cell::Cell,
    collections::HashMap,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use rusqlite::{
    CachedStatement, ErrorCode, ToSql, params_from_iter,
    types::{Assign, ValueRef},
};

use super::sql::{Connection, DbError, DbResult, EachRow, Read, Row, Sql, Table, Verb, Writes, list, names};
use crate::base::TenantId;

pub struct Sqlite {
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
    pub fn open(path: &Path, lock_timeout: Duration) -> DbResult<Self> {
        let mut db = rusqlite::Connection::open(path)?;
        db.busy_handler(Some(wait_for_lock))?;
        db.set_prepared_statement_cache_capacity(64);
        let mut sqlite = Self { db, lock_timeout, keyed: HashMap::new() };
        sqlite.use_wal()?;
        // `fullfsync` is what makes a commit durable on macOS.
        sqlite.script(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY",
        )?;
        Ok(sqlite)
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
            let by_key = table.key.iter().map(|(name, _)| format!("{name} = ?")).collect::<Vec<_>>().join(" AND ");
            match verb {
                Verb::Fetch => format!("SELECT {} FROM {} WHERE {by_key}", names(table.all()), table.name),
                Verb::Upsert => table.upsert_from(&format!("VALUES ({})", list(table.all().map(|_| "?".into())))),
                Verb::Delete => format!("DELETE FROM {} WHERE {by_key}", table.name),
            }
        });
        Ok(self.db.prepare_cached(sql)?)
    }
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
        read_rows(&mut self.prepare(sql)?, params, each)
    }

    fn execute(&mut self, sql: &str, params: &[Sql]) -> DbResult<u64> {
        Ok(self.prepare(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn script(&mut self, sql: &str) -> DbResult<()> {
        Ok(self.db.execute_batch(sql)?)
    }

    fn fetch(&mut self, table: &'static Table, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()> {
        let mut statement = self.prepare_keyed(table, Verb::Fetch)?;
        keys.iter().try_for_each(|key| read_rows(&mut statement, key, each))
    }

    fn write(&mut self, writes: &Writes) -> DbResult<()> {
        for (table, verb, rows) in &writes.0 {
            let mut statement = self.prepare_keyed(table, *verb)?;
            for row in rows {
                statement.execute(params_from_iter(row))?;
            }
        }
        Ok(())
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
                str::from_utf8(bytes).map_err(|error| DbError::Fault(error.to_string()))?.into()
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
