//! What is wrong with a task, if anything, and when time alone can make something so.

use std::{
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
    time::Duration,
};

use taskyard_core::{Draft, Indexes, Timestamp};

use crate::{
    calendar::{Tz, minutes},
    fitness::Hindrance,
    ids::TaskId,
    records::{Outcome, Status, Task, TaskType, TroubleMark},
    state::{PASS, State},
};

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

impl TroubleMark {
    pub(crate) fn of(task: &Task) -> Option<Self> {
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

impl Indexes<TroubleMark> for State {
    fn insert(&mut self, mark: Arc<TroubleMark>) {
        self.trouble_mark = Some(*mark);
    }

    fn remove(&mut self, _: &str) {
        self.trouble_mark = None;
    }
}

impl State {
    fn troubles_ahead(&self) -> impl Iterator<Item = &TroubleMark> {
        self.trouble_times.range((self.trouble_mark.map_or(Unbounded, Excluded), Unbounded))
    }

    pub fn next_trouble(&self) -> Option<Timestamp> {
        self.troubles_ahead().next().map(|mark| mark.at)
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
        let is_overdue = TroubleMark::of(task).is_some_and(|mark| mark.at <= now);
        match (task.status, task.outcome()) {
            (_, Some(Outcome::Failed)) => {
                let reason =
                    task.ending.as_ref().and_then(|ending| ending.reason.as_deref()).unwrap_or("no attempts are left");
                Some((Trouble::Failed, format!("{} failed: {reason}", what())))
            }
            (_, Some(Outcome::Missed)) => {
                let cause = task.cause_of_miss().map(|it| format!(": {it}"));
                Some((
                    Trouble::Missed,
                    format!("{} of {} was missed{}", what(), local(task.due_at()), cause.unwrap_or_default()),
                ))
            }
            (Status::Cancelled, None) => {
                let (robot, ending) = (task.given_up_by()?, task.ending.as_ref()?);
                let reason = ending.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                Some((Trouble::AtRisk, format!("{} is queued again, since {robot} cancelled it{reason}", what())))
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
pub fn newly_in_trouble(draft: &mut Draft<State>) -> Vec<Arc<Task>> {
    let now = draft.now();
    let due = Vec::from_iter(draft.troubles_ahead().take_while(|mark| mark.at <= now).take(PASS).copied());
    if let Some(last) = due.last() {
        draft.put(*last);
    }
    due.iter().filter_map(|mark| draft.task(mark.task).cloned()).collect()
}

/// After the clock has been put back.
pub fn rewind_troubles(draft: &mut Draft<State>) {
    if draft.trouble_mark.is_some_and(|mark| mark.at > draft.now()) {
        draft.put(TroubleMark { at: draft.now() - minutes(1), task: TaskId::MIN });
    }
}
