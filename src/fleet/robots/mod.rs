//! Registered robots: what each can do, where it is, and what tasks need of it.

mod fitness;
pub(super) mod needs;
mod register;
mod replies;
pub(super) mod whereabouts;

pub(super) use fitness::Demand;
pub(crate) use fitness::Hindrance;
pub(crate) use needs::{Ability, Needs, NeedsArgs, TaskNeeds, set_needs};
pub(super) use register::{Filters, Site};
pub(crate) use register::{PutRobots, Robot, put_robots};
pub(crate) use replies::{ListRobots, RobotList};
pub(crate) use whereabouts::{Telemetry, Whereabouts, rewind_robots};
