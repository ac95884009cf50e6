//! Puts back a task that its agent never learnt of.

use super::{Draft, HistoryKind, Status, Task};

impl Task {
    /// Ends the lease early. An agent that did get the task can still finish it, until someone else takes it.
    pub(crate) fn give_back(&self, draft: &mut Draft<'_>) {
        let Some(hold) = &self.hold else { return };
        let mut task = Task { status: Status::Pending, hold: None, lapsed: Some(hold.clone()), ..self.clone() };
        task.record(draft, &hold.holder, HistoryKind::Lapsed);
        draft.put(task);
    }
}
