//! Removing tasks from a plan, and bringing them back. Nothing that is removed is lost.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Draft, HistoryKind, Holder, PlanError, PlanEvent, Project, Task, TaskId, error::some_of, graph::check_acyclic, key,
    project::check_size, versions::retire,
};
use crate::base::{Limits, ProjectId, Record, Result, Timestamp};

/// What removed some tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Overwrite,
    Clear,
    Delete,
    /// They were in one of Shrimp's backups.
    Import,
}

/// The tasks that one call removed and that are still in the archive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    pub project: ProjectId,
    /// Sorts by time.
    pub id: Uuid,
    pub at: Timestamp,
    pub by: String,
    pub cause: Cause,
    pub task_ids: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Record for Removal {
    const KIND: &'static str = "plan_removal";

    fn key(&self) -> String {
        key(&self.project, self.id)
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

/// A task in the archive, under the key that it had in the plan. It is in one of the two, never both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Archived {
    pub removal: Uuid,
    pub removed_at: Timestamp,
    pub cause: Cause,
    pub task: Arc<Task>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Record for Archived {
    const KIND: &'static str = "plan_archived";

    fn key(&self) -> String {
        self.task.key()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

/// Who changes which plan, and within what bounds.
pub struct Context<'a> {
    pub project: &'a ProjectId,
    pub by: &'a Holder,
    pub limits: &'a Limits,
    /// How long the archive keeps a task, if not for ever.
    pub retention: Option<Duration>,
}

/// Writes tasks that are not in the plan to the archive, as one removal made at `at`, and gives its id.
pub fn file(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    tasks: Vec<Arc<Task>>,
    cause: Cause,
    at: Timestamp,
) -> Result<Uuid> {
    let mut project = Project::open(draft, cx.project, cx.limits)?;
    // A UUID v7 whose counter orders the removals of one millisecond. The first three bytes hold its version bits.
    let mut tail = [0; 10];
    tail[3..7].copy_from_slice(&project.next_position().to_be_bytes()[4..]);
    tail[7..].copy_from_slice(&draft.random_id().as_bytes()[..3]);
    let id = uuid::Builder::from_unix_timestamp_millis(at.millis().try_into().unwrap_or(0), &tail).into_uuid();
    draft.put(project);

    let expires_at = cx.retention.map(|retention| draft.now() + retention);
    let task_ids = tasks.iter().map(|task| task.id.clone()).collect();
    draft.put_cold(Removal { project: cx.project.clone(), id, at, by: cx.by.to_string(), cause, task_ids, expires_at });
    for task in tasks {
        task.emit(draft, cx.by.into(), PlanEvent::TaskArchived, None, None);
        retire(draft, &task, expires_at);
        draft.put_cold(Archived { removal: id, removed_at: at, cause, task, expires_at });
    }
    Ok(id)
}

/// What a call took out of the plan.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Removed {
    pub id: Uuid,
    pub count: usize,
}

/// Empties the plan, or with [`Cause::Overwrite`] takes out only what is unfinished.
pub fn clear(draft: &mut Draft<'_>, cx: &Context<'_>, cause: Cause, force: bool) -> Result<Option<Removed>> {
    let plan = draft.plan(cx.project);
    let tasks: Vec<_> =
        plan.tasks().filter(|task| cause != Cause::Overwrite || !task.is_completed()).cloned().collect();
    if tasks.is_empty() { Ok(None) } else { remove(draft, cx, tasks, cause, force).map(Some) }
}

/// Removes an unfinished task that nothing depends on.
pub fn delete(draft: &mut Draft<'_>, cx: &Context<'_>, id: &TaskId, force: bool) -> Result<(Arc<Task>, Removed)> {
    let plan = draft.plan(cx.project);
    let task = plan.require(id)?.clone();
    if task.is_completed() {
        return Err(PlanError::Completed { task: task.label() }.into());
    }
    if let Some(dependents) = some_of(plan.dependents(id).map(|other| other.label())) {
        return Err(PlanError::Needed { task: task.label(), dependents }.into());
    }
    Ok((task.clone(), remove(draft, cx, vec![task], Cause::Delete, force)?))
}

fn remove(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    tasks: Vec<Arc<Task>>,
    cause: Cause,
    force: bool,
) -> Result<Removed> {
    let held = tasks.iter().filter(|task| !force && task.hold.is_some() && !task.is_held_by(cx.by));
    if let Some(tasks) = some_of(held.map(|task| task.label())) {
        return Err(PlanError::RemovesHeld { tasks }.into());
    }
    let now = draft.now();
    for task in &tasks {
        draft.delete::<Task>(task.key());
    }
    // A completed task stays through an overwrite, and what it depends on may have been reopened.
    let plan = draft.plan(cx.project).clone();
    let left: BTreeMap<_, _> = tasks.iter().flat_map(|task| plan.dependents(&task.id)).map(|t| (&t.id, t)).collect();
    for task in left.into_values() {
        let mut task = Task::clone(task);
        drop_dependencies(draft, &mut task, cx.by, |id| plan.task(id).is_some());
        draft.put(task);
    }
    Ok(Removed { count: tasks.len(), id: file(draft, cx, tasks, cause, now)? })
}

fn drop_dependencies(draft: &mut Draft<'_>, task: &mut Task, by: &Holder, exists: impl Fn(&TaskId) -> bool) {
    let (kept, gone) = std::mem::take(&mut task.dependencies).into_iter().partition(exists);
    task.dependencies = kept;
    for dependency in gone {
        task.record(draft, by, HistoryKind::DependencyRemoved { dependency });
    }
}

/// Puts archived tasks back beside those in the plan. `removals` are the ones that they came from. A task that was
/// running comes back pending, and a dependency that is neither in the plan nor among them is dropped.
pub fn restore(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    mut archived: Vec<Archived>,
    removals: Vec<Removal>,
) -> Result<Vec<Arc<Task>>> {
    let before = draft.plan(cx.project).clone();
    check_size(before.len() + archived.len(), cx.limits)?;
    archived.sort_by_key(|entry| entry.task.position);
    let ids: HashSet<TaskId> = archived.iter().map(|entry| entry.task.id.clone()).collect();

    let mut restored = Vec::new();
    for entry in archived {
        draft.delete_cold::<Archived>(entry.key());
        let mut task = Arc::unwrap_or_clone(entry.task);
        task.dislodge(cx.by);
        drop_dependencies(draft, &mut task, cx.by, |id| ids.contains(id) || before.task(id).is_some());
        task.record(draft, cx.by, HistoryKind::Restored);
        restored.push(draft.put(task));
    }
    for mut removal in removals {
        removal.task_ids.retain(|id| !ids.contains(id));
        if removal.task_ids.is_empty() {
            draft.delete_cold::<Removal>(removal.key());
        } else {
            draft.put_cold(removal);
        }
    }
    check_acyclic(draft.plan(cx.project), &restored, true)?;
    Ok(restored)
}
