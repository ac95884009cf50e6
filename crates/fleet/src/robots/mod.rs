//! Registered robots: what each can do, where it is, and what tasks need of it.

mod fitness;
pub(super) mod needs;
mod register;
mod replies;
pub(super) mod whereabouts;

pub(super) use fitness::Demand;
pub use fitness::Hindrance;
pub use needs::{Ability, Needs, NeedsArgs, TaskNeeds, set_needs};
pub(super) use register::{Filters, Site};
pub use register::{PutRobots, Robot, put_robots};
pub use replies::{ListRobots, RobotList};
pub use whereabouts::{Telemetry, Whereabouts, rewind_robots};
