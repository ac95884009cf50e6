//! What a part tells the commit path about time.

use taskyard_core::{Outage, Result, Timestamp};

use super::{Service, State, Tx};

/// A part's dealings with time.
pub(super) struct Timer {
    /// Gives leases their grace. It may be told of one outage more than once.
    pub resume: fn(&mut Tx, Outage) -> Result<()>,
    /// Does a bounded amount of what is due. It is run again at once while `next_due` is not in the future.
    pub tick: fn(&Service, &mut Tx) -> Result<()>,
    /// Runs in every commit, so it must be cheap.
    pub next_due: fn(&Service, &State, Timestamp) -> Option<Timestamp>,
}
