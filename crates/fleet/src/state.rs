//! A tenant's live fleet records and their indexes.

use std::{
    collections::BTreeSet,
    ops::Range,
    sync::{Arc, OnceLock},
};

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Indexes, Record, Timestamp, records};

use super::{
    Area, BuildingId, Closure, Day, Dispatching, Extent, FleetError, Needs, Pause, Review, Robot, RobotId, Route,
    Schedule, ScheduleId, Settings, SharedPause, Status, Task, TaskId, TaskNeeds, Terms, Whereabouts, Zone, ZoneBlock,
    ZoneId,
    dispatch::{
        late::{Late, LateMark},
        queue::{self, Queue},
        renewal::{self, Renewal},
    },
    schedule::{standby::Standby, turns::OwedSince},
    troubles::Worry,
    versions::Version,
    zones::PauseKey,
};

/// It is made of persistent maps, so a clone is cheap.
#[derive(Clone, Default)]
pub struct State {
    pub(super) settings: Arc<Settings>,
    pub(super) dispatching: Arc<Dispatching>,
    pub(super) finished: Finished,

    pub(super) zones: OrdMap<ZoneId, Arc<Zone>>,
    pub(super) zones_by_building: OrdMap<BuildingId, OrdSet<ZoneId>>,
    pub(super) pauses: OrdMap<PauseKey, Arc<Pause>>,
    pub(super) pause_ends: OrdSet<(Timestamp, PauseKey)>,
    pub(super) areas: OrdMap<ZoneId, Extent>,
    /// By place and first date.
    pub(super) closures: OrdMap<(String, Day), Arc<Closure>>,
    pub(super) blocks: OrdMap<TaskId, Arc<ZoneBlock>>,
    pub(super) blocks_by_zone: OrdSet<(ZoneId, TaskId)>,
    pub(super) block_ends: OrdSet<(Timestamp, TaskId)>,

    pub(super) schedules: OrdMap<ScheduleId, Arc<Schedule>>,
    pub(super) schedules_by_zone: OrdSet<(ZoneId, ScheduleId)>,
    pub(super) schedule_turns: OrdSet<(Timestamp, ScheduleId)>,
    pub(super) terms: OrdMap<ScheduleId, Arc<Terms>>,
    pub(super) owed_since: OrdMap<Option<ScheduleId>, Timestamp>,
    pub(super) standby: OrdMap<String, Arc<Standby>>,
    pub(super) standby_ends: OrdSet<(Timestamp, String)>,

    /// Packed, where that saves room.
    pub(super) tasks: OrdMap<TaskId, Arc<Task>>,
    /// For each packed task, the whole one once a user of the library has borrowed it. The service never does.
    lent: OrdMap<TaskId, Arc<OnceLock<Arc<Task>>>>,
    /// The pending tasks, but for those in `late`.
    pub(super) queue: Queue,
    pub(super) late: Late,
    pub(super) dedupe_keys: OrdSet<(Arc<str>, TaskId)>,
    /// Pending generated tasks, by the start of their grace period.
    pub(super) overdue: OrdSet<(Timestamp, TaskId)>,
    /// The pending retries, which are due later than their work first was.
    retries: OrdSet<TaskId>,
    /// Assigned and started tasks.
    pub(super) active_by_robot: OrdSet<(RobotId, TaskId)>,
    pub(super) active_by_zone: OrdSet<(ZoneId, TaskId)>,
    pub(super) leases: OrdSet<(Timestamp, TaskId)>,
    pub(super) renewals: OrdMap<TaskId, Renewal>,
    pub(super) versions: OrdMap<String, u32>,
    started: OrdSet<TaskId>,
    pending_by_schedule: OrdMap<ScheduleId, usize>,
    pub(super) worries: OrdSet<Worry>,
    pub(super) worried_to: Option<Worry>,
    pub(super) needs: OrdMap<TaskId, Arc<Needs>>,

    pub(super) robots: OrdMap<RobotId, Arc<Robot>>,
    pub(super) robots_by_building: OrdMap<Option<BuildingId>, OrdSet<RobotId>>,
    pub(super) whereabouts: OrdMap<RobotId, Arc<Whereabouts>>,
    pub(super) routes: OrdMap<RobotId, Arc<Route>>,
    /// With the route that has each, and its place there.
    pub(super) planned_tasks: OrdMap<TaskId, (RobotId, usize)>,
    pub(super) reviews: OrdMap<String, Arc<Review>>,
    pub(super) review_times: OrdSet<(Timestamp, String)>,
}

/// How many finished tasks the database holds. Unfinished ones are counted in memory, so creating a task does not
/// write this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finished {
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
    /// When retention next looks for tasks to delete.
    pub next_sweep: Timestamp,
}

