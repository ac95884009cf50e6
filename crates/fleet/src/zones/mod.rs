//! Zones, the files that they are imported from, and what keeps robots out of them.

mod areas;
mod args;
mod closures;
mod file;
mod floor;
mod pauses;
mod register;
mod replies;

pub use areas::{Area, Extent, ShownZone};
pub use args::*;
pub use closures::{Closure, ClosureList, SetClosure, set_closure};
pub use file::{ZoneFile, sized_zone_from_json, zone_from_json};
pub use floor::Floor;
pub use pauses::{Pause, SharedPause, keep_pause, set_pause};
pub(super) use pauses::{PauseKey, lift_pause};
pub use register::{SizedZone, Zone, ZoneBlock, keep_sized_zone, keep_zone, put_sized_zones, put_zones};
pub use replies::*;
