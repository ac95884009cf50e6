//! Handing tasks to robots: the queue, claims and leases.

mod args;
mod bookings;
mod claimant;
mod claims;
mod give_back;
pub(super) mod late;
mod leases;
mod mode;
mod planned;
pub(super) mod queue;
pub(super) mod renewal;
mod replies;
mod search;

pub use args::*;
pub use claims::{Claim, claim, claim_packed};
pub use leases::{extend_leases, heartbeat, lapse, report_late, take_telemetry};
pub use mode::Dispatching;
pub use renewal::Renewal;
pub use replies::*;
pub use search::{NoClaim, Search};
