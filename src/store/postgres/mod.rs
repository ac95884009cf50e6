//! PostgreSQL, the engine that replicas share.

mod target;
mod values;

use std::{collections::HashMap, error::Error as _, pin::pin, sync::Arc, time::Duration};

use futures::{
    TryStreamExt,
    future::{try_join, try_join_all},
};
pub use target::Target;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, Statement, error::SqlState, types::ToSql};

use super::sql::{Connection, DbError, DbResult, EachRow, Sql, Table, Type, Verb, Writes, list, names};
use crate::base::TenantId;

/// How long one held tenant may keep the rest of a batch waiting before the batch goes on without it.
const LOCK_WAIT_MS: u32 = 250;
const ROWS_PER_STATEMENT: usize = 2000;

/// A connection that makes itself again after a failure. Its socket is driven by the thread that calls it, so a
/// statement crosses no threads.
pub struct Postgres {
    target: Arc<Target>,
    /// Past this the server ends a stalled statement or transaction, and so frees its locks.
    stall_timeout: Duration,
    session: Option<Session>,
    in_transaction: bool,
    patient: bool,
    runtime: Runtime,
}

struct Session {
    client: Client,
    driver: tokio::task::JoinHandle<()>,
    statements: HashMap<String, Statement>,
    /// The longest silence from the server.
    deadline: Duration,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

enum Failure {
    Server(tokio_postgres::Error),
    Silence,
    Reader(DbError),
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    tokio::time::timeout(limit, work).await.map_err(|_| Failure::Silence)?.map_err(Failure::Server)
}

impl Session {
    async fn open(target: &Target, stall_timeout: Duration) -> Result<Self, Failure> {
        let (client, connection) = within(stall_timeout, target.config.connect(target.tls.clone())).await?;
        // The client's next call reports whatever ended the connection.
        let driver = tokio::spawn(async { drop(connection.await) });
        let session = Self { client, driver, statements: HashMap::new(), deadline: stall_timeout };
        // Planning costs more than running these statements, so each is planned once. All are meant to use an
        // index, and a plan made while a table was still empty would otherwise scan it for ever.
        let stall = stall_timeout.as_millis();
        session
            .script(&format!(
                "SET lock_timeout = {LOCK_WAIT_MS}; SET statement_timeout = {stall}; SET tcp_user_timeout = {stall};
                 SET idle_in_transaction_session_timeout = {stall};
                 SET default_transaction_isolation = 'read committed';
                 SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off;
                 SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
                 SELECT set_config('synchronous_commit', 'on', false)
                 WHERE current_setting('synchronous_commit') = 'off'"
            ))
            .await?;
        Ok(session)
    }

    async fn script(&self, sql: &str) -> Result<(), Failure> {
        within(self.deadline, self.client.batch_execute(sql)).await
    }

    async fn prepare(&mut self, sql: &str) -> Result<Statement, Failure> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = within(self.deadline, self.client.prepare(sql)).await?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    async fn query<P: ToSql>(&mut self, sql: &str, params: &[P], each: EachRow<'_>) -> Result<(), Failure> {
        let statement = self.prepare(sql).await?;
        let params = params.iter().map(|param| param as &dyn ToSql);
        let mut rows = pin!(within(self.deadline, self.client.query_raw(&statement, params)).await?);
        while let Some(row) = within(self.deadline, rows.try_next()).await? {
            each(&row).map_err(Failure::Reader)?;
        }
        Ok(())
    }

    /// Begins and locks in one round trip. A tenant with no row gets one first, to have something to lock.
    async fn lock(&mut self, ids: &[Sql<'_>]) -> Result<(), Failure> {
        let lock = self.prepare("SELECT FROM tenants WHERE id = ANY($1) ORDER BY id FOR UPDATE").await?;
        let params = [&ids as &(dyn ToSql + Sync)];
        let begun = try_join(self.client.batch_execute("BEGIN"), self.client.execute(&lock, &params));
        let ((), mut locked) = within(self.deadline, begun).await?;
        while locked < ids.len() as u64 {
            // Afresh, so that the locks are still taken in order.
            self.script("ROLLBACK; BEGIN").await?;
            let create = "INSERT INTO tenants SELECT unnest($1::text[]), 0, 0, 0 ON CONFLICT DO NOTHING";
            within(self.deadline, self.client.execute(create, &params)).await?;
            locked = within(self.deadline, self.client.execute(&lock, &params)).await?;
        }
        Ok(())
    }
}

impl Postgres {
    pub fn new(target: Arc<Target>, stall_timeout: Duration) -> DbResult<Self> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(|e| DbError::Away(e.to_string()))?;
        Ok(Self { target, stall_timeout, session: None, in_transaction: false, patient: false, runtime })
    }

