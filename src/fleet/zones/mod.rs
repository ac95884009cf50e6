//! Zones, the files that they are imported from, and what keeps robots out of them.

mod areas;
mod args;
mod closures;
mod file;
mod floor;
mod pauses;
mod register;
mod replies;

pub(crate) use areas::{Area, Extent, ShownZone};
pub use args::*;
pub(crate) use closures::{Closure, ClosureList, SetClosure, set_closure};
pub(crate) use file::sized_zone_from_json;
pub use file::{ZoneFile, zone_from_json};
pub(crate) use floor::Floor;
pub use pauses::{Pause, set_pause};
pub(super) use pauses::{PauseKey, lift_pause};
pub(crate) use pauses::{SharedPause, keep_pause};
pub(crate) use register::{SizedZone, keep_sized_zone, put_sized_zones};
pub use register::{Zone, ZoneBlock, keep_zone, put_zones};
pub use replies::*;
