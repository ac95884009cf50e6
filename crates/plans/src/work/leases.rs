//! Renewing a holder's leases, and ending them.

use std::sync::Arc;

use taskyard_core::{Lease, Outage, ProjectId, Timestamp};

use crate::{
    graph::{Draft, Plan},
    task::{HistoryKind, Hold, Holder, Renewal, Status, Task, a_batch},
};

/// Leases that one pass ends or renews.
const BATCH: usize = 1000;

/// Changes the lease of a held task of the plan, and gives the task as it then is.
pub(crate) fn renew(draft: &mut Draft<'_>, task: &Arc<Task>, change: impl FnOnce(Lease) -> Lease) -> Arc<Task> {
    if let Some(old) = task.hold.as_ref().map(|hold| hold.lease)
        && let Some(lease) = Some(change(old)).filter(|new| *new != old)
    {
        draft.put(Renewal { project: task.project.clone(), id: task.id.clone(), lease });
    }
    draft.plan(&task.project).task(&task.id).unwrap_or(task).clone()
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
    // Whoever is left out would lose a task.
    taskyard_core::effort::lift();
    let running = draft.leased().filter(|(until, _)| *until > outage.from).map(|(_, task)| task);
    let running = running.filter(|task| task.hold.as_ref().is_some_and(Hold::needs_a_service)).cloned().collect();
    change_leases(draft, running, |lease| lease.after(outage));
}

fn change_leases(draft: &mut Draft<'_>, tasks: Vec<Arc<Task>>, change: impl Fn(Lease) -> Lease) {
    for task in &tasks {
        renew(draft, task, &change);
    }
}

/// Makes pending again the tasks whose leases have ended, and gives them. A review waits for another reviewer.
pub fn lapse(draft: &mut Draft<'_>) -> Vec<Arc<Task>> {
    let now = draft.now();
    let ended = a_batch(draft.leased().take_while(|(until, _)| *until <= now).map(|(_, task)| task), BATCH);
    let lapse = |mut task: Task| {
        if let Some(hold) = task.hold.take() {
            if !task.is_in_review() {
                task.status = Status::Pending;
            }
            task.record(draft, &hold.holder, HistoryKind::Lapsed);
            task.lapsed = Some(hold);
        }
        draft.put(task)
    };
    ended.into_iter().map(Arc::unwrap_or_clone).map(lapse).collect()
}

impl Task {
    /// Ends the lease early. An agent that did get the task can still finish it, until someone else takes it.
    pub fn give_back(&self, draft: &mut Draft<'_>) {
        let Some(hold) = &self.hold else { return };

        let status = if self.is_in_review() { Status::InProgress } else { Status::Pending };
        let mut task = Task { status, hold: None, lapsed: Some(hold.clone()), ..self.clone() };
        task.record(draft, &hold.holder, HistoryKind::Lapsed);
        draft.put(task);
    }
}

/// Ends the leases of a holder whose process is gone. Its tasks stay in progress, and the first to ask takes them on.
pub fn abandon(draft: &mut Draft<'_>, project: &ProjectId, holder: &Holder) {
    let plan = draft.plan(project).clone();
    for held in a_batch(plan.held_by(holder).map(|(_, task)| task), BATCH) {
        let mut task = Task { hold: None, lapsed: held.hold.clone(), ..Task::clone(&held) };
        task.record(draft, holder, HistoryKind::Lapsed);
        draft.put(task);
    }
}
