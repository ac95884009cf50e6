//! Reading stored records outside a transaction, within the memory that the request has for its reply.

use std::sync::Arc;

use taskyard_core::{Gauge, Record, Result, Room, TenantId};

use super::{
    Store,
    records::{self, Scan},
    sql::{Connection, DbResult},
};

impl Store {
    /// A stored record, live or not.
    pub async fn get<R: Record>(&self, id: &TenantId, key: String) -> Result<Option<R>> {
        Ok(self.get_many(id, vec![key]).await?.pop().flatten())
    }

    /// The stored records under `keys`, live or not, in the same order and by one query.
    pub async fn get_many<R: Record>(&self, id: &TenantId, keys: Vec<String>) -> Result<Vec<Option<R>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let now = self.clock.now();
        self.query_gauged(id, move |db, id, gauge| records::get_many(db, id, &keys, now, gauge)).await
    }

    /// The stored records whose keys are one of `stems`, then `/` and anything, in any order and by one query.
    pub async fn get_under<R: Record>(&self, id: &TenantId, stems: Vec<String>) -> Result<Vec<R>> {
        let now = self.clock.now();
        self.query_gauged(id, move |db, id, gauge| records::get_under(db, id, &stems, now, gauge)).await
    }

    /// A page of stored records, live or not.
    pub async fn scan<R: Record>(&self, id: &TenantId, scan: Scan) -> Result<Vec<R>> {
        let now = self.clock.now();
        self.query_gauged(id, move |db, id, gauge| {
            let mut page = Vec::new();
            records::scan(db, id, R::KIND, &scan, now, |_, body| records::parse(body, gauge).map(|r| page.push(r)))?;
            Ok(page)
        })
        .await
    }

    /// Runs a query whose result may be large. It stops when the gauge says so, and is run again with room.
    pub(super) async fn query_gauged<T: Send + 'static>(
        &self,
        id: &TenantId,
        read: impl Fn(&mut dyn Connection, &TenantId, &mut Gauge) -> DbResult<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (read, room) = (Arc::new(read), Room::current());
        loop {
            let (read, mut gauge) = (read.clone(), Gauge::new(room.clone()));
            let outcome = self.query(id, move |db, id| Ok((read(db, id, &mut gauge), gauge.refused))).await?;
            match (outcome, &room) {
                ((_, Some(cost)), Some(room)) => room.wait_for(cost).await?,
                ((result, _), _) => return Ok(result?),
            }
        }
    }
}
