//! Zones, the files that they are imported from, and what keeps robots out of them.

mod args;
mod file;
mod register;
mod replies;

pub use args::*;
pub use file::{ZoneFile, zone_from_json};
pub(super) use register::lift_pause;
pub use register::{Pause, Zone, ZoneBlock, keep_zone, put_zones, set_pause};
pub use replies::*;
