//! The little that the store asks of a database. Queries are written once, with `$1` placeholders.

use std::borrow::Cow;

use taskyard_core::{Code, Error, TenantId, Timestamp};

pub(crate) const WAY_BACK: &str = "Stop the service, keep a copy of the database, and restore the latest backup as \
    docs/storage.md says. `taskyard check` shows what is damaged, and `taskyard export archive` saves a tenant that is not.";

pub(crate) type DbResult<T> = Result<T, DbError>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum DbError {
    /// The database cannot be reached, or did not answer in time.
    #[error("{0}")]
    Away(String),
    #[error("{0}")]
    Full(String),
    /// A statement is wrong.
    #[error("{0}")]
    Fault(String),
    /// A record is JSON, and yet not of its kind's type.
    #[error("{0}")]
    Unreadable(String),
    /// What was read is not what was written.
    #[error("the database is damaged ({0}). {WAY_BACK}")]
    Damaged(String),
}

impl DbError {
    /// Whether it is about some of the data, so that work which needs none of that can go on.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::Unreadable(_) | Self::Damaged(_))
    }
}

impl From<serde_json::Error> for DbError {
    fn from(error: serde_json::Error) -> Self {
        let cause = format!("a record is not in the stored format: {error}");
        // No release writes a record that is not JSON.
        if error.is_data() { Self::Unreadable(cause) } else { Self::Damaged(cause) }
    }
}

impl From<DbError> for Error {
    fn from(error: DbError) -> Self {
        let problem = match &error {
            DbError::Away(_) => "The database is not available",
            DbError::Full(_) => "The database has no room to write",
            DbError::Fault(cause) => return Self::internal(cause),
            DbError::Damaged(_) | DbError::Unreadable(_) => {
                tracing::error!(cause = error.to_string(), "database damaged");
                metrics::counter!("taskyard_database_damage_total").increment(1);
                let message = "The database is damaged. Its operator must run `taskyard check` and restore a backup.";
                return Self::new(Code::InternalError, message);
            }
        };
        tracing::warn!(cause = error.to_string(), "database unavailable");
        Self::new(Code::Unavailable, format_args!("{problem}, and nothing was changed. Try again shortly."))
    }
}

/// A value on its way to or from the database.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Sql<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
}

impl Sql<'_> {
    pub(crate) fn into_owned(self) -> Sql<'static> {
        match self {
            Self::Null => Sql::Null,
            Self::Int(value) => Sql::Int(value),
            Self::Text(text) => Sql::Text(Cow::Owned(text.into_owned())),
        }
    }
}

macro_rules! sql_from {
    ($($value:ident: $from:ty => $sql:expr;)*) => {$(
        impl<'a> From<$from> for Sql<'a> {
            fn from($value: $from) -> Self {
                $sql
            }
        }
    )*};
}

sql_from! {
    value: i64 => Sql::Int(value);
    value: usize => Sql::Int(i64::try_from(value).unwrap_or(i64::MAX));
    value: bool => Sql::Int(value.into());
    value: Timestamp => Sql::Int(value.millis());
    value: &'a str => Sql::Text(value.into());
    value: String => Sql::Text(value.into());
    value: &'a TenantId => Sql::Text(value.as_str().into());
}

impl<'a, T: Into<Sql<'a>>> From<Option<T>> for Sql<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// One row of a result. On PostgreSQL, cast a `SUM` to `BIGINT`.
pub(crate) trait Row {
    fn get(&self, column: usize) -> DbResult<Sql<'_>>;

    fn maybe_int(&self, column: usize) -> DbResult<Option<i64>> {
        match self.get(column)? {
            Sql::Null => Ok(None),
            Sql::Int(value) => Ok(Some(value)),
            _ => Err(mistyped(column, "an integer")),
        }
    }

    fn maybe_text(&self, column: usize) -> DbResult<Option<Cow<'_, str>>> {
        match self.get(column)? {
            Sql::Null => Ok(None),
            Sql::Text(text) => Ok(Some(text)),
            _ => Err(mistyped(column, "text")),
        }
    }

    fn int(&self, column: usize) -> DbResult<i64> {
        self.maybe_int(column)?.ok_or_else(|| mistyped(column, "an integer"))
    }

    fn text(&self, column: usize) -> DbResult<Cow<'_, str>> {
        self.maybe_text(column)?.ok_or_else(|| mistyped(column, "text"))
    }

    fn maybe_time(&self, column: usize) -> DbResult<Option<Timestamp>> {
        Ok(self.maybe_int(column)?.map(Timestamp::from_millis))
    }

    fn time(&self, column: usize) -> DbResult<Timestamp> {
        self.int(column).map(Timestamp::from_millis)
    }
}

fn mistyped(column: usize, wanted: &str) -> DbError {
    DbError::Fault(format!("column {column} is not {wanted}"))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Type {
    Int,
    Text,
}

/// A table that is read and written by its primary key, many rows at a time. A row is its key, then its columns.
#[derive(Debug)]
pub(crate) struct Table {
    pub name: &'static str,
    pub key: &'static [(&'static str, Type)],
    pub columns: &'static [(&'static str, Type)],
}

impl Table {
    pub(crate) fn all(&self) -> impl Iterator<Item = &(&'static str, Type)> {
        self.key.iter().chain(self.columns)
    }

