//! The threads that read, and the check that memory is current.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use parking_lot::Mutex;
use taskyard_core::{Error, Result, TenantId};
use tokio::sync::oneshot;

use super::{
    database::Database,
    queue::FairQueue,
    ring,
    sql::{Connection, DbError, DbResult},
    state::Position,
};

/// A connection that is made when it is first needed.
pub(super) struct Link {
    pub database: Database,
    connection: Option<Box<dyn Connection>>,
}

impl Link {
    pub(crate) fn new(database: Database) -> Self {
        Self { database, connection: None }
    }

    pub(crate) fn connection(&mut self) -> DbResult<&mut dyn Connection> {
        let connection = self.connection.take().map_or_else(|| self.database.connect(), Ok)?;
        Ok(&mut **self.connection.insert(connection))
    }

    /// Drops the connection, and with it any transaction.
    pub(crate) fn reset(&mut self) {
        self.connection = None;
    }
}

pub(super) type Query = Box<dyn FnOnce(&mut Link) + Send>;

/// `work` for one of the store's threads, and its result to wait for. It is skipped if nobody waits any more.
pub(super) fn query<T: Send + 'static>(
    work: impl FnOnce(&mut dyn Connection) -> DbResult<T> + Send + 'static,
) -> (Query, impl Future<Output = DbResult<T>>) {
    let (reply, result) = oneshot::channel();
    let query = move |link: &mut Link| {
        if !reply.is_closed() {
            let _ = reply.send(link.connection().and_then(work));
        }
    };
    (Box::new(query), async { result.await.unwrap_or_else(|_| Err(DbError::Fault("a query panicked".into()))) })
}

/// Runs as one of so many `readers`.
pub(super) fn serve_queries(queue: &FairQueue<Query>, readers: usize, mut link: Link) {
    let mut run = |query: Query| {
        if catch_unwind(AssertUnwindSafe(|| query(&mut link))).is_err() {
            link.reset();
        }
    };
    while queue.serve_one(readers, &mut run).is_some() {}
}

type HeadRequest = (TenantId, oneshot::Sender<Result<Position>>);

/// Reads a tenant's head, by a query that starts after it is asked.
pub(super) enum Heads {
    /// SQLite answers in microseconds and never waits for a writer, so the caller's own thread asks.
    Inline(Mutex<Link>),
    /// On PostgreSQL, all who ask during one round trip share the next.
    Shared(Arc<FairQueue<HeadRequest>>),
}

impl Heads {
    pub(crate) async fn position(&self, tenant: &TenantId) -> Result<Position> {
        match self {
            Self::Inline(link) => Ok(ring::head(link.lock().connection()?, tenant)?.position),
            Self::Shared(queue) => {
                let (reply, position) = oneshot::channel();
                queue.push(Some(tenant), (tenant.clone(), reply))?;
                position.await.map_err(Error::internal)?
            }
        }
    }

    pub(crate) fn serve(queue: &FairQueue<HeadRequest>, mut link: Link) {
        while let Some(requests) = queue.take(usize::MAX) {
            let tenants: Vec<_> = requests.iter().map(|(tenant, _)| tenant).collect();
            let heads = link.connection().and_then(|db| ring::heads(db, &tenants)).map_err(Error::from);
            for (tenant, reply) in requests {
                let _ = reply.send(heads.as_ref().map(|heads| heads.of(&tenant).position).map_err(Error::clone));
            }
        }
    }
}