    /// Runs `work` on the session. Outside a transaction, a connection found dead is made again once: whatever
    /// runs there is safe to repeat.
    fn run<T>(&mut self, mut work: impl AsyncFnMut(&mut Session) -> Result<T, Failure>) -> DbResult<T> {
        let mut may_retry = !self.in_transaction && self.session.is_some();
        loop {
            if self.in_transaction && self.session.is_none() {
                return Err(DbError::Away("the connection was lost in a transaction".into()));
            }
            let outcome = self.runtime.block_on(async {
                let session = match &mut self.session {
                    Some(session) => session,
                    none => none.insert(Session::open(&self.target, self.stall_timeout).await?),
                };
                // A second more than the server's own limit, whose error says more than silence does.
                let limit = if self.patient { Duration::from_secs(3600) } else { self.stall_timeout };
                session.deadline = limit + Duration::from_secs(1);
                work(session).await
            });
            let error = match outcome {
                Ok(value) => return Ok(value),
                Err(Failure::Reader(error)) => return Err(error),
                Err(Failure::Silence) => {
                    self.disconnect();
                    return Err(DbError::Away("PostgreSQL did not answer in time".into()));
                }
                Err(Failure::Server(error)) => error,
            };
            let lost = ends_session(&error);
            if lost {
                self.disconnect();
            }
            if !(lost && std::mem::take(&mut may_retry)) {
                return Err(classify(&error));
            }
        }
    }

    fn disconnect(&mut self) {
        self.session = None;
        // Lets the runtime drop the socket now, so that the server frees our locks.
        self.runtime.block_on(tokio::task::yield_now());
    }

    fn begin(&mut self, sql: &str) -> DbResult<()> {
        let begun = self.script(sql);
        self.in_transaction = true;
        begun.inspect_err(|_| self.rollback())
    }
}

/// A read-only server is a primary that was demoted: a new connection may find its successor.
fn ends_session(error: &tokio_postgres::Error) -> bool {
    match error.as_db_error() {
        Some(refusal) => {
            matches!(refusal.severity(), "FATAL" | "PANIC") || *refusal.code() == SqlState::READ_ONLY_SQL_TRANSACTION
        }
        None => !error.source().is_some_and(|cause| cause.is::<values::Unsupported>()),
    }
}

fn classify(error: &tokio_postgres::Error) -> DbError {
    // The server's detail line may quote users' data, so it stays out of the log.
    let cause = match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => format!("{} ({})", refusal.message(), refusal.code().code()),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    };
    match error.code().map(SqlState::code) {
        Some("53100") => DbError::Full(cause),
        _ if ends_session(error) => DbError::Away(cause),
        // Connection, rollback, resources, locks, cancellation and I/O.
        Some(code) if ["08", "40", "53", "55", "57", "58"].iter().any(|class| code.starts_with(class)) => {
            DbError::Away(cause)
        }
        _ => DbError::Fault(cause),
    }
}

/// A statement that takes one array for each column.
fn keyed_sql(table: &Table, verb: Verb) -> String {
    let columns: Vec<_> = if verb == Verb::Upsert { table.all().collect() } else { table.key.iter().collect() };
    let arrays = list(columns.iter().zip(1..).map(|((_, kind), position)| match kind {
        Type::Int => format!("${position}::int8[]"),
        Type::Text => format!("${position}::text[]"),
    }));
    let (name, key, given) = (table.name, names(table.key), format!("SELECT * FROM unnest({arrays})"));
    match verb {
        // The LIMIT keeps the planner to one look-up for each key, whatever it thinks of the table's size.
        Verb::Fetch => format!(
            "SELECT found.* FROM ({given}) AS wanted ({key}),
             LATERAL (SELECT {} FROM {name} WHERE ({key}) = ({}) LIMIT 1) AS found",
            names(table.all()),
            list(table.key.iter().map(|(column, _)| format!("wanted.{column}"))),
        ),
        Verb::Upsert => table.upsert_from(&given),
        Verb::Delete => format!("DELETE FROM {name} WHERE ({key}) IN ({given})"),
    }
}

