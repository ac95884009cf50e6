//! What is stored, and what each record can tell by itself.

mod floor;
mod marks;
mod metadata;
mod needs;
mod robot;
mod route;
mod schedule;
mod settings;
mod task;
mod zone;

pub use floor::Floor;
pub use marks::{Finished, Renewal};
pub(crate) use marks::{LateMark, Reopening, TroubleMark};
pub(crate) use metadata::Metadata;
pub(crate) use needs::{Ability, Needs, Reservation};
pub(crate) use robot::{Activity, Filters, Site};
pub use robot::{Profile, Robot, Whereabouts};
pub use route::{Review, Route, Target};
pub(crate) use route::{Stop, key_of};
pub use schedule::{Generated, Schedule, Slot, Turn, Unreported, Window};
pub(crate) use schedule::{Standby, Timing};
pub use settings::Settings;
pub(crate) use settings::{Mode, Travel};
pub use task::{Actor, Evidence, Failure, HistoryKind, HistoryLine, Outcome, Status, Task, TaskType};
pub(crate) use task::{DEFAULT_ESTIMATE_MINUTES, DEFAULT_PRIORITY, Ending, Retry, Run, Unworked};
pub use zone::{Closure, Pause, Zone, ZoneBlock};
pub(crate) use zone::{EVERYWHERE, PauseKey, place_key};
