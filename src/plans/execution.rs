//! Doing the work: starting a task, checking it, and the leases in between.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Draft, FailedCheck, HistoryKind, Hold, Holder, Plan, PlanError, Status, Task, TaskId, error::causes};
use crate::base::{Outage, ProjectId, Timestamp};

pub const DEFAULT_LEASE_SECONDS: u32 = 7200;
pub const PASS_SCORE: f64 = 80.0;
/// This many failed checks in a row block a task.
pub const MAX_FAILURES: u32 = 3;
const FAILED_CHECKS_KEPT: usize = 12;
/// Leases that one pass ends or renews.
const BATCH: usize = 1000;

/// How a caller came by a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Started,
    Resumed,
    TakenOver,
}

/// Why there is no task to hand out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Idle {
    Done,
    Waiting,
    Stuck,
}

/// The task that `next_task` gives this caller: one that it holds already, or else the best that can start.
pub fn next<'a>(plan: &'a Plan, by: &'a Holder, tags: &[String]) -> Option<&'a Arc<Task>> {
    // A held task that has gained a dependency cannot be finished, so its holder is given something else.
    let workable = |task: &&Arc<Task>| task.has_any_tag(tags) && plan.unfinished_dependencies(task).next().is_none();
    let own = by.is_distinct().then(|| plan.held_by(by).map(|(_, task)| task).find(workable)).flatten();
    own.or_else(|| plan.startable(tags, 1).pop())
}

/// Why [`next`] has nothing.
pub fn idle(plan: &Plan, tags: &[String]) -> Idle {
    match plan.has_unfinished(tags) {
        false => Idle::Done,
        true if plan.can_progress(tags) => Idle::Waiting,
        true => Idle::Stuck,
    }
}

/// Gives a task to `by`. `seconds` is the lease; without it, one that is running keeps its length.
pub fn start(
    draft: &mut Draft<'_>,
    project: &ProjectId,
    id: &TaskId,
    by: &Holder,
    seconds: Option<u32>,
) -> Result<(Arc<Task>, Start), PlanError> {
    let (plan, now) = (draft.plan(project), draft.now());
    let mut task = Task::clone(plan.require(id)?);
    let seconds = seconds.or(task.hold.as_ref().map(|hold| hold.seconds)).unwrap_or(DEFAULT_LEASE_SECONDS);
    let how = match &task.hold {
        _ if task.is_completed() => return Err(PlanError::Completed { task: task.label() }),
        Some(hold) if hold.holder == *by => Start::Resumed,
        Some(hold) if hold.holder.yields_to(by) => {
            let from = hold.holder.to_string();
            task.record(now, by, HistoryKind::TakenOver { from });
            Start::TakenOver
        }
        Some(_) if task.displaced.contains(by) => return Err(PlanError::displaced(&task)),
        Some(hold) => return Err(PlanError::held(&task, hold, advice(hold, by))),
        None => {
            if let Some(causes) = causes(plan.blockers(&task)) {
                return Err(PlanError::Blocked { task: task.label(), causes });
            }
            task.record(now, by, HistoryKind::Started);
            Start::Started
        }
    };
    task.dislodge(by);
    task.status = Status::InProgress;
    task.hold = Some(Hold::new(by.clone(), seconds, now));
    Ok((draft.put(task), how))
}

fn advice(hold: &Hold, by: &Holder) -> &'static str {
    if hold.holder.yields_to(by) {
        "That is another connection of yours. If it is gone, take the task over with execute_task."
    } else if hold.holder.subject == by.subject {
        "If that is you, pass the same agent name. Otherwise call next_task."
    } else {
        "Call next_task for another."
    }
}

