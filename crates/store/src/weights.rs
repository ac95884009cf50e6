//! How much memory a tenant's live records take.
//!
//! A record's *weight* is its kind's estimate. It is the same in every process, and after a restart.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use imbl::OrdMap;
use taskyard_core::Stored;

static NAMES: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// A record's weight, under a hash of its kind and key.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    name: u64,
    pub load: Load,
}

/// It is the default for a record that is not live.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Load {
    pub bytes: u32,
    pub is_work: bool,
}

impl Weight {
    /// Takes the record and its JSON, if it is live.
    pub(crate) fn of(kind: &str, key: &str, live: Option<(&dyn Stored, &str)>) -> Self {
        let load = live.map(|(record, json)| Load {
            bytes: record.weighs(json.len()).try_into().unwrap_or(u32::MAX),
            is_work: record.is_unfinished_work(),
        });
        Self { name: NAMES.hash_one((kind, key)), load: load.unwrap_or_default() }
    }
}

/// The weight of each live record. It is a persistent map, so a clone is cheap.
#[derive(Clone, Default)]
pub(super) struct Weights {
    each: OrdMap<u64, Load>,
    total: usize,
}

impl Weights {
    pub(crate) fn total(&self) -> usize {
        self.total
    }

    /// What the same record has weighed so far.
    pub(crate) fn before(&self, weight: Weight) -> Load {
        self.each.get(&weight.name).copied().unwrap_or_default()
    }

    pub(crate) fn set(&mut self, weight: Weight) {
        let (old, Weight { name, load }) = (self.before(weight), weight);
        // Most writes leave it as it was, and a change would copy nodes to find that out.
        if old != load {
            _ = if load.bytes == 0 { self.each.remove(&name) } else { self.each.insert(name, load) };
            self.total = self.total + load.bytes as usize - old.bytes as usize;
        }
    }
}
