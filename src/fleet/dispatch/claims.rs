//! Which task a robot gets.

use std::{sync::Arc, time::Duration};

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

    fn look_again(&mut self, at: Option<Timestamp>) {
        self.next_due = self.next_due.into_iter().chain(at).min();
    }
}

impl State {
    /// The task that a robot holds: a started one first, else its most urgent.
    pub fn held_by(&self, robot: &RobotId) -> Option<&Arc<Task>> {
        self.in_hand(robot, Timestamp::MAX).map(|task| self.lend(task))
    }

    /// Why no robot can claim a pending task at `now`, if none can.
    pub fn obstacle(&self, task: &Task, now: Timestamp) -> Option<NoClaim> {
        let of_zone = || self.zone_obstacle(&task.zone_id, task.task_type, now);
        let in_line = || self.goes_before(task, now).map(|_| NoClaim::NotDue);
        self.task_obstacle(task, now).or_else(of_zone).or_else(in_line)
    }

    fn zone_obstacle(&self, zone: &ZoneId, task_type: TaskType, now: Timestamp) -> Option<NoClaim> {
        if self.is_all_paused() || self.queue.is_shut(zone) {
            return Some(if self.pause_over(zone).is_some() { NoClaim::Paused } else { NoClaim::Closed });
        }
        (task_type != TaskType::Emergency && self.is_zone_busy_at(zone, now)).then_some(NoClaim::ZoneBusy)
    }

    fn task_obstacle(&self, task: &Task, now: Timestamp) -> Option<NoClaim> {
        if task.due_at() > now {
            Some(NoClaim::NotDue)
        } else if self.excuse(task).is_some() {
            Some(NoClaim::Closed)
        } else {
            self.is_too_late(task, now).then_some(NoClaim::TooLate)
        }
    }

    /// The first instant at which a pending task is too late to claim, if one comes.
    fn too_late_from(&self, task: &Task) -> Option<Timestamp> {
        let missed_at = task.generated_for.and(task.scheduled_end).map(|end| end + self.settings.grace());
        task.start_by().map(|last| last + Duration::from_millis(1)).into_iter().chain(missed_at).min()
    }

    pub(in crate::fleet) fn is_too_late(&self, task: &Task, now: Timestamp) -> bool {
        self.too_late_from(task).is_some_and(|from| from <= now)
    }

    /// A task that shares the window of `task`, is of a schedule that it comes after, and may yet be done.
    fn goes_before(&self, task: &Task, now: Timestamp) -> Option<&Arc<Task>> {
        let (earlier, window) =
            (Vec::from_iter(self.predecessors(task.schedule_id?)), task.generated_for.and(task.window())?);
        if earlier.is_empty() {
            return None;
        }
        let is_earlier = |other: &&Arc<Task>| {
            other.schedule_id.is_some_and(|id| earlier.contains(&id))
                && other.generated_for.and(other.window()).is_some_and(|its| its.overlaps(window))
        };
        let may_be_done =
            |other: &&Arc<Task>| !self.is_too_late(other, now.max(other.due_at())) && self.excuse(other).is_none();
        let pending = self.queue.ordered_in([&task.zone_id], window.end).filter_map(|rank| self.packed_task(rank.id));
        self.active_in(&task.zone_id).find(is_earlier).or_else(|| pending.filter(is_earlier).find(may_be_done))
    }

    /// Looks for the most urgent task that can be claimed within the filters.
    pub fn search(&self, args: &ClaimNext, now: Timestamp) -> Search {
        let mut search = Search::default();
        for (reason, until) in self.waiting_for(&args.robot_id, now) {
            search.pass_over(reason);
            search.look_again(until);
        }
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
                search.pass_over(self.zone_obstacle(&head.zone, head.task_type, now).unwrap_or(NoClaim::TooLate));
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
            && let Some(reason) = self.zone_obstacle(&head.zone, head.task_type, now)
        {
            return search.pass_over(reason);
        }
        for rank in queue.lane(head) {
            if search.beats(rank) {
                return;
            }
            if rank.due > now {
                search.look_again(Some(rank.due));
                return search.pass_over(NoClaim::NotDue);
            }
            let Some(task) = self.packed_task(rank.id) else { continue };
            if let Some(reason) = self.task_obstacle(task, now) {
                search.pass_over(reason);
            } else if let Some(earlier) = self.goes_before(task, now) {
                search.pass_over(NoClaim::NotDue);
                search.look_again(self.too_late_from(earlier).filter(|from| *from > now));
            } else {
                search.best = Some(rank);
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
    if let Some(held) = draft.in_hand(&args.robot_id, now) {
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
