//! Planned dispatch: the stored plan of each site, when it goes stale, how the next is posed to the planner, and
//! forecasts by the same planner.

mod forecast;
mod posing;
mod prospects;
mod replanning;
mod reviews;
mod rounds;
mod routes;

pub use forecast::{Forecast, ForecastArgs};
pub use prospects::Prospect;
pub use replanning::keep_plan;
pub(super) use reviews::{ON_TIME, outdate, review};
pub use reviews::{Review, forget_plans, notice_tasks, notice_zones};
pub use rounds::Round;
pub use routes::Route;
pub(super) use routes::{Stop, forget_route};
