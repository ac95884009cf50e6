//! What is wrong with a task, if anything, and when time alone can make something so.

use std::{
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Indexes, Record, Timestamp};

use super::{Hindrance, Outcome, PASS, State, Status, Task, TaskId, TaskType, Tz, calendar::minutes};

/// How long an emergency may be without a robot.
const EMERGENCY_WAIT: Duration = Duration::from_secs(2 * 60);
/// A task overruns when it has taken half as long again as its estimate, and at least this much longer.
const LEAST_OVERRUN: Duration = Duration::from_secs(10 * 60);
/// A window that ended longer ago than this is history.
const HISTORY: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    AtRisk,
    Overrun,
    Missed,
    Failed,
    EmergencyWaiting,
}

/// How far the timer has come among the times at which tasks get into trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Worry {
    at: Timestamp,
    task: TaskId,
}

impl Worry {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let estimate = Duration::from_millis(task.duration().unsigned_abs());
        let at = match &task.run {
            Some(run) => {
                let began = run.actual_start.unwrap_or(task.due_at()).max(run.assigned_at);
                began + estimate + (estimate / 2).max(LEAST_OVERRUN)
            }
            None if task.task_type == TaskType::Emergency => task.due_at().max(task.created_at) + EMERGENCY_WAIT,
            None => task.start_by().map(|last| last + Duration::from_millis(1)).or(task.scheduled_end)?,
        };
        Some(Self { at, task: task.task_id })
    }
}

impl Record for Worry {
    const KIND: &'static str = "fleet_worry_mark";

    fn key(&self) -> String {
        "mark".into()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Worry> for State {
    fn insert(&mut self, mark: Arc<Worry>) {
        self.worried_to = Some(*mark);
    }

    fn remove(&mut self, _: &str) {
        self.worried_to = None;
    }
}

impl State {
    fn worries_ahead(&self) -> impl Iterator<Item = &Worry> {
        self.worries.range((self.worried_to.map_or(Unbounded, Excluded), Unbounded))
    }

    pub fn next_worry(&self) -> Option<Timestamp> {
        self.worries_ahead().next().map(|worry| worry.at)
    }

    /// What is wrong with a task, with a line that tells a person.
    pub fn trouble(&self, task: &Task, tz: impl Fn() -> Tz, now: Timestamp) -> Option<(Trouble, String)> {
        let what = || {
            format!(
                "{} ({})",
                self.zone_name(&task.zone_id).as_deref().unwrap_or(task.zone_id.as_str()),
                task.task_type.as_str()
            )
        };
        let local = |at: Timestamp| tz().local(at).chars().take(16).collect::<String>().replace('T', " ");
        let is_overdue = Worry::of(task).is_some_and(|worry| worry.at <= now);
        match (task.status, task.outcome()) {
            (_, Some(Outcome::Failed)) => {
                let reason =
                    task.ending.as_ref().and_then(|ending| ending.reason.as_deref()).unwrap_or("no attempts are left");
                Some((Trouble::Failed, format!("{} failed: {reason}", what())))
            }
            (_, Some(Outcome::Missed)) => {
                let cause = task.history.last().and_then(|line| line.detail.as_deref()).map(|it| format!(": {it}"));
                Some((
                    Trouble::Missed,
                    format!("{} of {} was missed{}", what(), local(task.due_at()), cause.unwrap_or_default()),
                ))
            }
            (Status::Assigned | Status::InProgress, _) if is_overdue => {
                let run = task.run.as_deref()?;
                let (robot, estimate) =
                    (run.robot_name.as_deref().unwrap_or(run.robot_id.as_str()), task.duration() / 60_000);
                let state = match (run.actual_start, run.completion_rate) {
                    (None, _) => "has not started".into(),
                    (Some(start), Some(rate)) => format!("started at {} and is at {rate:.0}%", local(start)),
                    (Some(start), None) => format!("started at {}", local(start)),
                };
                Some((Trouble::Overrun, format!("{} is well past its {estimate} minutes: {robot} {state}", what())))
            }
            (Status::Pending, _) if task.task_type == TaskType::Emergency => is_overdue.then(|| {
                let notes = task.notes.as_ref().map(|notes| format!(": {notes}")).unwrap_or_default();
                (
                    Trouble::EmergencyWaiting,
                    format!("{} has had no robot since {}{notes}", what(), local(task.due_at())),
                )
            }),
            (Status::Pending, _) => {
                let end = task.scheduled_end.filter(|end| now < *end + HISTORY)?;
                let why =
                    if is_overdue { "no robot has taken it in time" } else { foreseen(self.prospect(task).wont_fit?)? };
                let is_owed = self.excuse(task).is_none() && self.is_zone_active(&task.zone_id);
                is_owed.then(|| (Trouble::AtRisk, format!("{} will not be done by {}: {why}", what(), local(end))))
            }
            _ => None,
        }
    }
}

/// Robots that are silent have alerts of their own, and a pause is no news to whoever set it.
fn foreseen(hindrance: Hindrance) -> Option<&'static str> {
    match hindrance {
        Hindrance::NoTime => Some("the plan has no time for it"),
        Hindrance::Reach => Some("no robot can reach it"),
        Hindrance::Ability => Some("no robot has what it requires"),
        Hindrance::Runtime => Some("no robot's battery lasts that long"),
        Hindrance::OutOfService | Hindrance::Reserved => Some("no robot that could do it is in service there"),
        _ => None,
    }
}

/// A pass of the tasks whose time for trouble has come since the last.
pub fn newly_worrying(draft: &mut Draft<State>) -> Vec<Arc<Task>> {
    let now = draft.now();
    let due = Vec::from_iter(draft.worries_ahead().take_while(|worry| worry.at <= now).take(PASS).copied());
    if let Some(last) = due.last() {
        draft.put(*last);
    }
    due.iter().filter_map(|worry| draft.packed_task(worry.task).cloned()).collect()
}

/// After the clock has been put back.
pub fn worry_again(draft: &mut Draft<State>) {
    if draft.worried_to.is_some_and(|mark| mark.at > draft.now()) {
        draft.put(Worry { at: draft.now() - minutes(1), task: TaskId::MIN });
    }
}
