//! Writing a task, and the changes that several rules make to one.

use std::sync::Arc;

use crate::{
    graph::{Draft, Plan},
    search::backlog::note_texts,
    task::{FailedCheck, HistoryKind, Holder, MAX_FAILURES, ReviewState, Status, Task, TaskId},
};

const FAILED_CHECKS_KEPT: usize = 12;

impl Plan {
    /// A copy of a task, to change and [`Task::save`].
    pub(crate) fn to_change(&self, id: &TaskId) -> Option<Task> {
        self.task(id).map(|task| Task::clone(task))
    }
}

impl Task {
    /// Writes the task. Every change to its texts goes through here, for the search index.
    pub(crate) fn save(mut self, draft: &mut Draft<'_>) -> Arc<Self> {
        let status = self.status;
        if let Some(review) = &mut self.review {
            match review.state {
                ReviewState::Waiting if status != Status::InProgress => review.state = ReviewState::Withdrawn,
                // An approval is of the work as it was finished.
                ReviewState::Approved if status != Status::Completed => {
                    (review.state, review.reviewer, review.feedback) = (ReviewState::Withdrawn, None, None);
                }
                _ => {}
            }
        }
        if self.blocked_reason.is_none() {
            self.orphaned_by.clear();
        }
        note_texts(draft, &self);
        draft.put(self)
    }

    /// Drops its links to the tasks of which `exists` does not hold.
    pub(crate) fn drop_links(&mut self, draft: &mut Draft<'_>, by: &Holder, exists: impl Fn(&TaskId) -> bool) {
        for dependency in self.dependencies.extract_if(.., |id| !exists(id)).collect::<Vec<_>>() {
            self.record(draft, by, HistoryKind::DependencyRemoved { dependency });
        }
        if let Some(task_id) = self.parent.take_if(|id| !exists(id)) {
            self.record(draft, by, HistoryKind::ParentRemoved { task_id });
        }
    }

    /// Keeps the feedback of a failed check, and blocks the task if that is one too many.
    pub(crate) fn fail_check(&mut self, draft: &mut Draft<'_>, by: &Holder, score: f64, feedback: String) {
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

    /// Takes the task from its holder. One in review goes back to wait for a reviewer, and any other is pending.
    pub(crate) fn let_go(&mut self, by: &Holder) {
        let in_review = self.is_in_review();
        self.dislodge(by);
        if in_review {
            self.status = Status::InProgress;
        }
    }
}
