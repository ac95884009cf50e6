//! Schedules and tasks for cleaning robots: types and pure rules. Each folder holds one subject's record, rules,
//! arguments and replies.

pub mod calendar;
mod dispatch;
mod error;
mod events;
mod ids;
mod planner;
mod planning;
mod reports;
mod robots;
mod schedule;
mod settings;
mod state;
mod task;
mod timer;
mod troubles;
mod versions;
mod zones;

mod with;
pub use calendar::{Day, Tz, WallTime, Weekdays, When};
pub use dispatch::*;
pub use error::FleetError;
pub use events::{FleetEvent, GenerationFacts, ScheduleFacts, TaskFacts, emit};
pub use ids::{BuildingId, RobotId, ScheduleId, TaskId, ZoneId};
pub use planning::{
    Forecast, ForecastArgs, Prospect, Review, Round, Route, forget_plans, keep_plan, notice_tasks, notice_zones,
};
pub use reports::*;
pub use robots::{
    Ability, Hindrance, ListRobots, Needs, NeedsArgs, PutRobots, Robot, RobotList, TaskNeeds, Telemetry, Whereabouts,
    put_robots, rewind_robots, set_needs,
};
pub use schedule::*;
pub use settings::{Configure, Settings, SettingsReply, SettingsView, configure, replace_settings};
pub use state::{Finished, KINDS, State};
pub use task::*;
pub use taskyard_core::Lease;
pub use timer::{PASS, expire, expire_packed, sweep};
pub use troubles::{Trouble, newly_worrying, worry_again};
pub use versions::{Editable, Revising, Versioned};
pub use with::With;
pub use zones::*;

// Released names.
pub use self::{HistoryKind as EventKind, HistoryLine as Event, ZoneBlock as Hold};
