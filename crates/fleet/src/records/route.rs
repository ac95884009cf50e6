//! A robot's route, and how a site's routes stand. A route is advice: a claim checks every rule again.

use serde::{Deserialize, Serialize};
use taskyard_core::{Record, Timestamp, TopicKind};

use super::robot::Site;
use crate::ids::{BuildingId, RobotId, ScheduleId, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Target {
    Task(TaskId),
    /// One that has yet to be generated, by its start.
    Slot(ScheduleId, Timestamp),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub work: Target,
    pub depart: Timestamp,
    pub start: Timestamp,
    pub end: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub robot_id: RobotId,
    /// From the task that it held when the plan was made. Stops that have been done stay until the next plan.
    pub stops: Vec<Stop>,
    /// Since when earlier plans have wanted it to set out.
    pub awaited_since: Option<Timestamp>,
}

impl Target {
    pub fn task(self) -> Option<TaskId> {
        if let Self::Task(id) = self { Some(id) } else { None }
    }
}

impl Route {
    pub(crate) fn tasks(&self) -> impl Iterator<Item = (TaskId, usize)> {
        self.stops.iter().enumerate().filter_map(|(place, stop)| Some((stop.work.task()?, place)))
    }
}

impl Record for Route {
    const KIND: &'static str = "fleet_route";
    const WAKES: &[TopicKind] = &[TopicKind::Robot];

    fn key(&self) -> String {
        self.robot_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }

    fn weight(&self, json: usize) -> usize {
        json + 200
    }
}

/// How one site's plan stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Review {
    pub(crate) site: Option<BuildingId>,
    /// A count of the changes that called for a plan, and what it was in the state that the plan was made from.
    pub(crate) changes: u64,
    pub(crate) planned_changes: u64,
    pub(crate) made_at: Option<Timestamp>,
    pub stale_since: Option<Timestamp>,
    /// When the timer looks at it.
    pub(crate) at: Timestamp,
}

pub(crate) fn key_of(site: Site) -> String {
    site.map_or_else(|| "elsewhere".into(), |building| format!("building:{building}"))
}

impl Record for Review {
    const KIND: &'static str = "fleet_plan_review";

    fn key(&self) -> String {
        key_of(self.site.as_ref())
    }

    fn is_live(&self) -> bool {
        true
    }
}
