//! Handing tasks to robots: the queue, claims and leases.

mod args;
mod claims;
mod leases;
pub(super) mod queue;
pub(super) mod renewal;
mod replies;

pub use args::*;
pub use claims::{Claim, NoClaim, Search, claim};
pub use leases::{extend_leases, heartbeat, lapse, report_late};
pub(crate) use renewal::Renewal;
pub use replies::*;
