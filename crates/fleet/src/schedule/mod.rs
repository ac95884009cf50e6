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
pub use editing::{create_rehearsed, create_schedule, delete_schedule, update_rehearsed, update_schedule};
pub use following::{DayOfWork, Followed, Following, refill, withdraw};
pub use generation::{Generated, Marks, Unreported, finish_generating, generate, generate_step};
pub use overlap::Meetings;
pub use record::{Frequency, Schedule, Slot, Timing, Turn, Window};
pub use replies::*;
pub use terms::{NewSchedule, Terms, TermsArgs, TermsView, rule_to_write};
pub use turns::{take_turn, visit};
pub use updates::ScheduleEdit;
pub use words::Told;