impl Finished {
    pub(super) fn count(&mut self, status: Status, change: i64) {
        let count = match status {
            Status::Completed => &mut self.completed,
            Status::Failed => &mut self.failed,
            Status::Cancelled => &mut self.cancelled,
            Status::Pending | Status::Assigned | Status::InProgress => return,
        };
        *count = count.saturating_add_signed(change);
    }
}

impl Record for Finished {
    const KIND: &'static str = "fleet_finished";

    fn key(&self) -> String {
        "counts".into()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Finished> for State {
    fn insert(&mut self, record: Arc<Finished>) {
        self.finished = *record;
    }

    fn remove(&mut self, _: &str) {
        self.finished = Finished::default();
    }
}

/// Adds an entry to an index, or takes it out.
pub(super) fn mark<T: Ord + Clone>(index: &mut OrdSet<T>, entry: Option<T>, present: bool) {
    match entry {
        Some(entry) if present => index.insert(entry),
        Some(entry) => index.remove(&entry),
        None => None,
    };
}

/// The tasks that an index has under `key`.
pub(super) fn tasks_under<'a, K: Ord + Clone>(
    index: &'a OrdSet<(K, TaskId)>,
    key: &K,
) -> impl DoubleEndedIterator<Item = TaskId> + use<'a, K> {
    index.range((key.clone(), TaskId::MIN)..=(key.clone(), TaskId::MAX)).map(|(_, id)| *id)
}

/// The entries of an index by time that are due by `now`.
pub(super) fn due<T: Ord + Clone>(index: &OrdSet<(Timestamp, T)>, now: Timestamp, most: usize) -> Vec<T> {
    index.iter().take_while(|(at, _)| *at <= now).take(most).map(|(_, entry)| entry.clone()).collect()
}

records!(
    State;
    live: Task, Schedule, Terms, OwedSince, Standby, Zone, Area, Pause, SharedPause, Closure, ZoneBlock, Settings,
    Finished, LateMark, Renewal, Version, Dispatching, TaskNeeds, Robot, Whereabouts, Route, Review, Worry;
    cold: crate::task::KeptEvidence, crate::schedule::Generated, crate::schedule::Unreported, crate::PackedTask;
);

impl State {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// An unfinished task.
    pub fn task(&self, id: TaskId) -> Option<&Arc<Task>> {
        self.packed_task(id).map(|task| self.lend(task))
    }

