//! Holds what one commit writes in one tenant to that tenant's limits of memory and of disk.
//!
//! A tenant at either limit can still do, finish and remove its work. Only new work and large additions are refused,
//! and past an eighth more, all that does not end some work.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytesize::ByteSize;
use taskyard_core::{Changes, Code, Error, Record, Result, Stored, Timestamp, effort};

use crate::{
    Memory,
    disk::{Fullness, Space},
    weights::{Weight, Weights},
};

/// What one call may still add in a full tenant. Claiming, starting and reporting each add a little to a task.
const SMALL_GROWTH: usize = 8 * 1024;
/// A record that expires within this, such as a call's first reply, is no addition to the disk.
const PASSING: Duration = Duration::from_hours(24);

/// The JSON of the records that a commit has weighed, so that it is made once. A record is known by its address.
#[derive(Default)]
pub(super) struct Bodies(HashMap<usize, (Arc<dyn Stored>, String)>);

impl Bodies {
    pub(crate) fn get(&self, record: &Arc<dyn Stored>) -> Option<&str> {
        self.0.get(&Arc::as_ptr(record).addr()).map(|(_, body)| &**body)
    }
}

#[derive(Default)]
pub(super) struct Weigher {
    pub weights: Weights,
    pub bodies: Bodies,
    /// The bytes of JSON made so far.
    pub written: usize,
    pub disk: Space,
    limit: usize,
    /// Whether it is the other tenants in this process that have brought the limit down.
    crowded: bool,
}

impl Weigher {
    /// `load` is what all the tenants in memory weigh, this one included.
    pub(crate) fn new(weights: Weights, memory: Memory, load: usize, disk: Space) -> Self {
        let (own, left) = (memory.tenant, memory.live.saturating_sub(load.saturating_sub(weights.total())));
        // Large tenants never crowd out a small one.
        let limit = own.min(left.max(own / 256));
        Self { weights, disk, limit, crowded: limit < own, ..Self::default() }
    }

    /// Refuses more work in a tenant that is at a limit.
    pub(crate) fn require_room(&self) -> Result<()> {
        self.disk.require(Fullness::Roomy)?;
        if self.weights.total() < self.limit { Ok(()) } else { Err(self.refusal()) }
    }

    /// Refuses unless `count` more records like this one fit.
    pub(crate) fn require_room_for<R: Record>(&self, count: usize, like: &R) -> Result<()> {
        self.disk.require(Fullness::Roomy)?;
        let each = like.weight(like.to_json().map_err(Error::internal)?.len());
        if self.weights.total() + count * each <= self.limit { Ok(()) } else { Err(self.refusal()) }
    }

    /// Takes in a command's writes, unless they would take the tenant past a limit.
    pub(crate) fn admit(&mut self, changes: &Changes, now: Timestamp) -> Result<()> {
        let (mut total, mut new_work, mut cold) = (self.weights.total(), 0_i64, 0);
        let mut weighed = Vec::with_capacity(changes.len());
        for ((kind, key), record) in changes {
            let (new, json) = self.weigh(kind, key, record.as_ref());
            let old = self.weights.before(new);
            total = total + new.load.bytes as usize - old.bytes as usize;
            new_work += i64::from(new.load.is_work) - i64::from(old.is_work);
            if record.as_ref().is_some_and(|it| !it.live() && it.expiry().is_none_or(|at| at > now + PASSING)) {
                cold += json;
            }
            weighed.push(new);
        }
        let growth = total.saturating_sub(self.weights.total());
        let is_small = |growth| new_work <= 0 && growth <= SMALL_GROWTH;
        let leeway = if is_small(growth) { (self.limit / 8).max(SMALL_GROWTH * 8) } else { 0 };
        if growth > 0 && total > self.limit + leeway {
            return Err(self.refusal());
        }
        if new_work >= 0 && changes.values().any(Option::is_some) {
            self.disk.require(if is_small(growth + cold) { Fullness::Full } else { Fullness::Roomy })?;
        }
        weighed.into_iter().for_each(|weight| self.weights.set(weight));
        Ok(())
    }

    /// Takes in all that the commit has written by now, with what its timers wrote, which nothing refuses. Gives the
    /// bytes of its keys and JSON.
    pub(crate) fn settle(&mut self, changes: &Changes) -> usize {
        let bytes = changes.iter().map(|((kind, key), record)| {
            let (weight, json) = self.weigh(kind, key, record.as_ref());
            self.weights.set(weight);
            key.len() + json
        });
        bytes.sum()
    }

    fn weigh(&mut self, kind: &str, key: &str, record: Option<&Arc<dyn Stored>>) -> (Weight, usize) {
        let Some(record) = record else { return (Weight::of(kind, key, None), 0) };
        // One that cannot be written fails when the commit tries to.
        if self.bodies.get(record).is_none()
            && let Ok(body) = record.to_json()
        {
            effort::spend(body.len() / 8);
            self.bodies.0.insert(Arc::as_ptr(record).addr(), (record.clone(), body));
        }
        let json = self.bodies.get(record).unwrap_or_default();
        self.written += json.len();
        (Weight::of(kind, key, record.live().then_some((&**record, json))), json.len())
    }

    fn refusal(&self) -> Error {
        let [total, limit] = [self.weights.total(), self.limit].map(|bytes| ByteSize(bytes as u64));
        let setting =
            if self.crowded { "what other tenants leave of memory.total_bytes" } else { "memory.tenant_bytes" };
        Error::new(
            Code::LimitExceeded,
            format_args!(
                "This tenant's unfinished work takes {total:.2} of memory, and there is no room for what this call adds. \
                 Finish, cancel or delete some of it. The limit is {limit:.2} ({setting})."
            ),
        )
    }
}
