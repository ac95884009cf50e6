//! Doing the work: starting a task, checking it, and the leases in between.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Author, Lease, Outage, ProjectId, Timestamp, excerpt};

use super::{
    Draft, FailedCheck, Filter, HistoryKind, Hold, Holder, Plan, PlanError, PlanEvent, State, Status, Task, TaskId,
    catalog::Catalog,
    error::causes,
    renewal::renew,
    review,
    teamwork::{Milestone, ReviewState, Teamwork},
    tree,
};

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
    next_among(plan, by, Filter { tags, parent: None })
}

pub fn next_among<'a>(plan: &'a Plan, by: &'a Holder, filter: Filter<'_>) -> Option<&'a Arc<Task>> {
    // A held task that has gained a dependency or a subtask cannot be finished, so its holder is given something else.
    let workable = |task: &&Arc<Task>| {
        plan.admits(filter, task) && !plan.is_stalled(task) && !plan.teamwork(&task.id).is_in_review(task)
    };
    let own = by.is_distinct().then(|| plan.held_by(by).map(|(_, task)| task).find(workable)).flatten();
    own.or_else(|| plan.best_for(by, filter))
}

/// Why [`next`] has nothing.
pub fn idle(plan: &Plan, tags: &[String]) -> Idle {
    idle_among(plan, Filter { tags, parent: None })
}

pub fn idle_among(plan: &Plan, filter: Filter<'_>) -> Idle {
    match plan.has_unfinished(filter) {
        false => Idle::Done,
        true if plan.can_progress(filter) => Idle::Waiting,
        true => Idle::Stuck,
    }
}

/// Gives a task, or the review of one, to `by`. `seconds` is the lease; without it, one that is running keeps its
/// length.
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
    let mut teamwork = plan.teamwork(&old.id).clone();
    let in_review = teamwork.is_in_review(old);
    if in_review {
        review::require_reviewer(old, &teamwork, by)?;
    }
    let blocked = |causes| PlanError::Blocked { task: old.label(), causes };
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
        None if in_review => (Start::Started, HistoryKind::Started),
        None if !teamwork.is_open_to(by) => {
            let assignee = excerpt(teamwork.assignee.as_deref().unwrap_or_default());
            return Err(blocked(format!("it is kept for its assignee, {assignee} (update_task can change that)")));
        }
        None => causes(&plan, old, plan.blockers(old))
            .map(blocked)
            .map_or(Ok((Start::Started, HistoryKind::Started)), Err)?,
    };
    let mut task = Task::clone(old);
    task.dislodge(by);
    task.status = Status::InProgress;
    task.hold = Some(Hold::new(by.clone(), seconds, now));
    if in_review {
        task.mark(draft, &mut teamwork, by, Milestone::ReviewStarted);
    } else {
        teamwork
            .review
            .iter_mut()
            .filter(|it| it.state == ReviewState::Waiting)
            .for_each(|it| it.state = ReviewState::Withdrawn);
        task.record(draft, by, line);
    }
    Ok((task.save(draft, teamwork), how))
}

fn advice(hold: &Hold, by: &Holder) -> &'static str {
    if hold.holder.seat().is_some() && hold.holder.called() == by.called() {
        "That is another process, and it is still running. Call next_task for another."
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
    let teamwork = plan.teamwork(&task.id).clone();
    if teamwork.is_in_review(&task) {
        return review::judge(draft, (task, teamwork), by, score, summary);
    }
    // Some hosts open a session for each call, so the subject counts, unless this very caller has lost the task.
    let own = match &task.hold {
        Some(hold) => Some(hold).filter(|hold| hold.holder.yields_to(by)),
        None => task.lapsed.as_ref().filter(|hold| hold.holder.leaves_to(by)),
    };
    let own = own.filter(|hold| hold.holder == *by || !task.displaced.contains(by));
    let seconds = match (own, &task.hold, task.status) {
        (Some(hold), _, _) => hold.seconds,
        (None, None, Status::InProgress) if task.lapsed.is_none() => DEFAULT_LEASE_SECONDS,
        _ if task.displaced.contains(by) => return Err(PlanError::displaced(&task)),
        (None, Some(hold), _) => return Err(PlanError::held(&task, hold, advice(hold, by))),
        (None, None, Status::Completed) => return Err(PlanError::Completed { task: task.label() }),
        (None, None, _) => return Err(PlanError::NotStarted { task: task.label() }),
    };

    if score >= PASS_SCORE {
        if let Some(causes) = causes(&plan, &task, plan.unfinished_dependencies(&task)) {
            return Err(PlanError::TooEarly { task: task.label(), causes });
        }
        return Ok(match plan.reviews_work() {
            true => review::request(draft, (task, teamwork), Hold::new(by.clone(), seconds, now), score, summary),
            false => complete(draft, (task, teamwork), by, score, summary),
        });
    }
    if task.hold.is_some() || plan.blockers(&task).next().is_none() {
        (task.status, task.lapsed) = (Status::InProgress, None);
        task.hold = Some(Hold::new(by.clone(), seconds, now));
    }
    task.fail_check(draft, by, score, summary);
    Ok(task.save(draft, teamwork))
}

