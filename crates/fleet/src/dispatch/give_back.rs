//! Puts back a task that its robot never learnt of.

use taskyard_core::{Draft, Stream};

use crate::{
    events::{FleetEvent, TaskFacts},
    records::{Actor, HistoryKind, Status, Task},
    robots::track,
    state::State,
};

/// A host that gives up time after time must not grow a task without bound.
const LINES_KEPT: usize = 100;

impl Task {
    /// Makes an assigned task pending again. It is the same attempt, and its zone is free at once.
    pub fn give_back(&self, draft: &mut Draft<State>) {
        if self.status != Status::Assigned {
            return;
        }
        let (mut task, by) = (self.clone(), Actor::system());
        task.history.drain(1..task.history.len().saturating_sub(LINES_KEPT).max(1));
        let line = task.record(HistoryKind::StatusChanged, Status::Pending, &by, draft.now());
        line.detail = Some("nobody collected the claim".into());
        draft.emit(Stream::Fleet, (&by).into(), FleetEvent::TaskReleased(TaskFacts::of(&task)));
        draft.put(Task { run: None, ..task.clone() });
        track(draft, &task);
    }
}