fn by_column<'a>(rows: &'a [Vec<Sql<'a>>]) -> Vec<Vec<&'a Sql<'a>>> {
    (0..rows.first().map_or(0, Vec::len)).map(|column| rows.iter().map(|row| &row[column]).collect()).collect()
}

impl Connection for Postgres {
    fn query(&mut self, sql: &str, params: &[Sql], each: EachRow) -> DbResult<()> {
        let mut started = false;
        self.run(async |session| {
            if started {
                return Err(Failure::Reader(DbError::Away("the connection was lost in a query".into())));
            }
            session
                .query(sql, params, &mut |row| {
                    started = true;
                    each(row)
                })
                .await
        })
    }

    fn execute(&mut self, sql: &str, params: &[Sql]) -> DbResult<u64> {
        self.run(async |session| {
            let statement = session.prepare(sql).await?;
            within(session.deadline, session.client.execute_raw(&statement, params)).await
        })
    }

    fn script(&mut self, sql: &str) -> DbResult<()> {
        self.run(async |session| session.script(sql).await)
    }

    fn fetch(&mut self, table: &'static Table, keys: &[Vec<Sql>], each: EachRow) -> DbResult<()> {
        let sql = keyed_sql(table, Verb::Fetch);
        keys.chunks(ROWS_PER_STATEMENT)
            .try_for_each(|keys| self.run(async |session| session.query(&sql, &by_column(keys), each).await))
    }

    fn write(&mut self, writes: &Writes) -> DbResult<()> {
        self.run(async |session| {
            let mut statements = Vec::new();
            for (table, verb, rows) in &writes.0 {
                let statement = session.prepare(&keyed_sql(table, *verb)).await?;
                statements.extend(rows.chunks(ROWS_PER_STATEMENT).map(|rows| (statement.clone(), by_column(rows))));
            }
            // An ordinary commit is one pipelined round trip. A large one takes several, each with its own deadline.
            for round in statements.chunks(8) {
                let sent = round.iter().map(|(statement, columns)| session.client.execute_raw(statement, columns));
                within(session.deadline, try_join_all(sent)).await?;
            }
            Ok(())
        })
    }

    fn begin_read(&mut self) -> DbResult<()> {
        self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn begin_write(&mut self, tenants: &[&TenantId]) -> DbResult<Vec<TenantId>> {
        let mut busy: Vec<TenantId> = tenants.iter().map(|&tenant| tenant.clone()).collect();
        busy.sort();
        let ids: Vec<Sql> = busy.iter().map(|tenant| Sql::from(tenant).into_owned()).collect();
        let begun = self.run(async |session| match session.lock(&ids).await {
            Err(Failure::Server(error)) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                session.script("ROLLBACK; BEGIN").await?;
                let free = "SELECT id FROM tenants WHERE id = ANY($1) FOR UPDATE SKIP LOCKED";
                let mut held = busy.clone();
                let mut locked = |row: &dyn super::sql::Row| row.text(0).map(|id| held.retain(|t| t.as_str() != id));
                session.query(free, &[&ids], &mut locked).await?;
                Ok(held)
            }
            locked => locked.map(|()| Vec::new()),
        });
        self.in_transaction = true;
        begun.inspect_err(|_| self.rollback())
    }

    fn begin_migration(&mut self) -> DbResult<()> {
        self.begin("BEGIN")?;
        self.be_patient()?;
        self.script("SELECT pg_advisory_xact_lock(hashtext('taskyard migrations in ' || current_schema()))")
    }

    fn be_patient(&mut self) -> DbResult<()> {
        self.patient = true;
        self.script(
            "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '10min'; SET LOCAL tcp_user_timeout = '10min';
             SET LOCAL idle_in_transaction_session_timeout = '10min'",
        )
    }

    fn commit(&mut self) -> DbResult<()> {
        let committed = self.script("COMMIT");
        (self.in_transaction, self.patient) = (false, false);
        committed
    }

    fn rollback(&mut self) {
        if self.in_transaction && self.session.is_some() && self.script("ROLLBACK").is_err() {
            self.disconnect();
        }
        (self.in_transaction, self.patient) = (false, false);
    }
}
