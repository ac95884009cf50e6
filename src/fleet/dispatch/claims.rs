//! Which task a robot gets.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Draft, Timestamp};
use crate::fleet::{
    Actor, ClaimNext, HistoryKind, Lease, RobotId, Run, State, Status, Task, TaskType, ZoneId,
    dispatch::{
        late,
        queue::{Place, Queue, Rank},
        renewal::renew,
    },
    events::store,
    state::tasks_under,
};

/// Where zones or lanes matter only to the reason, this many stand for all.
const SAMPLE: usize = 64;
const DEFAULT_LEASE_SECONDS: u32 = 300;

// Where several apply, a claim gives the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoClaim {
    #[default]
    Empty,
    TooLate,
    NotDue,
    Closed,
    ZoneBusy,
    Paused,
}

/// What a look through the queue found.
#[derive(Default)]
pub struct Search {
    best: Option<Rank>,
    /// Why there is no task, if there is none.
    pub reason: NoClaim,
    /// When the next task within the filters comes due. Whatever else can free a task is a commit.
    pub next_due: Option<Timestamp>,
}

impl Search {
    pub fn found(&self) -> bool {
        self.best.is_some()
    }

    fn beats(&self, rank: Rank) -> bool {
        self.best.is_some_and(|best| best < rank)
    }

    fn pass_over(&mut self, reason: NoClaim) {
        self.reason = self.reason.max(reason);
    }
}

impl State {
    /// The task that a robot holds: a started one first, else its most urgent.
    pub fn held_by(&self, robot: &RobotId) -> Option<&Arc<Task>> {
        self.packed_held_by(robot).map(|task| self.lend(task))
    }

    pub(crate) fn packed_held_by(&self, robot: &RobotId) -> Option<&Arc<Task>> {
        let tasks = tasks_under(&self.active_by_robot, robot).filter_map(|id| self.packed_task(id));
        tasks.min_by_key(|task| (task.status != Status::InProgress, task.priority, task.due_at()))
    }

    /// Why no robot can claim a pending task at `now`, if none can.
    pub fn obstacle(&self, task: &Task, now: Timestamp) -> Option<NoClaim> {
        let of_zone = || self.zone_obstacle(&task.zone_id, task.task_type);
        self.task_obstacle(task, now).or_else(of_zone)
    }

    fn zone_obstacle(&self, zone: &ZoneId, task_type: TaskType) -> Option<NoClaim> {
        if self.is_all_paused() || self.queue.is_shut(zone) {
            return Some(if self.pause_over(zone).is_some() { NoClaim::Paused } else { NoClaim::Closed });
        }
        (task_type != TaskType::Emergency && self.is_zone_busy(zone)).then_some(NoClaim::ZoneBusy)
    }

    fn task_obstacle(&self, task: &Task, now: Timestamp) -> Option<NoClaim> {
        let slot_end = task.generated_for.and(task.scheduled_end);
        if task.due_at() > now {
            Some(NoClaim::NotDue)
        } else if task.generated_for.is_some_and(|day| self.settings.closed_dates.contains(&day)) {
            Some(NoClaim::Closed)
        } else if task.start_by().is_some_and(|last| now > last)
            || slot_end.is_some_and(|end| now >= end + self.settings.grace())
        {
            Some(NoClaim::TooLate)
        } else {
            None
        }
    }

    /// Looks for the most urgent task that can be claimed within the filters.
    pub fn search(&self, args: &ClaimNext, now: Timestamp) -> Search {
        let mut search = Search::default();
        if self.is_all_paused() {
            search.pass_over(NoClaim::Paused);
            return search;
        }
        let types = args.task_types.as_deref().unwrap_or_default();
        let wanted = |task_type: &TaskType| types.is_empty() || types.contains(task_type);
        let (zones, late) = (args.zone_ids.as_deref().unwrap_or_default(), &self.late.queue);
        self.search_queue(&mut search, &self.queue, zones, wanted, now);
        if !self.late.has_passed(now) {
            self.search_queue(&mut search, late, zones, wanted, now);
        } else if !search.found() && late.len() > 0 {
            let any_zone = zones.is_empty();
            let open = TaskType::ALL.into_iter().filter(|task_type| any_zone && wanted(task_type));
            let open = open.flat_map(|task_type| late.open_heads(task_type, now).take(SAMPLE));
            let others = zones.iter().chain(late.shut_zones().take(if any_zone { SAMPLE } else { 0 }));
            let others = others.flat_map(|zone| late.heads_in(zone)).filter(|head| wanted(&head.task_type));
            for head in open.chain(others.cloned()) {
                search.pass_over(self.zone_obstacle(&head.zone, head.task_type).unwrap_or(NoClaim::TooLate));
            }
        }
        search
    }

