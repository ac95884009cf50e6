//! Schedules and tasks for cleaning robots: types and pure rules.

mod args;
pub mod calendar;
mod claims;
mod error;
mod generation;
mod ids;
mod leases;
mod overlap;
mod queue;
mod replies;
mod schedule;
mod scheduling;
mod settings;
mod state;
mod task;
mod tasks;
mod timer;
mod zones;

pub use args::*;
pub use calendar::{Day, Tz, WallTime, Weekdays, When};
pub use claims::{Claim, NoClaim, Search, claim};
pub use error::FleetError;
pub use generation::{Generated, Marks, generate, take_turn};
pub use ids::{BuildingId, RobotId, ScheduleId, TaskId, ZoneId};
pub use leases::{extend_leases, heartbeat, lapse, report_late};
pub use replies::*;
pub use schedule::{Frequency, Schedule, Slot, Timing, Turn, Window};
pub use scheduling::{create_schedule, delete_schedule, update_schedule};
pub use settings::{Settings, configure};
pub use state::{Finished, State};
pub use task::{Actor, Ending, Event, EventKind, Lease, Metadata, Origin, Outcome, Retry, Run, Status, Task, TaskType};
pub use tasks::{Changed, create_task, update_status, update_task};
pub use timer::{PASS, expire, sweep};
pub use zones::{Hold, Pause, Zone, keep_zone, put_zones, set_pause};
