//! A renewed lease, stored apart so that it does not rewrite the task with its texts, comments and history.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskyard_core::{Lease, ProjectId, Record};

use super::{Draft, Task, TaskId, key};

/// It is newer than its task's record, whose next write takes it in and deletes it. Memory holds the two as one.
#[derive(Serialize, Deserialize)]
pub struct Renewal {
    pub(super) project: ProjectId,
    pub(super) id: TaskId,
    pub(super) lease: Lease,
}

impl Record for Renewal {
    const KIND: &'static str = "plan_renewal";

    fn key(&self) -> String {
        key(&self.project, &self.id)
    }

    fn is_live(&self) -> bool {
        true
    }
}

/// The task with `lease` as its holder's.
pub(super) fn under_lease(mut task: Arc<Task>, lease: Lease) -> Arc<Task> {
    if task.hold.as_ref().is_some_and(|hold| hold.lease() != lease) {
        Arc::make_mut(&mut task)
            .hold
            .iter_mut()
            .for_each(|hold| (hold.until, hold.seconds) = (lease.until, lease.seconds));
    }
    task
}

/// Changes the lease of a held task of the plan, and gives the task as it then is.
pub(super) fn renew(draft: &mut Draft<'_>, task: &Arc<Task>, change: impl FnOnce(Lease) -> Lease) -> Arc<Task> {
    if let Some(old) = task.hold.as_ref().map(|hold| hold.lease())
        && let Some(lease) = Some(change(old)).filter(|new| *new != old)
    {
        draft.put(Renewal { project: task.project.clone(), id: task.id.clone(), lease });
    }
    draft.plan(&task.project).task(&task.id).unwrap_or(task).clone()
}
