//! Editing a pending task.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Error, Result, Timestamp, diff};

use super::{
    args::TaskUpdates,
    life::{check_window, text},
};
use crate::{
    calendar::Tz,
    error::FleetError,
    events::{FleetEvent, TaskFacts},
    ids::RobotId,
    records::{Ability, Actor, HistoryKind, Metadata, Needs, Schedule, Status, Task},
    state::State,
    versions::note_edit,
};

/// A history keeps its latest edits, so that editing cannot grow a task without bound.
const EDITS_KEPT: usize = 100;

/// What an edit of a task can change.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskFields {
    scheduled_start: Option<Timestamp>,
    scheduled_end: Option<Timestamp>,
    priority: u8,
    notes: Option<Arc<str>>,
    metadata: Option<Metadata>,
    requires: BTreeSet<Ability>,
    reserved_for: Option<RobotId>,
}

impl Task {
    pub fn fields(&self) -> TaskFields {
        let Self { scheduled_start, scheduled_end, priority, .. } = *self;
        TaskFields {
            scheduled_start,
            scheduled_end,
            priority,
            notes: self.notes.clone(),
            metadata: self.metadata.clone(),
            requires: self.needs().requires.clone(),
            reserved_for: self.needs().reserved_for.clone(),
        }
    }

    /// When each of its events happened, unless its history may have lost some.
    pub fn times_of_events(&self) -> Option<Vec<Timestamp>> {
        (self.history.len() <= EDITS_KEPT).then(|| self.history.iter().map(|line| line.at).collect())
    }

    /// Gives a pending task the priority, the estimate, the needs and any metadata that its schedule now has.
    pub(crate) fn follow(&self, draft: &mut Draft<State>, by: &Actor, schedule: &Schedule) {
        let new = Self {
            priority: schedule.priority,
            estimated_duration: Some(schedule.estimated_duration),
            metadata: schedule.metadata.clone().or_else(|| self.metadata.clone()),
            needs: Needs { requires: schedule.requires.clone(), ..self.needs().clone() }.if_any(),
            ..self.clone()
        };
        if new != *self {
            keep_edit(draft, by, self, new);
        }
    }

    fn require_pending(&self) -> Result<(), FleetError> {
        match self.status {
            Status::Pending => Ok(()),
            status => Err(FleetError::NotPending { task: self.task_id, status }),
        }
    }
}

/// Moves, reprioritises, annotates or reserves a pending task.
pub fn update_task(
    draft: &mut Draft<State>,
    tz: &Tz,
    by: &Actor,
    old: &Task,
    updates: TaskUpdates,
) -> Result<Arc<Task>> {
    old.require_pending()?;
    if updates == TaskUpdates::default() {
        return Err(Error::invalid("updates", "it is empty. Give a field to change, such as priority."));
    }
    let Needs { requires, reserved_for, .. } = old.needs().clone().changed(updates.requires, updates.reserved_for);
    let fields = TaskFields {
        scheduled_start: updates.scheduled_start.map(|start| start.resolve(tz)).or(old.scheduled_start),
        scheduled_end: updates.scheduled_end.map(|end| end.resolve(tz)).or(old.scheduled_end),
        priority: old.task_type.priority(updates.priority.unwrap_or(old.priority)),
        notes: updates.notes.map_or_else(|| old.notes.clone(), text),
        metadata: updates.metadata.or_else(|| old.metadata.clone()),
        requires,
        reserved_for,
    };
    set_task_fields(draft, tz, by, old, fields)
}

/// Gives a pending task these values.
pub fn set_task_fields(
    draft: &mut Draft<State>,
    tz: &Tz,
    by: &Actor,
    old: &Task,
    fields: TaskFields,
) -> Result<Arc<Task>> {
    old.require_pending()?;
    let TaskFields { scheduled_start, scheduled_end, priority, notes, metadata, requires, reserved_for } = fields;
    let needs = Needs { requires, reserved_for, failed_by: old.needs().failed_by.clone() }.if_any();
    let mut task = Task { scheduled_start, scheduled_end, priority, notes, metadata, needs, ..old.clone() };
    if task.needs != old.needs {
        draft.check_reservation(&task, "updates.")?;
    }
    if (scheduled_start, scheduled_end) != (old.scheduled_start, old.scheduled_end) {
        check_window(&task, "updates.scheduled_end")?;
        // One whose slot is over already loses nothing.
        if old.scheduled_end.is_none_or(|end| end > draft.now()) {
            draft.require_claimable(&task, draft.now(), "updates.scheduled_end")?;
        }
    }
    // Moved to another day, it is that day's closing that holds it.
    let day = tz.day_of(task.due_at());
    if day != tz.day_of(old.due_at()) {
        task.generated_for = task.generated_for.map(|_| day);
    }
    Ok(keep_edit(draft, by, old, task))
}

fn keep_edit(draft: &mut Draft<State>, by: &Actor, old: &Task, mut task: Task) -> Arc<Task> {
    let changes = diff(&old.fields(), &task.fields());
    // A pending task's history is its creation and then its edits.
    if task.history.len() > EDITS_KEPT {
        task.history.remove(1);
    }
    let names = ["scheduled_start", "scheduled_end", "priority", "notes", "metadata", "requires", "reserved_for"];
    let told = names.into_iter().filter_map(|name| {
        let to = &changes.get(name)?.to;
        Some(match name {
            "notes" | "metadata" | "requires" => name.to_owned(),
            _ => format!("{name} {}", to.to_string().trim_matches('"')),
        })
    });
    let detail = told.collect::<Vec<_>>().join(", ");
    task.record(HistoryKind::Updated, Status::Pending, by, draft.now()).detail =
        Some(detail).filter(|detail| !detail.is_empty()).map(Arc::from);
    task.version = note_edit(draft, (old, old.version), changes, TaskFacts::of(&task), FleetEvent::TaskEdited);
    draft.put(task)
}
