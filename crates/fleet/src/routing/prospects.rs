//! What an unfinished task needs, and what is to become of it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use taskyard_core::Timestamp;

use super::rerouting::HORIZON;
use crate::{
    fitness::Hindrance,
    ids::RobotId,
    records::{Ability, Needs, Status, Task},
    state::State,
};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Prospect {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    requires: BTreeSet<Ability>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reserved_for: Option<RobotId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    planned_robot_id: Option<RobotId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    planned_start: Option<Timestamp>,
    /// Why a pending task will not be done in its window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wont_fit: Option<Hindrance>,
}

impl Prospect {
    pub fn fits(&self) -> bool {
        self.wont_fit.is_none()
    }
}

impl State {
    pub fn prospect(&self, task: &Task) -> Prospect {
        let needs = if task.status.is_finished() { Needs::NONE } else { task.needs() };
        let is_pending = task.status == Status::Pending;
        let stop = self.stop_of(task.task_id).filter(|_| is_pending);
        let wont_fit = match stop {
            Some((_, stop)) => task.start_by().filter(|last| stop.start > *last).map(|_| Hindrance::NoTime),
            None if is_pending && self.is_planned() => self.left_out(task),
            // Without a plan, a robot that is not registered may come for any other.
            None if is_pending && !needs.requires.is_empty() && needs.reserved_for.is_none() => {
                self.no_robot_for(task, None)
            }
            None => None,
        };
        Prospect {
            requires: needs.requires.clone(),
            reserved_for: needs.reserved_for.clone(),
            planned_robot_id: stop.map(|(robot, _)| robot.clone()),
            planned_start: stop.map(|(_, stop)| stop.start),
            wont_fit,
        }
    }

    /// Why no robot can do a task, or with `at` none that a plan made then could count on.
    fn no_robot_for(&self, task: &Task, at: Option<Timestamp>) -> Option<Hindrance> {
        let demand = self.demand(task);
        let robots = self.robots_at(demand.site).map(|robot| &**robot).filter(|robot| {
            at.is_none_or(|at| self.is_at_hand(robot, at) && robot.filters.admit(&task.zone_id, task.task_type))
        });
        self.none_fit(robots, &demand)
    }

    /// Why the plan has no stop for a task, unless it is only that no plan has come to it yet.
    fn left_out(&self, task: &Task) -> Option<Hindrance> {
        let site = self.site_of_zone(&task.zone_id);
        let has_seen = |made_at: &Timestamp| self.stale_since(site).is_none() || task.updated_at < *made_at;
        let by_routes = |made_at: Timestamp| match () {
            () if self.is_too_late(task, made_at.max(task.due_at())) => Some(Hindrance::TooLate),
            () if !self.is_zone_active(&task.zone_id) || self.excuse(task).is_some() => Some(Hindrance::Closed),
            () if self.pause_over(&task.zone_id).is_some() => Some(Hindrance::Paused),
            () if self.no_robot_for(task, Some(made_at)).is_some() => Some(Hindrance::NoRobot),
            () => task.scheduled_end.map(|_| Hindrance::NoTime),
        };
        let made_at = self.routed_at(site).filter(has_seen).filter(|made_at| task.due_at() <= *made_at + HORIZON);
        self.no_robot_for(task, None).or_else(|| by_routes(made_at?))
    }
}
