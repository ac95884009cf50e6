//! What a plan knows from its catalog, and what the timer has to do for it.

use taskyard_core::Timestamp;

use super::Plan;
use crate::project::{BACKLOG, Catalog, Move, Project};

/// What the timer has to do for a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanChore {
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

    /// When the timer next has something to do here, leases and retention aside.
    pub(crate) fn next_chore(&self) -> Option<Timestamp> {
        let times = [self.chore().map(|_| Timestamp::MIN), self.next_deferral(), self.inboxes.next_end()];
        times.into_iter().flatten().min()
    }

    /// The most pressing chore that is due now.
    pub fn chore(&self) -> Option<PlanChore> {
        let catalog = self.catalog()?;
        let backlog = self.last_position().saturating_sub(catalog.indexed) + catalog.changed.len() as u64;
        match catalog.moving {
            Some(_) => Some(PlanChore::Move),
            None if self.has_spent() => Some(PlanChore::Shelve),
            None => (backlog >= BACKLOG).then_some(PlanChore::Index),
        }
    }
}
