//! Schedules: when each falls, that two of a zone never meet, and the tasks that they generate.

mod args;
mod editing;
mod generation;
mod overlap;
mod record;
mod replies;
mod updates;

pub use args::*;
pub(crate) use editing::{create_rehearsed, update_rehearsed};
pub use editing::{create_schedule, delete_schedule, update_schedule};
pub use generation::{Generated, Marks, generate, take_turn};
pub(crate) use generation::{Unreported, finish_generating, generate_step};
pub(crate) use overlap::Meetings;
pub use record::{Frequency, Schedule, Slot, Timing, Turn, Window};
pub use replies::*;
pub(crate) use updates::ScheduleEdit;
