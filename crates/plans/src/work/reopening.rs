//! Making a finished task pending again, with all that was finished on the strength of it.

use std::collections::{BTreeSet, HashSet};

use taskyard_core::ProjectId;

use super::{blocking, news};
use crate::{
    graph::{Draft, Plan},
    project::Topic,
    task::{HistoryKind, Holder, Status, Task, TaskId},
};

impl Plan {
    /// What reopens with a finished task, itself first: its finished parents, and if `with_dropped`, what was dropped
    /// along with it.
    pub fn reopening(&self, root: &TaskId, with_dropped: bool) -> Vec<TaskId> {
        let is_finished = |id: &&TaskId| self.task(id).is_some_and(|task| task.is_completed());
        let went_along = |id: &&TaskId| {
            self.task(id)
                .and_then(|task| task.closure.as_ref())
                .is_some_and(|closure| closure.along_with.as_ref() == Some(root))
        };
        let (mut found, mut seen, mut next) =
            (Vec::from_iter(Some(root).filter(is_finished)), HashSet::from([root]), 0);
        while let Some(id) = found.get(next).copied() {
            let behind = self.children(id).chain(self.dependents(id)).map(|task| &task.id).take_while(|_| with_dropped);
            found.extend(
                behind.filter(went_along).chain(self.parent(id)).filter(is_finished).filter(|id| seen.insert(id)),
            );
            next += 1;
        }
        found.into_iter().cloned().collect()
    }
}

/// Reopens [`Plan::reopening`], and gives it.
pub(crate) fn reopen(
    draft: &mut Draft<'_>,
    project: &ProjectId,
    root: &TaskId,
    by: &Holder,
    with_dropped: bool,
) -> Vec<TaskId> {
    let plan = draft.plan(project).clone();
    let ids = plan.reopening(root, with_dropped);
    let reopened: HashSet<_> = ids.iter().collect();
    for mut task in ids.iter().filter_map(|id| plan.to_change(id)) {
        (task.status, task.completed_at, task.progress) = (Status::Pending, None, None);
        task.displaced.clear();
        let (summary, was_dropped) = (task.summary.take(), task.closure.take().is_some());
        task.record(draft, by, HistoryKind::Reopened { summary });
        // Retention may have deleted them since.
        task.drop_links(draft, by, |id| plan.task(id).is_some());
        if was_dropped {
            blocking::block_if_orphaned(draft, &mut task, by, |id, _| !reopened.contains(id));
        }
        task.save(draft);
    }
    let waiting = plan.waiting_for(ids.iter().filter_map(|id| plan.task(id)), |_| true);
    for (other, dependencies) in &waiting {
        news::tell_all_below(draft, other, by, Topic::DependencyReopened, dependencies);
    }
    let parents: BTreeSet<_> = ids.iter().filter_map(|id| plan.parent(id)).collect();
    for id in waiting.iter().map(|(other, _)| &other.id).chain(parents.iter().copied()) {
        let orphan = draft.plan(project).task(id).filter(|it| it.orphaned_by.iter().any(|id| reopened.contains(id)));
        if let Some(mut other) = orphan.map(|it| Task::clone(it)) {
            // One subtask is enough to give a parent its purpose back.
            let is_over = |dropped: &TaskId| {
                reopened.contains(dropped) || parents.contains(id) && plan.parent(dropped) == Some(id)
            };
            blocking::unblock(draft, &mut other, by, is_over);
            other.save(draft);
        }
    }
    ids
}
