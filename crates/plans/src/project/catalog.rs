//! What memory knows of the part of a project that it does not hold, and the chores that keep that part in order.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, Timestamp, TopicKind};

use super::{Cause, Removal};
use crate::{keys::key, task::Holder};

/// A search reads the tasks that the index lacks, so they are indexed once there are this many.
pub(crate) const BACKLOG: u64 = 256;
/// Retention looks at a project no more often.
const SWEEP_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalog {
    pub project: ProjectId,
    /// The tasks on the shelf, and how many of those were dropped.
    pub shelved: usize,
    pub shelved_dropped: usize,
    /// Goes up when a task leaves the shelf. A reader of several records that finds this and `moves` unchanged
    /// afterwards has missed nothing.
    pub revision: u64,
    /// Goes up with each removal and each restoration.
    pub moves: u64,
    pub moving: Option<Move>,
    /// Numbers thoughts and removals, so that they leave no gaps between the keys of tasks.
    serial: u64,
    /// The search index has the positions up to this one, except for those that have `changed` since.
    pub indexed: u64,
    /// Persistent, since one call may copy the catalog for each of thousands of tasks.
    pub changed: taskyard_core::OrdSet<u64>,
    /// The blocks that the index has records for.
    pub blocks: BTreeSet<u64>,

    /// Nothing that retention applies to is older.
    pub oldest: Timestamp,
    pub sweep: Option<Sweep>,
    /// When a sweep was last put off because the time was in doubt.
    pub put_off_at: Option<Timestamp>,
    /// When the timer last ended a deferral.
    pub undeferred_at: Option<Timestamp>,
}

/// How far retention has got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    pub stage: SweepStage,
    pub after: Option<String>,
    /// Of what it has kept so far.
    pub oldest: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SweepStage {
    Thoughts,
    Research,
    Tasks,
    Words,
}

impl Catalog {
    /// That of a project made at that time.
    pub fn new(project: ProjectId, oldest: Timestamp) -> Self {
        Self {
            project,
            shelved: 0,
            shelved_dropped: 0,
            revision: 0,
            moves: 0,
            moving: None,
            serial: 0,

            indexed: 0,
            changed: taskyard_core::OrdSet::new(),
            blocks: BTreeSet::new(),
            oldest,
            sweep: None,
            put_off_at: None,
            undeferred_at: None,
        }
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Tells retention of something from that time.
    pub fn keeps(&mut self, since: Timestamp) {
        self.oldest = self.oldest.min(since);
        self.sweep.iter_mut().for_each(|sweep| sweep.oldest = sweep.oldest.min(since));
    }

    /// Books the next sweep, after one that deleted all from before `cutoff`.
    pub fn swept(&mut self, cutoff: Timestamp) {
        self.oldest = self.sweep.take().map_or(cutoff, |sweep| sweep.oldest).max(cutoff + SWEEP_PAUSE);
    }
}

impl Record for Catalog {
    const KIND: &'static str = "plan_catalog";
    const WAKES: &[TopicKind] = &[TopicKind::Plan];

    fn key(&self) -> String {
        key(&self.project, "")
    }

    fn is_live(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub by: Holder,
    /// The parts that are done.
    pub parts: usize,
    /// The tasks that are still to be moved.
    pub left: usize,
    /// `None` for a move back into the plan.
    pub out: Option<Clearing>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clearing {
    /// With no tasks yet.
    pub(crate) removal: Removal,
    /// Tasks after this position came with the call that cleared the plan.
    pub(crate) last: u64,
    /// Those before this one are gone, or stay.
    pub(crate) from: u64,
}

impl Clearing {
    pub fn takes_finished(&self) -> bool {
        self.removal.cause != Cause::Overwrite
    }
}