pub(super) fn complete(
    draft: &mut Draft<'_>,
    (mut task, mut teamwork): (Task, Teamwork),
    by: &Holder,
    score: f64,
    summary: String,
) -> Arc<Task> {
    tree::finish(draft, &mut task, &mut teamwork, by, summary);
    task.record(draft, by, HistoryKind::Completed { score });
    let parent = teamwork.parent.clone();
    let task = task.save(draft, teamwork);
    tree::roll_up(draft, &task.project, parent.as_ref(), by);
    task
}

impl Task {
    /// Keeps the feedback of a failed check, and blocks the task if that is one too many.
    pub(super) fn fail_check(&mut self, draft: &mut Draft<'_>, by: &Holder, score: f64, feedback: String) {
        self.failed_checks.push(FailedCheck { at: draft.now(), by: by.to_string(), score, feedback });
        self.failed_checks.drain(..self.failed_checks.len().saturating_sub(FAILED_CHECKS_KEPT));
        self.failures_in_a_row += 1;
        self.record(draft, by, HistoryKind::CheckFailed { score });
        if self.failures_in_a_row >= MAX_FAILURES {
            let reason = format!("{MAX_FAILURES} checks in a row failed. A person has to look at it.");
            self.dislodge(by);
            self.blocked_reason = Some(reason.clone());
            self.record(draft, by, HistoryKind::Blocked { reason });
        }
    }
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
    let running = draft.leased().filter(|(until, _)| *until > outage.from).map(|(_, task)| task);
    let running = running.filter(|task| task.hold.as_ref().is_some_and(Hold::needs_a_service)).cloned().collect();
    change_leases(draft, running, |lease| lease.after(outage));
}

fn change_leases(draft: &mut Draft<'_>, tasks: Vec<Arc<Task>>, change: impl Fn(Lease) -> Lease) {
    for task in &tasks {
        renew(draft, task, &change);
    }
}

/// Lets the tasks whose time has come be handed out.
pub fn end_deferrals(draft: &mut Draft<'_>, project: &ProjectId) {
    let (plan, now) = (draft.plan(project).clone(), draft.now());
    for (until, task) in plan.deferred().take_while(|(until, _)| *until <= now).take(BATCH) {
        task.emit(draft, Author::default(), PlanEvent::TaskDue, None, None);
        let teamwork =
            Teamwork { defer_until: None, was_deferred_until: Some(until), ..plan.teamwork(&task.id).clone() };
        Task::clone(task).save(draft, teamwork);
        Catalog::change(draft, project, |catalog| catalog.undeferred_at = Some(now));
    }
}

/// Defers again the pending tasks whose time had come only by a clock that has since been put back.
pub fn renew_deferrals(draft: &mut Draft<'_>) {
    let (state, now) = (State::clone(draft), draft.now());
    for (project, plan) in
        state.plans().filter(|(_, plan)| plan.catalog().is_some_and(|it| it.undeferred_at > Some(now)))
    {
        Catalog::change(draft, project, |catalog| catalog.undeferred_at = Some(now));
        let early =
            plan.with_teamwork().filter(|(_, it)| it.defer_until.is_none() && it.was_deferred_until > Some(now));
        for (task, mut teamwork) in early.filter_map(|(id, _)| plan.to_change(id)) {
            if task.status == Status::Pending {
                teamwork.defer_until = teamwork.was_deferred_until.take();
                task.emit(draft, Author::default(), PlanEvent::TaskDeferred, None, None);
                task.save(draft, teamwork);
            }
        }
    }
}

/// Makes pending again the tasks whose leases have ended, and gives them. A review waits for another reviewer.
pub fn lapse(draft: &mut Draft<'_>) -> Vec<Arc<Task>> {
    let now = draft.now();
    let ended = draft.leased().take_while(|(until, _)| *until <= now).take(BATCH);
    let ended: Vec<Task> = ended.map(|(_, task)| Task::clone(task)).collect();
    let lapse = |mut task: Task| {
        if let Some(hold) = task.hold.take() {
            if !draft.plan(&task.project).teamwork(&task.id).is_in_review(&task) {
                task.status = Status::Pending;
            }
            task.record(draft, &hold.holder, HistoryKind::Lapsed);
            task.lapsed = Some(hold);
        }
        draft.put(task)
    };
    ended.into_iter().map(lapse).collect()
}
