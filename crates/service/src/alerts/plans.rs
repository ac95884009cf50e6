//! The alerts of plans: what waits for a person, and holders that have gone.

use std::time::Duration;

use serde_json::Value;
use taskyard_core::ProjectId;
use taskyard_plans::{Plan, PlanEvent, Task, TaskId};
use taskyard_runtime::{
    alerts,
    alerts::{About, Alert, AlertKind, Cause, Problem, Stage},
    jobs::JobEvent,
};

use crate::Tx;

/// How long a review may wait for an agent before a person is told.
pub(crate) const REVIEW_WAIT: Duration = Duration::from_secs(15 * 60);
const PASS: usize = 500;

fn alert(task: &Task, problem: Problem, kind: AlertKind, what: &str) -> Alert {
    let about = About { project: Some(task.project.clone()), task_id: Some(task.id.to_string()), ..About::default() };
    let text = format!("{} {} {what}", task.short_key(), task.name);
    Alert::new(Cause::PlanTask(task.project.clone(), task.id.to_string(), problem), kind, about, &text)
}

fn lasts(plan: &Plan, id: &TaskId, problem: Problem) -> bool {
    let Some(task) = plan.task(id) else { return false };
    match problem {
        Problem::Blocked => task.blocked_reason.is_some() && !task.is_completed(),
        Problem::Orphans => plan.dependents(id).any(|it| it.orphaned_by.contains(id)),
        Problem::InReview => task.is_in_review(),
        Problem::Lapsed => task.lapsed.is_some() && task.hold.is_none() && !task.is_completed(),
    }
}

pub(super) fn follow(tx: &mut Tx, project: &ProjectId, event: &PlanEvent) {
    let plan = tx.state().plans.plan(project);
    let Some(task) = event.task_id().and_then(|id| plan.task(id)) else { return };
    let raised = match event {
        // All that one drop has blocked is one alert.
        PlanEvent::TaskBlocked(_) => match task.orphaned_by.last().and_then(|id| plan.task(id)) {
            Some(dropped) => alert(
                dropped,
                Problem::Orphans,
                AlertKind::NeedsPerson,
                "was dropped, and what depends on it is blocked",
            ),
            None => {
                let what = format!("is blocked: {}", task.blocked_reason.as_deref().unwrap_or_default());
                alert(task, Problem::Blocked, AlertKind::NeedsPerson, &what)
            }
        },
        PlanEvent::TaskLapsed(_) => {
            let holder = task.lapsed.as_ref().map(|hold| hold.holder.to_string()).unwrap_or_default();
            alert(task, Problem::Lapsed, AlertKind::HolderSilent, &format!("is free again: {holder} fell silent"))
        }
        PlanEvent::ReviewRequested(_) => {
            let stage = Stage::Brewing(tx.now() + REVIEW_WAIT);
            Alert { stage, ..alert(task, Problem::InReview, AlertKind::ReviewWaiting, "waits for a review") }
        }
        _ => return,
    };
    if !is_past(plan, &raised.cause) {
        alerts::raise(&mut tx.alerts(), raised);
    }
}

fn is_past(plan: &Plan, cause: &Cause) -> bool {
    matches!(cause, Cause::PlanTask(_, id, problem) if !id.parse().is_ok_and(|id| lasts(plan, &id, *problem)))
}

pub(super) fn resolve_the_past(tx: &mut Tx, project: &ProjectId) {
    let (plan, alerts) = (tx.state().plans.plan(project), &tx.state().alerts);
    for cause in Vec::from_iter(alerts.causes_in(project).filter(|cause| is_past(plan, cause)).cloned()) {
        alerts::resolve(&mut tx.alerts(), &cause);
    }
}

/// Raises the alerts of reviews that have waited long enough. One that a reviewer has in hand waits some more.
pub(super) fn tick(tx: &mut Tx) {
    for alert in Vec::from_iter(tx.state().alerts.brewed(tx.now()).take(PASS).cloned()) {
        let Cause::PlanTask(project, id, _) = &alert.cause else { continue };
        let plan = tx.state().plans.plan(project);
        let is_in_hand = id.parse().ok().and_then(|id| plan.task(&id)).is_some_and(|task| task.hold.is_some());
        let stage = if is_in_hand { Stage::Brewing(tx.now() + REVIEW_WAIT) } else { Stage::Open };
        if is_past(plan, &alert.cause) {
            alerts::resolve(&mut tx.alerts(), &alert.cause);
        } else {
            alerts::raise(&mut tx.alerts(), Alert { stage, ..Alert::clone(&alert) });
        }
    }
}

pub(super) fn follow_job(tx: &mut Tx, event: &JobEvent) {
    let id = event.facts_of_job().job_id;
    let asking = tx.state().jobs.job(id).and_then(|job| Some((job, job.questions.values().next()?)));
    let Some((job, question)) = asking else { return alerts::resolve(&mut tx.alerts(), &Cause::Job(id)) };
    let arguments = job.condition().and_then(|it| serde_json::from_str::<Value>(it.arguments.get()).ok());
    let about = About {
        project: Some(job.owner.project.clone()),
        task_id: arguments.and_then(|it| Some(it["taskId"].as_str()?.to_owned())),
        job_id: Some(id.to_string()),
        ..About::default()
    };
    let text = format!("{} asks: {}", job.owner.subject, Vec::from_iter(question.message.split_whitespace()).join(" "));
    alerts::raise(&mut tx.alerts(), Alert::new(Cause::Job(id), AlertKind::ApprovalWaiting, about, &text));
}
