//! Following a robot's route.

use std::sync::Arc;

use taskyard_core::{Draft, Indexes, Timestamp};

use crate::{
    ids::{RobotId, ScheduleId, TaskId},
    records::{Route, Status, Stop, Target, Task, TaskType},
    state::State,
};

/// How many of a zone's tasks are looked through for that of a slot.
const LOOKED_AT: usize = 64;

impl Indexes<Route> for State {
    fn insert(&mut self, route: Arc<Route>) {
        Indexes::<Route>::remove(self, route.robot_id.as_str());
        self.routed_tasks.extend(route.tasks().map(|(id, place)| (id, (route.robot_id.clone(), place))));
        self.routes.insert(route.robot_id.clone(), route);
    }

    fn remove(&mut self, key: &str) {
        for (id, _) in self.routes.remove(key).iter().flat_map(|old| old.tasks()) {
            // The route that it has moved to may have been written first.
            if self.routed_tasks.get(&id).is_some_and(|(robot, _)| robot.as_str() == key) {
                self.routed_tasks.remove(&id);
            }
        }
    }
}

impl State {
    /// A task's robot and stop.
    pub(crate) fn stop_of(&self, task: TaskId) -> Option<(&RobotId, &Stop)> {
        let (robot, place) = self.routed_tasks.get(&task)?;
        Some((robot, self.routes.get(robot)?.stops.get(*place)?))
    }

    /// The stops that a robot has yet to set out for, each with its task if that is pending. An emergency that is due
    /// goes to the nearest robot, so it is not among them.
    pub(crate) fn stops_ahead(
        &self,
        robot: &RobotId,
        now: Timestamp,
    ) -> impl Iterator<Item = (&Stop, Option<&Arc<Task>>)> + use<'_> {
        let stops =
            self.routes.get(robot).into_iter().flat_map(|route| route.stops.iter().map(move |stop| (route, stop)));
        stops.filter_map(move |(route, stop)| {
            let task = match stop.work {
                Target::Task(id) => self.task(id)?,
                Target::Slot(schedule, start) => match self.task_of_slot(schedule, start) {
                    Some(task) => task,
                    None => return (stop.depart > now).then_some((stop, None)),
                },
            };
            if task.status != Status::Pending {
                let is_booked = task.robot_id() == Some(&route.robot_id) && task.is_booking() && task.due_at() > now;
                return is_booked.then_some((stop, None));
            }
            let is_due_emergency = task.task_type == TaskType::Emergency && task.due_at() <= now;
            (!is_due_emergency && !self.is_too_late(task, now)).then_some((stop, Some(task)))
        })
    }

    fn task_of_slot(&self, schedule: ScheduleId, start: Timestamp) -> Option<&Arc<Task>> {
        let ranks = self.queue.ordered_in([&self.schedules.get(&schedule)?.zone_id], start).take(LOOKED_AT);
        let mut tasks = ranks.filter_map(|rank| self.task(rank.id));
        tasks.find(|task| task.schedule_id == Some(schedule) && task.scheduled_start == Some(start))
    }
}

pub(crate) fn forget_route(draft: &mut Draft<State>, robot: &RobotId) {
    if draft.routes.contains_key(robot) {
        draft.delete::<Route>(robot.to_string());
    }
}