    /// The assigned and started tasks, by robot.
    pub fn active_tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.packed_active().map(|task| self.lend(task))
    }

    /// The pending tasks that are due by `horizon`, most urgent first, in `zones` or with none in every zone.
    pub fn pending<'a>(&'a self, zones: &'a [ZoneId], horizon: Timestamp) -> impl Iterator<Item = &'a Arc<Task>> {
        self.packed_pending(zones, horizon).map(|task| self.lend(task))
    }

    /// The whole task, which then stays in memory for as long as the packed one. So code in this crate asks for
    /// the `packed_` form of each look-up, and calls [`Task::whole`] if it needs that.
    pub(super) fn lend<'a>(&'a self, task: &'a Arc<Task>) -> &'a Arc<Task> {
        self.lent.get(&task.task_id).map_or(task, |whole| whole.get_or_init(|| task.whole()))
    }

    pub fn packed_task(&self, id: TaskId) -> Option<&Arc<Task>> {
        self.tasks.get(&id)
    }

    pub fn packed_active(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.active_by_robot.iter().filter_map(|(_, id)| self.packed_task(*id))
    }

    pub fn packed_pending<'a>(
        &'a self,
        zones: &'a [ZoneId],
        horizon: Timestamp,
    ) -> impl Iterator<Item = &'a Arc<Task>> {
        let ranks = |queue: &'a Queue| -> Box<dyn Iterator<Item = queue::Rank>> {
            if zones.is_empty() {
                Box::new(queue.due_in(Timestamp::MIN..=horizon))
            } else {
                Box::new(queue.ordered_in(BTreeSet::from_iter(zones), horizon))
            }
        };
        queue::merged(ranks(&self.queue), ranks(&self.late.queue)).filter_map(|rank| self.packed_task(rank.id))
    }

    /// The unfinished tasks whose work was first due in `span`.
    pub(super) fn first_due_in(&self, span: Range<Timestamp>) -> impl Iterator<Item = &Arc<Task>> {
        let queued = [&self.queue, &self.late.queue].map(|queue| queue.due_in(span.start..=span.end));
        let first_tries = queued.into_iter().flatten().map(|rank| rank.id).filter(|id| !self.retries.contains(id));
        let others = self.retries.iter().chain(self.active_by_zone.iter().map(|(_, id)| id)).copied();
        let tasks = first_tries.chain(others).filter_map(|id| self.packed_task(id));
        tasks.filter(move |task| span.contains(&task.origin().due_at))
    }

    /// How many stored tasks have this status.
    pub fn count(&self, status: Status) -> u64 {
        match status {
            Status::Pending => (self.queue.len() + self.late.queue.len()) as u64,
            Status::Assigned => (self.active_by_zone.len() - self.started.len()) as u64,
            Status::InProgress => self.started.len() as u64,
            Status::Completed => self.finished.completed,
            Status::Failed => self.finished.failed,
            Status::Cancelled => self.finished.cancelled,
        }
    }

    pub fn schedule(&self, id: ScheduleId) -> Result<&Arc<Schedule>, FleetError> {
        self.schedules.get(&id).ok_or(FleetError::NoSchedule)
    }

    /// How many of a schedule's tasks are pending.
    pub fn pending_of(&self, schedule: ScheduleId) -> usize {
        self.pending_by_schedule.get(&schedule).copied().unwrap_or(0)
    }

    /// Oldest first.
    pub fn schedules(&self) -> impl Iterator<Item = &Arc<Schedule>> {
        self.schedules.values()
    }

    pub fn schedules_in(&self, zone: &ZoneId) -> impl Iterator<Item = &Arc<Schedule>> + use<'_> {
        let ids = self.schedules_by_zone.range((zone.clone(), ScheduleId::MIN)..=(zone.clone(), ScheduleId::MAX));
        ids.filter_map(|(_, id)| self.schedules.get(id))
    }

    /// Makes `task` share its texts with a pending task of its zone.
    pub(super) fn share_texts(&self, task: &mut Task) {
        let neighbour = self.queue.heads_in(&task.zone_id).next().and_then(|head| self.packed_task(head.rank.id));
        match neighbour.cloned() {
            Some(neighbour) => task.share_with(&neighbour),
            None => task.history.shrink_to_fit(),
        }
    }

    fn index_task(&mut self, task: &Task, present: bool) {
        let id = task.task_id;
        mark(&mut self.worries, Worry::of(task), present);
        mark(&mut self.dedupe_keys, task.dedupe_key.clone().map(|key| (key, id)), present);
        if task.status == Status::Pending {
            self.index_pending(task, present);
            mark(&mut self.retries, task.retry.is_some().then_some(id), present);
            mark(&mut self.overdue, task.overdue_at().map(|at| (at, id)), present);
            if let Some(schedule) = task.schedule_id {
                match self.pending_of(schedule).saturating_add_signed(if present { 1 } else { -1 }) {
                    0 => self.pending_by_schedule.remove(&schedule),
                    count => self.pending_by_schedule.insert(schedule, count),
                };
            }
        } else {
            mark(&mut self.active_by_zone, Some((task.zone_id.clone(), id)), present);
            mark(&mut self.active_by_robot, task.robot_id().map(|robot| (robot.clone(), id)), present);
            mark(&mut self.leases, task.lease().map(|lease| (lease.until, id)), present);
            mark(&mut self.started, (task.status == Status::InProgress).then_some(id), present);
        }
    }

    fn index_schedule(&mut self, schedule: &Schedule, present: bool) {
        let id = schedule.schedule_id;
        mark(&mut self.schedules_by_zone, Some((schedule.zone_id.clone(), id)), present);
        mark(&mut self.schedule_turns, schedule.next_turn.map(|turn| (turn.at, id)), present);
    }
}

impl Indexes<Task> for State {
    fn before_write(draft: &mut Draft<Self>, key: &str) {
        renewal::supersede(draft, key);
    }

    fn insert(&mut self, task: Arc<Task>) {
        let mut task = self.renewed(&task).map_or(task, Arc::new);
        // Only a task that was just read from the database has no other owner.
        if let Some(task) = Arc::get_mut(&mut task) {
            self.share_texts(task);
        }
        let task = task.packed();
        if task.is_packed() {
            self.lent.insert(task.task_id, Arc::default());
        } else if self.lent.contains_key(&task.task_id) {
            self.lent.remove(&task.task_id);
        }
        if let Some(old) = self.tasks.insert(task.task_id, task.clone()) {
            self.index_task(&old, false);
        }
        self.index_task(&task, true);
    }

    fn remove(&mut self, key: &str) {
        if let Some(old) = key.parse::<TaskId>().ok().and_then(|id| self.tasks.remove(&id)) {
            if old.is_packed() {
                self.lent.remove(&old.task_id);
            }
            self.index_task(&old, false);
        }
    }
}

impl Indexes<Schedule> for State {
    fn insert(&mut self, schedule: Arc<Schedule>) {
        if let Some(old) = self.schedules.insert(schedule.schedule_id, schedule.clone()) {
            self.index_schedule(&old, false);
        }
        self.index_schedule(&schedule, true);
    }

    fn remove(&mut self, key: &str) {
        if let Some(old) = key.parse::<ScheduleId>().ok().and_then(|id| self.schedules.remove(&id)) {
            self.index_schedule(&old, false);
        }
    }
}
