//! A tenant's live work, as memory holds it.

use std::ops::Deref;

use taskyard_core::{Replay, Replayed};
use taskyard_fleet as fleet;
use taskyard_plans as plans;
use taskyard_runtime::{alerts, chores, jobs, webhooks};

use super::weights::{Weight, Weights};

/// The parts. A clone shares all its structure, which is what makes it serve as the writer's overlay.
#[derive(Clone, Default)]
pub struct State {
    pub fleet: fleet::State,
    pub plans: plans::State,
    pub jobs: jobs::State,
    pub alerts: alerts::State,
    pub webhooks: webhooks::State,
    pub chores: chores::State,
}

impl State {
    pub(super) fn replay(&mut self, row: Replay<'_>) -> Replayed {
        let held = self.fleet.replay(row)?.or(self.plans.replay(row)?).or(self.jobs.replay(row)?);
        Ok(held.or(self.alerts.replay(row)?).or(self.webhooks.replay(row)?).or(self.chores.replay(row)?))
    }
}

/// A commit's place in its tenant's history. The random stamp tells apart two histories that reach the same
/// version, as they do after a restore. A tenant with no commits is at the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub version: i64,
    pub stamp: i64,
}

impl Position {
    pub(super) fn next(self) -> Self {
        Self { version: self.version + 1, stamp: rand::random() }
    }
}

/// A committed state. It never changes, so a reader needs no lock.
#[derive(Default)]
pub struct Snapshot {
    pub position: Position,
    pub(super) state: State,
    pub(super) weights: Weights,
}

impl Snapshot {
    /// The memory that its records are counted as taking.
    pub fn weight(&self) -> usize {
        self.weights.total()
    }

    pub fn replay(&mut self, row: Replay<'_>) -> serde_json::Result<()> {
        let held = self.state.replay(row)?;
        self.weights.set(Weight::of(row.kind, row.key, held.as_deref().zip(row.body)));
        Ok(())
    }
}

impl Deref for Snapshot {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}
