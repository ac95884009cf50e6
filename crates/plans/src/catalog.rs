//! What memory knows of the part of a project that it does not hold, and the chores that keep that part in order.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, Timestamp};

use super::{Draft, Plan, Project, Task, key, moving::Move, search::fields, words::BLOCK};

/// A search reads the tasks that the index lacks, so they are indexed once there are this many.
const BACKLOG: u64 = 256;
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
    /// Archived tasks with keys after this may have no card yet. Format 1 wrote none.
    pub uncarded_after: Option<String>,

    /// The search index has the positions up to this one, except for those that have `changed` since.
    pub indexed: u64,
    /// Persistent, since one call may copy the catalog for each of thousands of tasks.
    pub changed: imbl::OrdSet<u64>,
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
    /// A copy of the project's to change and put back, or a new one.
    pub fn open(draft: &Draft<'_>, id: &ProjectId) -> Self {
        let plan = draft.plan(id);
        plan.catalog().cloned().unwrap_or_else(|| Self {
            project: id.clone(),
            shelved: 0,
            shelved_dropped: 0,
            revision: 0,
            moves: 0,
            moving: None,
            serial: plan.last_position(),
            uncarded_after: Some(String::new()),
            indexed: 0,
            changed: imbl::OrdSet::new(),
            blocks: BTreeSet::new(),
            oldest: plan.project().map_or(draft.now(), |project| project.created_at),
            sweep: None,
            put_off_at: None,
            undeferred_at: None,
        })
    }

    pub fn change<T>(draft: &mut Draft<'_>, id: &ProjectId, change: impl FnOnce(&mut Self) -> T) -> T {
        let mut catalog = Self::open(draft, id);
        let result = change(&mut catalog);
        draft.put(catalog);
        result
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

    fn key(&self) -> String {
        key(&self.project, "")
    }

    fn is_live(&self) -> bool {
        true
    }
}

/// Notes that the search index must read a task again, if it has read it and its texts are about to differ. The
/// index covers the archive too, so a task that comes back from there need not be read.
pub(super) fn note_texts(draft: &mut Draft<'_>, task: &Task) {
    let plan = draft.plan(&task.project);
    let has_read = |catalog: &Catalog| task.position <= catalog.indexed && !catalog.changed.contains(&task.position);
    if plan.catalog().is_some_and(has_read) && plan.task(&task.id).is_some_and(|old| fields(old) != fields(task)) {
        Catalog::change(draft, &task.project, |catalog| catalog.changed.insert(task.position));
    }
}

/// What the timer has to do for a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    Card,
    Move,
    Shelve,
    Index,
}

impl Plan {
    pub fn catalog(&self) -> Option<&Catalog> {
        self.catalog.as_deref()
    }

    pub fn shelved(&self) -> usize {
        self.catalog().map_or(0, |catalog| catalog.shelved)
    }

    pub fn moves(&self) -> u64 {
        self.catalog().map_or(0, |catalog| catalog.moves)
    }

    pub fn moving(&self) -> Option<&Move> {
        self.catalog()?.moving.as_ref()
    }

    /// The last position that was given out.
    pub fn last_position(&self) -> u64 {
        self.project().map_or(0, Project::last_position)
    }

    /// The positions that the search index lacks, or has an older text of.
    pub fn unindexed(&self) -> impl Iterator<Item = u64> {
        let changed = self.catalog().into_iter().flat_map(|catalog| &catalog.changed).copied();
        changed.chain(self.catalog().map_or(0, |catalog| catalog.indexed) + 1..=self.last_position())
    }

    /// About `most` of those, all from one block.
    pub fn next_to_index(&self, most: usize) -> Vec<u64> {
        let Some(catalog) = self.catalog() else { return Vec::new() };
        let positions: Vec<_> = match catalog.changed.len() as u64 >= BACKLOG / 2 {
            true => catalog.changed.iter().copied().collect(),
            // The last few come too, or each search would read them.
            false => (catalog.indexed + 1..=self.last_position()).take(most + BACKLOG as usize).collect(),
        };
        let mut blocks = positions.chunk_by(|a, b| a / BLOCK == b / BLOCK);
        // New positions are indexed in their order.
        let block = if positions.first() > Some(&catalog.indexed) {
            blocks.next()
        } else {
            blocks.max_by_key(|block| block.len())
        };
        let block = block.unwrap_or_default();
        block[..if block.len() < most + BACKLOG as usize { block.len() } else { most }].to_vec()
    }

    /// When the timer next has something to do here, leases and retention aside.
    pub(super) fn next_chore(&self) -> Option<Timestamp> {
        let times = [self.chore().map(|_| Timestamp::MIN), self.next_deferral(), self.inboxes.next_end()];
        times.into_iter().flatten().min()
    }

    /// The most pressing chore that is due now.
    pub fn chore(&self) -> Option<Chore> {
        let last = self.project()?.last_position();
        match self.catalog() {
            Some(Catalog { moving: Some(_), .. }) => Some(Chore::Move),
            None | Some(Catalog { uncarded_after: Some(_), .. }) => Some(Chore::Card),
            Some(_) if self.has_spent() => Some(Chore::Shelve),
            Some(it) => (last.saturating_sub(it.indexed) + it.changed.len() as u64 >= BACKLOG).then_some(Chore::Index),
        }
    }
}
