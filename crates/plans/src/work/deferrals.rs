//! Tasks that wait for a time.

use std::sync::Arc;

use taskyard_core::{Author, ProjectId};

use crate::{
    events::PlanEvent,
    graph::{Draft, State},
    project::Catalog,
    task::{Status, Task, a_batch},
};

/// Deferrals that one pass ends.
const BATCH: usize = 1000;

/// Lets the tasks whose time has come be handed out.
pub fn end_deferrals(draft: &mut Draft<'_>, project: &ProjectId) {
    let (plan, now) = (draft.plan(project).clone(), draft.now());
    for task in a_batch(plan.deferred().take_while(|(until, _)| *until <= now).map(|(_, task)| task), BATCH) {
        task.emit(draft, Author::default(), PlanEvent::TaskDue, None, None);
        Task { defer_until: None, was_deferred_until: task.defer_until, ..Task::clone(&task) }.save(draft);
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
        // It is done once, for all of them.
        taskyard_core::effort::lift();
        let is_early = |task: &&Arc<Task>| task.defer_until.is_none() && task.was_deferred_until > Some(now);
        for task in plan.with_status(Status::Pending).filter(is_early) {
            task.emit(draft, Author::default(), PlanEvent::TaskDeferred, None, None);
            Task { defer_until: task.was_deferred_until, was_deferred_until: None, ..Task::clone(task) }.save(draft);
        }
    }
}
