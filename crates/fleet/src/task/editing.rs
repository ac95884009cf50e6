//! Editing a pending task.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Error, Result, Timestamp, diff};

use super::{
    life::{check_window, text},
    packed,
};
use crate::{
    Ability, Actor, FleetError, FleetEvent, HistoryKind, Metadata, Needs, NeedsArgs, RobotId, Schedule, State, Status,
    Task, TaskFacts, TaskId, TaskUpdates, Tz, With, set_needs, versions::note_edit,
};

/// A history keeps its latest edits, so that editing cannot grow a task without bound.
const EDITS_KEPT: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskEdit {
    /// A pending task.
    pub task_id: TaskId,
    /// The fields to change.
    pub updates: Option<With<TaskUpdates, NeedsArgs>>,
}

/// What an edit of a task can change.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskFields {
    scheduled_start: Option<Timestamp>,
    scheduled_end: Option<Timestamp>,
    priority: u8,
    notes: Option<Arc<str>>,
    metadata: Option<Arc<Metadata>>,
    requires: BTreeSet<Ability>,
    reserved_for: Option<RobotId>,
}

impl Task {
    pub fn fields(&self, needs: &Needs) -> TaskFields {
        let Self { scheduled_start, scheduled_end, priority, .. } = *self;
        TaskFields {
            scheduled_start,
            scheduled_end,
            priority,
            notes: self.notes.clone(),
            metadata: self.metadata.clone(),
            requires: needs.requires.clone(),
            reserved_for: needs.reserved_for.clone(),
        }
    }

    /// When each of its events happened, unless its history may have lost some.
    pub fn times_of_events(&self) -> Option<Vec<Timestamp>> {
        (self.history.len() <= EDITS_KEPT).then(|| self.history.iter().map(|line| line.at).collect())
    }

    /// Gives a pending task the priority, the estimate, the needs and any metadata that its schedule now has.
    pub(crate) fn follow(&self, draft: &mut Draft<State>, by: &Actor, schedule: &Schedule) {
        let whole = |metadata: &Option<Arc<Metadata>>| metadata.as_ref().map(packed::whole);
        let old = Self { metadata: whole(&self.metadata), ..self.clone() };
        let new = Self {
            priority: schedule.priority,
            estimated_duration: Some(schedule.estimated_duration),
            metadata: whole(&draft.terms_of(schedule.schedule_id).metadata).or_else(|| old.metadata.clone()),
            ..old.clone()
        };
        let had = draft.needs_of(self.task_id);
        let needs = Needs { requires: draft.needs_of_schedule(schedule.schedule_id).requires, ..had.clone() };
        if new != old || needs != *had {
            keep_edit(draft, by, &old, new, needs);
        }
    }

    fn require_pending(&self) -> Result<(), FleetError> {
        match self.status {
            Status::Pending => Ok(()),
            status => Err(FleetError::NotPending { task: self.task_id, status }),
        }
    }
}

/// Moves, reprioritises or annotates a pending task.
pub fn update_task(
    draft: &mut Draft<State>,
    tz: &Tz,
    by: &Actor,
    old: &Task,
    updates: TaskUpdates,
) -> Result<Arc<Task>> {
    edit_task(draft, tz, by, old, updates.into())
}

pub fn edit_task(
    draft: &mut Draft<State>,
    tz: &Tz,
    by: &Actor,
    old: &Task,
    With { released: updates, added }: With<TaskUpdates, NeedsArgs>,
) -> Result<Arc<Task>> {
    old.require_pending()?;
    let TaskUpdates { scheduled_start, scheduled_end, priority, notes, metadata } = updates;
    let is_empty =
        scheduled_start.or(scheduled_end).is_none() && priority.is_none() && notes.is_none() && metadata.is_none();
    if is_empty && added == NeedsArgs::default() {
        return Err(Error::invalid("updates", "it is empty. Give a field to change, such as priority."));
    }
    let was = old.fields(&draft.needs_of(old.task_id).clone().changed(added));
    let fields = TaskFields {
        scheduled_start: scheduled_start.map(|start| start.resolve(tz)).or(was.scheduled_start),
        scheduled_end: scheduled_end.map(|end| end.resolve(tz)).or(was.scheduled_end),
        priority: old.task_type.priority(priority.unwrap_or(was.priority)),
        notes: notes.map_or(was.notes, text),
        metadata: metadata.map(Arc::new).or(was.metadata),
        ..was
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
    let mut task = Task { scheduled_start, scheduled_end, priority, notes, metadata, ..old.clone() };
    let had = draft.needs_of(old.task_id);
    let needs = Needs { requires, reserved_for, failed_by: had.failed_by.clone() };
    if needs != *had {
        draft.check_reservation(&task, &needs, "updates.")?;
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
    Ok(keep_edit(draft, by, old, task, needs))
}

fn keep_edit(draft: &mut Draft<State>, by: &Actor, old: &Task, mut task: Task, needs: Needs) -> Arc<Task> {
    let changes = diff(&old.fields(draft.needs_of(old.task_id)), &task.fields(&needs));
    set_needs(draft, task.task_id, needs);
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
    note_edit(draft, (old, &task), changes, TaskFacts::of(&task), FleetEvent::TaskEdited);
    draft.put(task)
}
