//! Handing tasks to robots: the queue, claims and leases.

mod args;
mod bookings;
mod claims;
mod give_back;
pub(super) mod late;
mod leases;
pub(super) mod queue;
pub(super) mod renewal;
mod replies;

pub use args::*;
pub(crate) use claims::claim_packed;
pub use claims::{Claim, NoClaim, Search, claim};
pub use leases::{extend_leases, heartbeat, lapse, report_late};
pub(crate) use renewal::Renewal;
pub use replies::*;
