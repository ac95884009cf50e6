//! Puts back a task that its agent never learnt of.

use super::{Draft, HistoryKind, Status, Task};

impl Task {
    /// Ends the lease early. An agent that did get the task can still finish it, until someone else takes it.
    pub fn give_back(&self, draft: &mut Draft<'_>) {
        let Some(hold) = &self.hold else { return };
        let in_review = draft.plan(&self.project).teamwork(&self.id).is_in_review(self);
        let status = if in_review { Status::InProgress } else { Status::Pending };
        let mut task = Task { status, hold: None, lapsed: Some(hold.clone()), ..self.clone() };
        task.record(draft, &hold.holder, HistoryKind::Lapsed);
        draft.put(task);
    }
}