    fn search_queue(
        &self,
        search: &mut Search,
        queue: &Queue,
        zones: &[ZoneId],
        wanted: impl Fn(&TaskType) -> bool + Copy,
        now: Timestamp,
    ) {
        let heads_in = |zone| queue.heads_in(zone).filter(|head| wanted(&head.task_type));
        for head in zones.iter().flat_map(heads_in) {
            self.search_lane(search, queue, head, now);
        }
        if zones.is_empty() {
            for task_type in TaskType::ALL.into_iter().rev().filter(wanted) {
                for head in queue.open_heads(task_type, now) {
                    if search.beats(head.rank) {
                        break;
                    }
                    self.search_lane(search, queue, &head, now);
                }
            }
            if !search.found() {
                for head in queue.shut_zones().take(SAMPLE).flat_map(heads_in) {
                    self.search_lane(search, queue, head, now);
                }
            }
        }
    }

    fn search_lane(&self, search: &mut Search, queue: &Queue, head: &Place, now: Timestamp) {
        if search.beats(head.rank) {
            return;
        }
        if head.rank.due <= now
            && let Some(reason) = self.zone_obstacle(&head.zone, head.task_type)
        {
            return search.pass_over(reason);
        }
        for rank in queue.lane(head) {
            if search.beats(rank) {
                return;
            }
            if rank.due > now {
                search.next_due = Some(search.next_due.map_or(rank.due, |next| next.min(rank.due)));
                return search.pass_over(NoClaim::NotDue);
            }
            match self.packed_task(rank.id).and_then(|task| self.task_obstacle(task, now)) {
                Some(reason) => search.pass_over(reason),
                None => search.best = Some(rank),
            }
        }
    }
}

pub enum Claim {
    New(Arc<Task>),
    /// The robot already held it.
    Resumed(Arc<Task>),
    Nothing(Search),
}

/// Gives a robot the task that it holds, or else the most urgent one that it may take, under a lease.
pub fn claim(draft: &mut Draft<State>, by: &Actor, args: &ClaimNext) -> Claim {
    match claim_packed(draft, by, args) {
        Claim::New(task) => Claim::New(task.whole()),
        Claim::Resumed(task) => Claim::Resumed(task.whole()),
        nothing @ Claim::Nothing(_) => nothing,
    }
}

pub(crate) fn claim_packed(draft: &mut Draft<State>, by: &Actor, args: &ClaimNext) -> Claim {
    let now = draft.now();
    if let Some(held) = draft.packed_held_by(&args.robot_id) {
        let mut task = Task::clone(held);
        if let Some(Run { lease: Some(lease), .. }) = task.run.as_deref_mut() {
            *lease = Lease::starting(now, args.lease_seconds.unwrap_or(lease.seconds));
        }
        return Claim::Resumed(renew(draft, task));
    }
    late::set_aside(draft);
    let search = draft.search(args, now);
    let Some(mut task) = search.best.and_then(|best| draft.packed_task(best.id)).map(|task| Task::clone(task)) else {
        return Claim::Nothing(search);
    };
    let run = task.run.insert(Run::new(args.robot_id.clone(), args.robot_name.clone(), now));
    run.lease = Some(Lease::starting(now, args.lease_seconds.unwrap_or(DEFAULT_LEASE_SECONDS)));
    let by = by.named(Some(args.robot_id.as_str()));
    task.record(HistoryKind::StatusChanged, Status::Assigned, &by, now);
    Claim::New(store(draft, task, &by))
}