/// Records a check of the work. A holder whose lease has lapsed still counts until someone else takes the task.
pub fn verify(
    draft: &mut Draft<'_>,
    project: &ProjectId,
    id: &TaskId,
    by: &Holder,
    score: f64,
    summary: String,
) -> Result<Arc<Task>, PlanError> {
    let (plan, now) = (draft.plan(project), draft.now());
    let mut task = Task::clone(plan.require(id)?);
    let own = task.hold.as_ref().or(task.lapsed.as_ref()).filter(|hold| hold.holder == *by);
    let seconds = match (own, &task.hold, task.status) {
        (Some(hold), _, _) => hold.seconds,
        (None, None, Status::InProgress) => DEFAULT_LEASE_SECONDS,
        _ if task.displaced.contains(by) => return Err(PlanError::displaced(&task)),
        (None, Some(hold), _) => return Err(PlanError::held(&task, hold, advice(hold, by))),
        (None, None, Status::Completed) => return Err(PlanError::Completed { task: task.label() }),
        (None, None, Status::Pending) => return Err(PlanError::NotStarted { task: task.label() }),
    };

    if score >= PASS_SCORE {
        if let Some(causes) = causes(plan.unfinished_dependencies(&task)) {
            return Err(PlanError::TooEarly { task: task.label(), causes });
        }
        task.dislodge(by);
        (task.status, task.completed_at, task.summary) = (Status::Completed, Some(now), Some(summary));
        task.failures_in_a_row = 0;
        task.record(now, by, HistoryKind::Completed { score });
        return Ok(draft.put(task));
    }

    task.failed_checks.push(FailedCheck { at: now, by: by.to_string(), score, feedback: summary });
    task.failed_checks.drain(..task.failed_checks.len().saturating_sub(FAILED_CHECKS_KEPT));
    task.failures_in_a_row += 1;
    task.record(now, by, HistoryKind::CheckFailed { score });
    if task.failures_in_a_row >= MAX_FAILURES {
        let reason = format!("{MAX_FAILURES} checks in a row failed. A person has to look at it.");
        task.dislodge(by);
        task.blocked_reason = Some(reason.clone());
        task.record(now, by, HistoryKind::Blocked { reason });
    } else if task.hold.is_some() || plan.blockers(&task).next().is_none() {
        (task.status, task.lapsed) = (Status::InProgress, None);
        task.hold = Some(Hold::new(by.clone(), seconds, now));
    }
    Ok(draft.put(task))
}

/// The tasks whose leases a call by `by` renews, though it is not about them.
pub fn renewable<'a>(plan: &'a Plan, by: &'a Holder, now: Timestamp) -> impl Iterator<Item = &'a Arc<Task>> {
    let due = plan.held_by(by).take_while(move |(from, _)| by.is_distinct() && *from <= now);
    due.map(|(_, task)| task).take(BATCH)
}

/// Takes a call as a sign of life.
pub fn keep_alive(draft: &mut Draft<'_>, project: &ProjectId, by: &Holder) {
    let now = draft.now();
    let due = renewable(draft.plan(project), by, now).cloned().collect();
    change_holds(draft, due, |hold| hold.renew(now));
}

/// Starts afresh, from its end, the leases that were running when an outage began: nobody could renew them.
pub fn resume(draft: &mut Draft<'_>, outage: Outage) {
    let running = draft.leased().filter(|(until, _)| *until > outage.from).map(|(_, task)| task.clone()).collect();
    change_holds(draft, running, |hold| hold.until = hold.lease().after(outage).until);
}

fn change_holds(draft: &mut Draft<'_>, tasks: Vec<Arc<Task>>, change: impl Fn(&mut Hold)) {
    for task in tasks {
        let mut task = Arc::unwrap_or_clone(task);
        task.hold.iter_mut().for_each(&change);
        draft.put(task);
    }
}

/// Makes pending again the tasks whose leases have ended, and gives them.
pub fn lapse(draft: &mut Draft<'_>) -> Vec<Arc<Task>> {
    let now = draft.now();
    let ended = draft.leased().take_while(|(until, _)| *until <= now).take(BATCH);
    let ended: Vec<Task> = ended.map(|(_, task)| Task::clone(task)).collect();
    let lapse = |mut task: Task| {
        if let Some(hold) = task.hold.take() {
            task.record(now, &hold.holder, HistoryKind::Lapsed);
            (task.status, task.lapsed) = (Status::Pending, Some(hold));
        }
        draft.put(task)
    };
    ended.into_iter().map(lapse).collect()
}
