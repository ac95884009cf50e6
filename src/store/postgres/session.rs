//! One open connection to PostgreSQL: its settings, its prepared statements and its deadline.

use std::{collections::HashMap, pin::pin, time::Duration};

use futures::{
    TryStreamExt,
    future::{try_join_all, try_join3},
};
use tokio_postgres::{Client, Row, Statement, types::ToSql};

use super::Target;
use crate::store::sql::{DbError, EachRow, Read, Sql, Table, Type, Verb, list, names};

/// How long one held tenant may keep the rest of a batch waiting before the batch goes on without it.
const LOCK_WAIT_MS: u32 = 250;

pub struct Session {
    pub client: Client,
    driver: tokio::task::JoinHandle<()>,
    statements: HashMap<String, Statement>,
    /// The longest silence from the server.
    pub deadline: Duration,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

pub enum Failure {
    Server(tokio_postgres::Error),
    Silence,
    Reader(DbError),
}

pub async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    tokio::time::timeout(limit, work).await.map_err(|_| Failure::Silence)?.map_err(Failure::Server)
}

impl Session {
    pub async fn open(target: &Target, stall_timeout: Duration) -> Result<Self, Failure> {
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

    pub async fn script(&self, sql: &str) -> Result<(), Failure> {
        within(self.deadline, self.client.batch_execute(sql)).await
    }

    pub async fn prepare(&mut self, sql: &str) -> Result<Statement, Failure> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = within(self.deadline, self.client.prepare(sql)).await?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    pub async fn query<P: ToSql>(&mut self, sql: &str, params: &[P], each: EachRow<'_>) -> Result<(), Failure> {
        let statement = self.prepare(sql).await?;
        let params = params.iter().map(|param| param as &dyn ToSql);
        let mut rows = pin!(within(self.deadline, self.client.query_raw(&statement, params)).await?);
        while let Some(row) = within(self.deadline, rows.try_next()).await? {
            each(&row).map_err(Failure::Reader)?;
        }
        Ok(())
    }

    /// Begins, locks and gives the rows of `reads`, in one round trip. A tenant with no row gets one first, to have
    /// something to lock, and then the reads are still to be made.
    pub async fn lock(&mut self, ids: &[Sql<'_>], reads: &[Read<'_>]) -> Result<Option<Vec<Vec<Row>>>, Failure> {
        let lock = self.prepare("SELECT FROM tenants WHERE id = ANY($1) ORDER BY id FOR UPDATE").await?;
        let mut statements = Vec::new();
        for read in reads {
            statements.push(match *read {
                Read::Query(sql) => (self.prepare(sql).await?, Vec::new()),
                Read::Fetch(table, keys) => (self.prepare(&keyed_sql(table, Verb::Fetch)).await?, by_column(keys)),
            });
        }
        let (client, params) = (&self.client, [&ids as &(dyn ToSql + Sync)]);
        // Statements are sent in the order that they are first polled, and each sees what was committed before it ran.
        let rows = statements.iter().map(async |(read, keys)| client.query_raw(read, keys).await?.try_collect().await);
        let begun = try_join3(client.batch_execute("BEGIN"), client.execute(&lock, &params), try_join_all(rows));
        let ((), mut locked, rows) = within(self.deadline, begun).await?;
        let rows = (locked == ids.len() as u64).then_some(rows);
        while locked < ids.len() as u64 {
            // Afresh, so that the locks are still taken in order.
            self.script("ROLLBACK; BEGIN").await?;
            let create = "INSERT INTO tenants SELECT unnest($1::text[]), 0, 0, 0 ON CONFLICT DO NOTHING";
            within(self.deadline, self.client.execute(create, &params)).await?;
            locked = within(self.deadline, self.client.execute(&lock, &params)).await?;
        }
        Ok(rows)
    }
}

/// A statement that takes one array for each column.
pub fn keyed_sql(table: &Table, verb: Verb) -> String {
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

pub fn by_column<'a>(rows: &'a [Vec<Sql<'a>>]) -> Vec<Vec<&'a Sql<'a>>> {
    (0..rows.first().map_or(0, Vec::len)).map(|column| rows.iter().map(|row| &row[column]).collect()).collect()
}
