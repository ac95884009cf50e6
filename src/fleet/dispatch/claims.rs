//! Which task a robot gets.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Draft, Timestamp};
use crate::fleet::{
    Actor, ClaimNext, HistoryKind, Lease, RobotId, Run, State, Status, Task, TaskType, ZoneId,
    dispatch::{
        queue::{Place, Rank},
        renewal::renew,
    },
    events::store,
    state::tasks_under,
};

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
        let tasks = tasks_under(&self.active_by_robot, robot).filter_map(|id| self.task(id));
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
        let heads_in = |zone| self.queue.heads_in(zone).filter(|head| wanted(&head.task_type));
        let zones = args.zone_ids.as_deref().unwrap_or_default();
        for head in zones.iter().flat_map(heads_in) {
            self.search_lane(&mut search, head, now);
        }
        if zones.is_empty() {
            for task_type in TaskType::ALL.into_iter().rev().filter(wanted) {
                for head in self.queue.open_heads(task_type, now) {
                    if search.beats(head.rank) {
                        break;
                    }
                    self.search_lane(&mut search, &head, now);
                }
            }
            // Shut zones matter only to the reason, so a few stand for all.
            if !search.found() {
                for head in self.queue.shut_zones().take(64).flat_map(heads_in) {
                    self.search_lane(&mut search, head, now);
                }
            }
        }
        search
    }

    fn search_lane(&self, search: &mut Search, head: &Place, now: Timestamp) {
        if search.beats(head.rank) {
            return;
        }
        if head.rank.due <= now
            && let Some(reason) = self.zone_obstacle(&head.zone, head.task_type)
        {
            return search.pass_over(reason);
        }
        for rank in self.queue.lane(head) {
            if search.beats(rank) {
                return;
            }
            if rank.due > now {
                search.next_due = Some(search.next_due.map_or(rank.due, |next| next.min(rank.due)));
                return search.pass_over(NoClaim::NotDue);
            }
            match self.task(rank.id).and_then(|task| self.task_obstacle(task, now)) {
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
    let now = draft.now();
    if let Some(held) = draft.held_by(&args.robot_id) {
        let mut task = Task::clone(held);
        if let Some(Run { lease: Some(lease), .. }) = task.run.as_deref_mut() {
            *lease = Lease::starting(now, args.lease_seconds.unwrap_or(lease.seconds));
        }
        return Claim::Resumed(renew(draft, task));
    }
    let search = draft.search(args, now);
    let Some(mut task) = search.best.and_then(|best| draft.task(best.id)).map(|task| Task::clone(task)) else {
        return Claim::Nothing(search);
    };
    let run = task.run.insert(Run::new(args.robot_id.clone(), args.robot_name.clone(), now));
    run.lease = Some(Lease::starting(now, args.lease_seconds.unwrap_or(DEFAULT_LEASE_SECONDS)));
    let by = by.named(Some(args.robot_id.as_str()));
    task.record(HistoryKind::StatusChanged, Status::Assigned, &by, now);
    Claim::New(store(draft, task, &by))
}
