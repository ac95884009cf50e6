//! What callers ask and see of robots.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::Timestamp;

use crate::{
    ids::{BuildingId, TaskId, ZoneId},
    records::{Activity, Profile, Robot},
    state::State,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRobots {
    /// Only this building's.
    pub building_id: Option<BuildingId>,
    /// How many to return. By default a full page.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RobotView {
    #[serde(flatten)]
    profile: Profile,
    activity: Activity,
    /// Where it is.
    zone_id: Option<ZoneId>,
    /// In percent, as reported or reckoned. It needs runtime_minutes.
    battery: Option<u8>,
    last_heard_at: Option<Timestamp>,
    /// The task that it holds.
    task_id: Option<TaskId>,
    /// How many more the plan has for it.
    planned_count: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RobotList {
    pub robots: Vec<RobotView>,
    pub total: usize,
}

impl State {
    /// The robots of a building, or with none all, by id.
    pub fn robots(&self, building: Option<&BuildingId>) -> Vec<&Robot> {
        let all = self.robots.values().map(|robot| &**robot);
        all.filter(|robot| building.is_none() || self.site_of(robot) == building).collect()
    }

    pub fn robot_view(&self, robot: &Robot, now: Timestamp) -> RobotView {
        let (known, held) = (self.whereabouts_of(robot), self.in_hand(robot.id(), now));
        let battery = robot.battery().map(|_| known.battery_at(robot, now).round() as u8);
        RobotView {
            profile: robot.profile.clone(),
            activity: if (known.activity, battery) == (Activity::Charging, Some(100)) {
                Activity::Idle
            } else {
                known.activity
            },
            battery,
            zone_id: known.zone_id,
            last_heard_at: known.heard_at.max(held.filter(|task| task.lease().is_some()).map(|task| task.updated_at)),
            task_id: held.map(|task| task.task_id),
            planned_count: self.stops_ahead(robot.id(), now).count(),
        }
    }
}
