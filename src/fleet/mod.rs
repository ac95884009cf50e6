//! Schedules and tasks for cleaning robots: types and pure rules.

use crate::base::Replay;

/// A tenant's live records of this part. It is made of persistent maps, so a clone is cheap.
#[derive(Clone, Default)]
pub struct State {}

impl State {
    /// Takes in a stored row, if it belongs to this part.
    pub fn replay(&mut self, _row: Replay<'_>) -> serde_json::Result<()> {
        Ok(())
    }
}
