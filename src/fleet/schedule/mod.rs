//! Schedules: when each falls, how those of a zone keep apart, and the tasks that they generate.

mod args;
mod editing;
mod excuses;
mod following;
mod generation;
mod overlap;
mod record;
mod recurrence;
mod replies;
pub(super) mod standby;
mod terms;
pub(super) mod turns;
mod updates;
mod words;

pub use args::*;
pub(crate) use editing::{create_rehearsed, update_rehearsed};
pub use editing::{create_schedule, delete_schedule, update_schedule};
pub(crate) use following::{DayOfWork, Followed, Following, refill, withdraw};
pub use generation::{Generated, Marks, generate};
pub(crate) use generation::{Unreported, finish_generating, generate_step};
pub(crate) use overlap::Meetings;
pub use record::{Frequency, Schedule, Slot, Timing, Turn, Window};
pub use replies::*;
pub(crate) use terms::{NewSchedule, Terms, TermsArgs, TermsView, rule_to_write};
pub use turns::take_turn;
pub(crate) use turns::visit;
pub(crate) use updates::ScheduleEdit;
pub(crate) use words::Told;
