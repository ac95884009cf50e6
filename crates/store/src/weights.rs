//! How much memory a tenant's live records take, and the limit on that.
//!
//! A record's *weight* is an estimate from its stored size. It is the same in every process, and after a restart.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
};

use imbl::OrdMap;
use indicatif::HumanBytes;
use taskyard_core::{Changes, Code, Error, Record, Result, Stored};
use taskyard_fleet as fleet;
use taskyard_plans as plans;

use crate::Memory;

/// The kinds of which a full tenant may not have more.
const WORK: [&str; 5] =
    [fleet::Task::KIND, fleet::Schedule::KIND, fleet::Zone::KIND, fleet::Closure::KIND, plans::Task::KIND];
/// What one call may still add in a full tenant. Claiming, starting and reporting each add a little to a task.
const SMALL_GROWTH: usize = 8 * 1024;

static NAMES: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// A record's weight, which is 0 unless it is live, under a hash of its kind and key.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    name: u64,
    bytes: u32,
}

impl Weight {
    pub fn of(kind: &str, key: &str, live_body: Option<&str>) -> Self {
        // A fleet task is laid out with care, since there may be a million. Others have more indexes and lists.
        let weigh = |body: &str| if kind == fleet::Task::KIND { body.len() + 350 } else { 2 * body.len() + 500 };
        Self { name: NAMES.hash_one((kind, key)), bytes: live_body.map_or(0, weigh).try_into().unwrap_or(u32::MAX) }
    }
}

/// The weight of each live record. It is a persistent map, so a clone is cheap.
#[derive(Clone, Default)]
pub(super) struct Weights {
    each: OrdMap<u64, u32>,
    total: usize,
}

impl Weights {
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn set(&mut self, Weight { name, bytes }: Weight) {
        let old = match bytes {
            // Most such records were never live, and a removal would copy nodes to find that out.
            0 => self.each.contains_key(&name).then(|| self.each.remove(&name)).flatten(),
            _ => self.each.insert(name, bytes),
        };
        self.total = self.total + bytes as usize - old.unwrap_or(0) as usize;
    }
}

/// The JSON of the records that a commit has weighed, so that it is made once. A record is known by its address.
#[derive(Default)]
pub(super) struct Bodies(HashMap<usize, (Arc<dyn Stored>, String)>);

impl Bodies {
    pub fn get(&self, record: &Arc<dyn Stored>) -> Option<&str> {
        self.0.get(&Arc::as_ptr(record).addr()).map(|(_, body)| &**body)
    }

    fn make(&mut self, record: &Arc<dyn Stored>) -> &str {
        // One that cannot be written fails when the commit tries to.
        if self.get(record).is_none()
            && let Ok(body) = record.to_json()
        {
            self.0.insert(Arc::as_ptr(record).addr(), (record.clone(), body));
        }
        self.get(record).unwrap_or_default()
    }
}

/// Weighs what one commit writes in one tenant.
#[derive(Default)]
pub(super) struct Weigher {
    pub weights: Weights,
    pub bodies: Bodies,
    /// The bytes of JSON made so far.
    pub written: usize,
    limit: usize,
    /// Whether it is the other tenants in this process that have brought the limit down.
    crowded: bool,
}

impl Weigher {
    /// `load` is what all the tenants in memory weigh, this one included.
    pub fn new(weights: Weights, memory: Memory, load: usize) -> Self {
        let (own, left) = (memory.tenant, memory.live.saturating_sub(load.saturating_sub(weights.total)));
        // Large tenants never crowd out a small one.
        let limit = own.min(left.max(own / 256));
        Self { weights, limit, crowded: limit < own, ..Self::default() }
    }

    /// Refuses more work in a tenant that is at its limit.
    pub fn require_room(&self) -> Result<()> {
        if self.weights.total < self.limit { Ok(()) } else { Err(self.refusal()) }
    }

    /// Refuses unless `count` more records like this one fit.
    pub fn require_room_for<R: Record>(&self, count: usize, like: &R) -> Result<()> {
        let each = Weight::of(R::KIND, "", Some(&like.to_json().map_err(Error::internal)?)).bytes as usize;
        if self.weights.total + count * each <= self.limit { Ok(()) } else { Err(self.refusal()) }
    }

    /// Takes in a command's writes, unless they would take the tenant past its limit. There, work can still be done,
    /// finished and removed: only new work and large additions are refused, up to an eighth more.
    pub fn admit(&mut self, changes: &Changes) -> Result<()> {
        let (mut total, mut new_work, mut weighed) = (self.weights.total, 0_i64, Vec::with_capacity(changes.len()));
        for ((kind, key), record) in changes {
            let new = self.weigh(kind, key, record.as_ref());
            let old = self.weights.each.get(&new.name).copied().unwrap_or(0);
            total = total + new.bytes as usize - old as usize;
            if WORK.contains(kind) {
                new_work += i64::from(new.bytes > 0) - i64::from(old > 0);
            }
            weighed.push(new);
        }
        let growth = total.saturating_sub(self.weights.total);
        let is_small = new_work <= 0 && growth <= SMALL_GROWTH;
        if growth > 0 && total > self.limit + if is_small { (self.limit / 8).max(SMALL_GROWTH * 8) } else { 0 } {
            return Err(self.refusal());
        }
        weighed.into_iter().for_each(|weight| self.weights.set(weight));
        Ok(())
    }

    /// Takes in all that the commit has written by now, with what its timers wrote, which nothing refuses.
    pub fn settle(&mut self, changes: &Changes) {
        for ((kind, key), record) in changes {
            let weight = self.weigh(kind, key, record.as_ref());
            if self.weights.each.get(&weight.name).copied().unwrap_or(0) != weight.bytes {
                self.weights.set(weight);
            }
        }
    }

    fn weigh(&mut self, kind: &str, key: &str, record: Option<&Arc<dyn Stored>>) -> Weight {
        let body = record.map(|record| (record.live(), self.bodies.make(record)));
        self.written += body.map_or(0, |(_, body)| body.len());
        Weight::of(kind, key, body.filter(|(live, _)| *live).map(|(_, body)| body))
    }

    fn refusal(&self) -> Error {
        let [total, limit] = [self.weights.total, self.limit].map(|bytes| HumanBytes(bytes as u64));
        let setting =
            if self.crowded { "what other tenants leave of memory.total_bytes" } else { "memory.tenant_bytes" };
        Error::new(
            Code::LimitExceeded,
            format_args!(
                "This tenant's unfinished work takes {total} of memory, and there is no room for what this call adds. \
                 Finish, cancel or delete some of it. The limit is {limit} ({setting})."
            ),
        )
    }
}
