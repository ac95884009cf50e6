//! Ending a task that no robot did: as missed, or as excused.

use std::{fmt::Display, sync::Arc};

use taskyard_core::{Draft, Timestamp};

use super::life::finish;
use crate::{
    records::{Actor, Ending, HistoryKind, Status, Task, Unworked},
    state::State,
};

impl Task {
    /// A retry is not excused or missed: the work stays failed, for the reason that it failed for.
    fn cancelled(mut self, unworked: Unworked, now: Timestamp) -> Self {
        let (kind, detail, reason) = match &unworked {
            Unworked::Missed(cause) => (HistoryKind::Missed, cause.clone(), "missed".into()),
            Unworked::Excused(excuse) => {
                let reason: Arc<str> = format!("excused: {excuse}").into();
                (HistoryKind::StatusChanged, Some(reason.clone()), reason)
            }
        };
        let reason = Some(self.earlier_failure().map_or(reason, Arc::from));
        self.record(kind, Status::Cancelled, &Actor::system(), now).detail = detail;
        self.ending = Some(Box::new(Ending { reason, unworked: Some(unworked), ..Ending::default() }));
        self
    }

    pub(crate) fn excused(self, excuse: impl Display, now: Timestamp) -> Self {
        self.cancelled(Unworked::Excused(excuse.to_string().into()), now)
    }

    pub(crate) fn missed(self, cause: Option<String>, now: Timestamp) -> Self {
        self.cancelled(Unworked::Missed(cause.map(Arc::from)), now)
    }

    /// Whether the service itself cancelled it while it waited for a robot.
    pub fn was_unworked(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.unworked.is_some())
    }

    /// Why it was excused, if it was.
    pub fn excuse(&self) -> Option<&str> {
        match &self.ending.as_ref()?.unworked {
            Some(Unworked::Excused(excuse)) if self.earlier_failure().is_none() => Some(excuse),
            _ => None,
        }
    }

    /// Why it was missed, if it was and that is known.
    pub(crate) fn cause_of_miss(&self) -> Option<&str> {
        match &self.ending.as_ref()?.unworked {
            Some(Unworked::Missed(cause)) => cause.as_deref(),
            _ => None,
        }
    }

    /// Whether it was written only after its slot, to account for that.
    pub fn was_written_off(&self) -> bool {
        self.history.len() == 1 && self.was_unworked()
    }
}

/// Stores a task that is now missed or excused.
pub(crate) fn end_unworked(draft: &mut Draft<State>, task: Task) -> Arc<Task> {
    finish(draft, task, false, &Actor::system()).task
}

/// Ends a pending generated task whose slot and grace period are over.
pub(crate) fn expire_unworked(draft: &mut Draft<State>, task: Task) -> Arc<Task> {
    let paused =
        |reason: &Option<String>| reason.as_ref().map_or("paused".into(), |reason| format!("paused: {reason}"));
    let task = match draft.excuse(&task) {
        Some(excuse) => task.excused(excuse, draft.now()),
        None => {
            let cause = draft.pause_over(&task.zone_id).map(|pause| paused(&pause.reason));
            task.missed(cause, draft.now())
        }
    };
    end_unworked(draft, task)
}
