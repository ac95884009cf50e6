//! Ending a task that no robot did: as missed, or as excused.
//!
//! The released statuses, outcomes and kinds of history line cannot grow, so an excused task is a cancelled one whose
//! reason says so, in a line with no subject. Only the service writes such a line, so no caller can forge an excuse.

use std::{fmt::Display, sync::Arc};

use taskyard_core::{Draft, Timestamp};

use super::life::finish;
use crate::{Actor, Ending, HistoryKind, State, Status, Task};

const EXCUSED: &str = "excused: ";

impl Task {
    /// A retry is not excused or missed: the work stays failed, for the reason that it failed for.
    fn cancelled(mut self, line: (HistoryKind, Option<Arc<str>>), reason: Arc<str>, now: Timestamp) -> Self {
        let reason = self.earlier_failure().map_or(reason, Arc::from);
        self.record(line.0, Status::Cancelled, &Actor::system(), now).detail = line.1;
        let missed = line.0 == HistoryKind::Missed;
        self.ending = Some(Box::new(Ending { reason: Some(reason), missed, ..Ending::default() }));
        self
    }

    pub(crate) fn excused(self, excuse: impl Display, now: Timestamp) -> Self {
        let reason: Arc<str> = format!("{EXCUSED}{excuse}").into();
        self.cancelled((HistoryKind::StatusChanged, Some(reason.clone())), reason, now)
    }

    pub(crate) fn missed(self, cause: Option<String>, now: Timestamp) -> Self {
        self.cancelled((HistoryKind::Missed, cause.map(Arc::from)), "missed".into(), now)
    }

    /// Whether the service itself cancelled it while it waited for a robot.
    pub fn was_unworked(&self) -> bool {
        let by_the_service = self.history.last().filter(|line| line.subject.is_none());
        let is_excused = by_the_service.and_then(|line| line.detail.as_ref()).is_some_and(|it| it.starts_with(EXCUSED));
        self.ending.as_ref().is_some_and(|ending| ending.missed || is_excused)
    }

    /// Why it was excused, if it was.
    pub fn excuse(&self) -> Option<&str> {
        let is_excused = self.was_unworked() && self.earlier_failure().is_none();
        self.ending.as_ref()?.reason.as_deref()?.strip_prefix(EXCUSED).filter(|_| is_excused)
    }

    /// Whether it was written only after its slot, to account for that.
    pub fn was_written_off(&self) -> bool {
        self.history.len() == 1 && self.was_unworked()
    }
}

/// Stores a task that is now missed or excused.
pub(crate) fn end(draft: &mut Draft<State>, task: Task) -> Arc<Task> {
    finish(draft, task, false, &Actor::system()).task
}

/// Ends a pending generated task whose slot and grace period are over.
pub(crate) fn expire(draft: &mut Draft<State>, task: Task) -> Arc<Task> {
    let paused =
        |reason: &Option<String>| reason.as_ref().map_or("paused".into(), |reason| format!("paused: {reason}"));
    let task = match draft.excuse(&task) {
        Some(excuse) => task.excused(excuse, draft.now()),
        None => {
            let cause = draft.pause_over(&task.zone_id).map(|pause| paused(&pause.reason));
            task.missed(cause, draft.now())
        }
    };
    end(draft, task)
}
