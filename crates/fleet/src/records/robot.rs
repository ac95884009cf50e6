//! A registered robot, and what is known of where it is.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Record, Timestamp, TopicKind};

use super::{
    floor::Floor,
    needs::{Ability, set_weight},
    task::TaskType,
};
use crate::{
    ids::{BuildingId, RobotId, ZoneId},
    travel::{Battery, MINUTE},
};

/// What one plan is for: a building, or the zones that are in none.
pub(crate) type Site<'a> = Option<&'a BuildingId>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    pub robot_id: RobotId,
    pub name: Option<Arc<str>>,
    pub building_id: Option<BuildingId>,
    pub floor: Option<Floor>,
    pub floors: BTreeSet<Floor>,
    pub zone_ids: BTreeSet<ZoneId>,
    pub abilities: BTreeSet<Ability>,
    pub runtime_minutes: Option<u32>,
    pub charge_minutes: Option<u32>,
    pub in_service: bool,
}

/// What a robot's last claim asked for. A plan gives it nothing else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filters {
    pub(crate) zone_ids: BTreeSet<ZoneId>,
    pub(crate) task_types: BTreeSet<TaskType>,
}

impl Filters {
    pub fn admit(&self, zone: &ZoneId, task_type: TaskType) -> bool {
        (self.zone_ids.is_empty() || self.zone_ids.contains(zone))
            && (self.task_types.is_empty() || self.task_types.contains(&task_type))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Robot {
    pub profile: Profile,
    pub filters: Filters,
}

impl Robot {
    pub fn id(&self) -> &RobotId {
        &self.profile.robot_id
    }

    pub(crate) fn battery(&self) -> Option<Battery> {
        let runtime = self.profile.runtime_minutes?;
        let charge_time = self.profile.charge_minutes.unwrap_or(runtime);
        Some(Battery { runtime: i64::from(runtime) * MINUTE, charge_time: i64::from(charge_time) * MINUTE })
    }
}

impl Record for Robot {
    const KIND: &'static str = "fleet_robot";
    const WAKES: &[TopicKind] = &[TopicKind::Work];

    fn key(&self) -> String {
        self.id().to_string()
    }

    fn is_live(&self) -> bool {
        true
    }

    fn weight(&self, json: usize) -> usize {
        let sets = [self.profile.zone_ids.len(), self.profile.abilities.len(), self.filters.zone_ids.len()];
        json + 200 + sets.map(set_weight).iter().sum::<usize>()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    // It has been told that it must.
    Charging,
    Working,
    // Its lease lapsed, or it did not come for planned work.
    Silent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Whereabouts {
    pub robot_id: RobotId,
    /// With none, it is on the floor that it was registered with.
    pub zone_id: Option<ZoneId>,
    /// In percent, at `since`.
    pub battery: f64,
    pub since: Timestamp,
    pub activity: Activity,
    pub heard_at: Option<Timestamp>,
    /// The end of its claim's wait.
    pub listens_until: Option<Timestamp>,
    /// When it was told to ask again.
    pub back_at: Option<Timestamp>,
}

impl Record for Whereabouts {
    const KIND: &'static str = "fleet_robot_whereabouts";
    const WAKES: &[TopicKind] = &[TopicKind::Robot];

    fn key(&self) -> String {
        self.robot_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }

    fn weight(&self, json: usize) -> usize {
        json + 100
    }
}

impl Whereabouts {
    /// The working time that was left at `since`.
    pub(crate) fn charge(&self, battery: Battery) -> i64 {
        (self.battery * battery.runtime as f64 / 100.0).round() as i64
    }

    pub(crate) fn charge_at(&self, battery: Battery, at: Timestamp) -> i64 {
        let (charge, passed) = (self.charge(battery), (at.millis() - self.since.millis()).max(0));
        if self.activity == Activity::Working { (charge - passed).max(0) } else { battery.after_rest(charge, passed) }
    }

    pub(crate) fn battery_at(&self, robot: &Robot, at: Timestamp) -> f64 {
        robot.battery().map_or(self.battery, |it| 100.0 * self.charge_at(it, at) as f64 / it.runtime as f64)
    }

    /// The last instant at which it was there to be given a task.
    pub(crate) fn present_until(&self) -> Option<Timestamp> {
        self.heard_at.max(self.listens_until)
    }
}
