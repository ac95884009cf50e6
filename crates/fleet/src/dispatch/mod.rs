//! Handing tasks to robots: claims and leases.

mod args;
mod bookings;
mod claimant;
mod claims;
mod give_back;
mod leases;
mod planned;
mod renewal;
mod replies;
mod search;

pub use args::{ClaimNext, Heartbeat, WaitForTask};
pub use claims::{ClaimOutcome, claim};
pub use leases::{extend_leases, heartbeat, lapse, report_late};
pub use replies::{Advice, Claimed, Pulse, Waited};
pub use search::NoClaim;
