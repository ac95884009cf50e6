//! Tasks that a dispatcher has assigned ahead of their time. Until one is due, it holds neither its robot nor its zone.

use std::sync::Arc;

use taskyard_core::Timestamp;

use super::search::NoClaim;
use crate::{
    ids::{RobotId, ZoneId},
    records::{Status, Task, TaskType},
    state::{State, tasks_under},
};

impl Task {
    /// A robot that a plan has sent ahead has a lease, and holds its task at once.
    pub(crate) fn is_booking(&self) -> bool {
        self.status == Status::Assigned
            && self.run.as_ref().is_some_and(|run| run.assigned_at < self.due_at() && run.lease.is_none())
    }
}

impl State {
    /// The assigned and started tasks of a zone.
    pub fn active_in(&self, zone: &ZoneId) -> impl Iterator<Item = &Arc<Task>> {
        tasks_under(&self.active_by_zone, zone).filter_map(|id| self.task(id))
    }

    pub(crate) fn active_of(&self, robot: &RobotId) -> impl Iterator<Item = &Arc<Task>> {
        tasks_under(&self.active_by_robot, robot).filter_map(|id| self.task(id))
    }

    /// Whether a robot is, or may still be, at work in a zone at `now`.
    pub(super) fn is_zone_busy_at(&self, zone: &ZoneId, now: Timestamp) -> bool {
        self.active_in(zone).any(|task| !task.is_booking() || task.due_at() <= now)
            || tasks_under(&self.blocks_by_zone, zone).next().is_some()
    }

    /// Why a robot cannot yet go to a task that it has, and when that ends if no commit will tell.
    fn keeps_waiting(&self, task: &Task, now: Timestamp) -> Option<(NoClaim, Option<Timestamp>)> {
        if !task.is_booking() {
            return None;
        }
        if task.due_at() > now {
            return Some((NoClaim::NotDue, Some(task.due_at())));
        }
        // The zone was free to others until now, and one of them may still be in it. Of two bookings, the earlier goes.
        let goes_first = |other: &Arc<Task>| {
            let is_ahead = !other.is_booking() || (other.due_at(), other.task_id) < (task.due_at(), task.task_id);
            is_ahead && other.robot_id() != task.robot_id()
        };
        let blocks = tasks_under(&self.blocks_by_zone, &task.zone_id).filter_map(|id| self.blocks.get(&id));
        let blocked_until = blocks.map(|block| block.until).max();
        let is_busy = blocked_until.is_some() || self.active_in(&task.zone_id).any(goes_first);
        (is_busy && task.task_type != TaskType::Emergency).then_some((NoClaim::ZoneBusy, blocked_until))
    }

    /// The task that a robot should be on at `now`: a started one first, else its most urgent.
    pub fn in_hand(&self, robot: &RobotId, now: Timestamp) -> Option<&Arc<Task>> {
        let tasks = self.active_of(robot).filter(|task| self.keeps_waiting(task, now).is_none());
        tasks.min_by_key(|task| (task.status != Status::InProgress, task.is_booking(), task.priority, task.due_at()))
    }

    /// What keeps each of a robot's other tasks waiting.
    pub(super) fn waiting_for(
        &self,
        robot: &RobotId,
        now: Timestamp,
    ) -> impl Iterator<Item = (NoClaim, Option<Timestamp>)> {
        self.active_of(robot).filter_map(move |task| self.keeps_waiting(task, now))
    }
}
