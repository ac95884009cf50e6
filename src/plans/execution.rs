//! Doing the work: starting a task, checking it, and the leases in between.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Draft, FailedCheck, HistoryKind, Hold, Holder, Plan, PlanError, Status, Task, TaskId, error::causes, renewal::renew,
};
use crate::base::{Lease, Outage, ProjectId, Timestamp};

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
    let (plan, now) = (draft.plan(project).clone(), draft.now());
    let old = plan.require(id)?;
    let seconds = seconds.or(old.hold.as_ref().map(|hold| hold.seconds)).unwrap_or(DEFAULT_LEASE_SECONDS);
    let (how, line) = match &old.hold {
        _ if old.is_completed() => return Err(PlanError::Completed { task: old.label() }),
        Some(hold) if hold.holder == *by => {
            return Ok((renew(draft, old, |_| Lease::starting(now, seconds)), Start::Resumed));
        }
        Some(hold) if hold.holder.yields_to(by) => {
            (Start::TakenOver, HistoryKind::TakenOver { from: hold.holder.to_string() })
        }
        Some(_) if old.displaced.contains(by) => return Err(PlanError::displaced(old)),
        Some(hold) => return Err(PlanError::held(old, hold, advice(hold, by))),
        None => match causes(plan.blockers(old)) {
            Some(causes) => return Err(PlanError::Blocked { task: old.label(), causes }),
            None => (Start::Started, HistoryKind::Started),
        },
    };
    let mut task = Task::clone(old);
    task.dislodge(by);
    task.status = Status::InProgress;
    task.hold = Some(Hold::new(by.clone(), seconds, now));
    task.record(draft, by, line);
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
    let (plan, now) = (draft.plan(project).clone(), draft.now());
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
        task.record(draft, by, HistoryKind::Completed { score });
        return Ok(draft.put(task));
    }

    task.failed_checks.push(FailedCheck { at: now, by: by.to_string(), score, feedback: summary });
    task.failed_checks.drain(..task.failed_checks.len().saturating_sub(FAILED_CHECKS_KEPT));
    task.failures_in_a_row += 1;
    let is_last = task.failures_in_a_row >= MAX_FAILURES;
    if !is_last && (task.hold.is_some() || plan.blockers(&task).next().is_none()) {
        (task.status, task.lapsed) = (Status::InProgress, None);
        task.hold = Some(Hold::new(by.clone(), seconds, now));
    }
    task.record(draft, by, HistoryKind::CheckFailed { score });
    if is_last {
        let reason = format!("{MAX_FAILURES} checks in a row failed. A person has to look at it.");
        task.dislodge(by);
        task.blocked_reason = Some(reason.clone());
        task.record(draft, by, HistoryKind::Blocked { reason });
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
    change_leases(draft, due, |lease| lease.renewed(now));
}

/// Starts afresh, from its end, the leases that were running when an outage began: nobody could renew them.
pub fn resume(draft: &mut Draft<'_>, outage: Outage) {
    let running = draft.leased().filter(|(until, _)| *until > outage.from).map(|(_, task)| task.clone()).collect();
    change_leases(draft, running, |lease| lease.after(outage));
}

fn change_leases(draft: &mut Draft<'_>, tasks: Vec<Arc<Task>>, change: impl Fn(Lease) -> Lease) {
    for task in &tasks {
        renew(draft, task, &change);
    }
}

/// Makes pending again the tasks whose leases have ended, and gives them.
pub fn lapse(draft: &mut Draft<'_>) -> Vec<Arc<Task>> {
    let now = draft.now();
    let ended = draft.leased().take_while(|(until, _)| *until <= now).take(BATCH);
    let ended: Vec<Task> = ended.map(|(_, task)| Task::clone(task)).collect();
    let lapse = |mut task: Task| {
        if let Some(hold) = task.hold.take() {
            task.status = Status::Pending;
            task.record(draft, &hold.holder, HistoryKind::Lapsed);
            task.lapsed = Some(hold);
        }
        draft.put(task)
    };
    ended.into_iter().map(lapse).collect()
}