    /// The condition that a row's key is the `given` values, one for each column.
    pub(crate) fn at(&self, given: &[String]) -> String {
        let tests = self.key.iter().zip(given).map(|((name, _), value)| format!("{name} = {value}"));
        tests.collect::<Vec<_>>().join(" AND ")
    }

    /// The condition that it is those, but for a `/` and anything after the last. `0` is the character after `/`.
    pub(crate) fn under(&self, given: &[String]) -> String {
        let last = self.key.len() - 1;
        let (name, value) = (self.key[last].0, &given[last]);
        format!("{} AND {name} >= {value} || '/' AND {name} < {value} || '0'", self.at(&given[..last]))
    }

    /// An insert of `source` that replaces the rows whose keys exist.
    pub(crate) fn upsert_from(&self, source: &str) -> String {
        let updates = list(self.columns.iter().map(|(name, _)| format!("{name} = excluded.{name}")));
        let (table, all, key) = (self.name, names(self.all()), names(self.key));
        format!("INSERT INTO {table} ({all}) {source} ON CONFLICT ({key}) DO UPDATE SET {updates}")
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub(crate) fn names<'a>(columns: impl IntoIterator<Item = &'a (&'static str, Type)>) -> String {
    list(columns.into_iter().map(|(name, _)| (*name).to_owned()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Verb {
    Fetch,
    FetchUnder,
    Upsert,
    Delete,
}

/// Rows to write, grouped so that each table and verb is one statement.
#[derive(Default)]
pub(crate) struct Writes<'a>(pub Vec<(&'static Table, Verb, Vec<Vec<Sql<'a>>>)>);

impl<'a> Writes<'a> {
    pub(crate) fn push(&mut self, table: &'static Table, verb: Verb, row: Vec<Sql<'a>>) {
        match self.0.iter_mut().find(|group| group.0.name == table.name && group.1 == verb) {
            Some(group) => group.2.push(row),
            None => self.0.push((table, verb, vec![row])),
        }
    }
}

pub(crate) type EachRow<'a> = &'a mut dyn FnMut(&dyn Row) -> DbResult<()>;

/// A read that is known before its transaction begins, and so can travel with the beginning.
#[derive(Clone, Copy)]
pub(crate) enum Read<'a> {
    /// A query that takes no parameters.
    Query(&'a str),
    Fetch(&'static Table, &'a [Vec<Sql<'a>>]),
}

/// A connection, used from one of the store's own threads. Every call blocks.
pub(crate) trait Connection: Send {
    fn query(&mut self, sql: &str, params: &[Sql], each: EachRow) -> DbResult<()>;

    /// Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Sql]) -> DbResult<u64>;

    /// Runs statements that take no parameters.
    fn script(&mut self, sql: &str) -> DbResult<()>;

    /// Reads the whole rows that have these keys, in any order.
    fn fetch(&mut self, table: &'static Table, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()>;

    /// The same for the rows whose keys are one of these, then `/` and anything. Each is one seek in the index.
    fn fetch_under(&mut self, table: &'static Table, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()>;

    fn write(&mut self, writes: &Writes) -> DbResult<()>;

    /// Starts a transaction that sees one snapshot.
    fn begin_read(&mut self) -> DbResult<()>;

    /// Starts a transaction that excludes other writers of `tenants`, and then makes the reads in `first`. Returns the
    /// tenants that it could not lock soon.
    fn begin_write(&mut self, tenants: &[&TenantId], first: &mut [(Read, EachRow)]) -> DbResult<Vec<TenantId>>;

    /// Starts a transaction that excludes other migrations.
    fn begin_migration(&mut self) -> DbResult<()>;

    /// Lifts the time limits for the rest of this transaction, for work as large as a tenant.
    fn be_patient(&mut self) -> DbResult<()>;

    fn commit(&mut self) -> DbResult<()>;

    /// Ends the transaction, if there is one.
    fn rollback(&mut self);

    /// Fails if the database is known to be damaged, whichever connection found that out.
    fn require_sound(&mut self) -> DbResult<()> {
        Ok(())
    }

    /// Makes reads one after another.
    fn read(&mut self, reads: &mut [(Read, EachRow)]) -> DbResult<()> {
        reads.iter_mut().try_for_each(|(read, each)| match *read {
            Read::Query(sql) => self.query(sql, &[], *each),
            Read::Fetch(table, keys) => self.fetch(table, keys, *each),
        })
    }
}

impl dyn Connection + '_ {
    /// Every row of a query, read by `read`.
    pub(crate) fn rows<T>(
        &mut self,
        sql: &str,
        params: &[Sql],
        read: impl Fn(&dyn Row) -> DbResult<T>,
    ) -> DbResult<Vec<T>> {
        let mut rows = Vec::new();
        self.query(sql, params, &mut |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    /// The row of a query that always has one.
    pub(crate) fn row<T>(&mut self, sql: &str, params: &[Sql], read: impl Fn(&dyn Row) -> DbResult<T>) -> DbResult<T> {
        self.rows(sql, params, read)?.pop().ok_or_else(|| DbError::Fault(format!("no row from: {sql}")))
    }

    /// Runs several queries on one snapshot.
    pub(crate) fn in_snapshot<T, E: From<DbError>>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.begin_read()?;
        let result = read(self);
        self.rollback();
        result
    }
}
