//! Removing tasks from a plan, and bringing them back. Nothing that is removed is lost.

use std::{
    collections::{BTreeSet, HashSet},
    mem,
    sync::Arc,
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{FIRST_VERSION, Limits, ProjectId, Record, Result, Timestamp};
use uuid::Uuid;

use super::{
    Draft, HistoryKind, Holder, PlanError, PlanEvent, Project, Task, TaskId,
    catalog::Catalog,
    dropping,
    error::some_of,
    graph::check_acyclic,
    key, moving,
    news::{self, Topic},
    project::check_size,
    reopening,
    shelf::{Card, Drawer, Filed, retire},
    teamwork::Milestone,
    tree,
};

/// What removed some tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Overwrite,
    Clear,
    Delete,
    /// They were in one of Shrimp's backups, or in another tracker's archive.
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
    let mut removal = open_removal(draft, cx, cause, at)?;
    put_away(draft, &removal, cx.by, &tasks, |_| false);
    removal.task_ids = tasks.iter().map(|task| task.id.clone()).collect();
    let id = removal.id;
    draft.put_cold(removal);
    Ok(id)
}

/// A removal with no tasks yet.
pub(super) fn open_removal(draft: &mut Draft<'_>, cx: &Context<'_>, cause: Cause, at: Timestamp) -> Result<Removal> {
    if draft.plan(cx.project).project().is_none() {
        draft.put(Project::open(draft, cx.project, cx.limits)?);
    }
    let serial = Catalog::change(draft, cx.project, |catalog| {
        catalog.moves += 1;
        catalog.next_serial()
    });
    // A UUID v7 whose counter orders the removals of one millisecond. The first three bytes hold its version bits.
    let mut tail = [0; 10];
    tail[3..7].copy_from_slice(&serial.to_be_bytes()[4..]);
    tail[7..].copy_from_slice(&draft.random_id().as_bytes()[..3]);
    let id = uuid::Builder::from_unix_timestamp_millis(at.millis().try_into().unwrap_or(0), &tail).into_uuid();
    let expires_at = cx.retention.map(|retention| draft.now() + retention);
    Ok(Removal { project: cx.project.clone(), id, at, by: cx.by.to_string(), cause, task_ids: Vec::new(), expires_at })
}

/// Moves tasks to the archive. A task that `stays` loses its links to them, until they are restored.
pub(super) fn put_away(
    draft: &mut Draft<'_>,
    removal: &Removal,
    by: &Holder,
    tasks: &[Arc<Task>],
    stays: impl Fn(&Task) -> bool,
) {
    let Removal { ref project, id, at, cause, expires_at, .. } = *removal;
    let (plan, mut left) = (draft.plan(project).clone(), BTreeSet::new());
    let staying = |task: &Arc<Task>| stays(task).then(|| task.id.clone());
    for task in tasks {
        let mut teamwork = plan.teamwork(&task.id).clone();
        teamwork.left_dependents = plan.dependents(&task.id).filter_map(staying).collect();
        teamwork.left_children = plan.children(&task.id).filter_map(staying).collect();
        left.extend(teamwork.left_dependents.iter().chain(&teamwork.left_children).cloned());
        news::tell(draft, task, by, Topic::Removed, "");
        task.emit(draft, by.into(), PlanEvent::TaskArchived, None, None);
        retire(draft, task, teamwork, expires_at);
        draft.put_cold(Card::archived(task, expires_at));
        draft.put_cold(Archived { removal: id, removed_at: at, cause, task: task.clone(), expires_at });
    }
    let gone: HashSet<_> = tasks.iter().map(|task| &task.id).collect();
    for (mut task, mut teamwork) in left.iter().filter_map(|id| plan.to_change(id)) {
        task.drop_links(draft, &mut teamwork, by, |id| !gone.contains(id));
        task.save(draft, teamwork);
    }
}

/// What a call took out of the plan.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Removed {
    pub id: Uuid,
    pub count: usize,
}

/// Empties the plan, or with [`Cause::Overwrite`] takes out only what is unfinished.
pub fn clear(draft: &mut Draft<'_>, cx: &Context<'_>, cause: Cause, force: bool) -> Result<Option<Removed>> {
    moving::clear(draft, cx, cause, force, usize::MAX)
}

/// Removes an unfinished task with all its subtasks, unless another task depends on one of them.
pub fn delete(draft: &mut Draft<'_>, cx: &Context<'_>, id: &TaskId, force: bool) -> Result<(Arc<Task>, Removed)> {
    let plan = draft.plan(cx.project).clone();
    let task = plan.require(id)?.clone();
    if task.is_completed() {
        return Err(PlanError::Completed { task: task.label() }.into());
    }
    let mut tasks: Vec<_> = plan.subtree(&task).into_iter().cloned().collect();
    tasks.sort_by_key(|task| task.position);
    let ids: HashSet<_> = tasks.iter().map(|task| &task.id).collect();
    let dependents = tasks.iter().flat_map(|task| plan.dependents(&task.id)).filter(|other| !ids.contains(&other.id));
    if let Some(dependents) = some_of(dependents.map(|other| other.label())) {
        return Err(PlanError::Needed { task: task.label(), dependents }.into());
    }
    require_unheld(tasks.iter(), cx.by, force)?;
    let removed = Removed { count: tasks.len(), id: file(draft, cx, tasks, Cause::Delete, draft.now())? };
    tree::roll_up(draft, cx.project, plan.parent(&task.id), cx.by);
    Ok((task, removed))
}

pub(super) fn require_unheld<'a>(tasks: impl Iterator<Item = &'a Arc<Task>>, by: &Holder, force: bool) -> Result<()> {
    let held = tasks.filter(|task| !force && task.hold.is_some() && !task.is_held_by(by));
    some_of(held.map(|task| task.label())).map_or(Ok(()), |tasks| Err(PlanError::RemovesHeld { tasks }.into()))
}

/// Puts archived tasks back beside those in the plan. `removals` are the ones that they came from. A task that was
/// running comes back pending, and a dependency that is neither in the plan nor among them is dropped.
pub fn restore(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    mut archived: Vec<Archived>,
    removals: Vec<Removal>,
) -> Result<Vec<Arc<Task>>> {
    check_size(draft.plan(cx.project).len() + archived.len(), cx.limits)?;
    archived.sort_by_key(|entry| entry.task.position);
    strike_off(draft, removals, &archived.iter().map(|entry| &entry.task.id).collect());
    let bare = |entry: Archived| {
        (Filed { task: entry.task, teamwork: Arc::default(), version: FIRST_VERSION }, entry.removed_at)
    };
    let restored = bring_back(draft, cx.project, cx.by, archived.into_iter().map(bare).collect());
    check_acyclic(draft.plan(cx.project), &restored, true)?;
    Ok(restored)
}

/// Takes tasks off the lists of the removals that they were in.
pub fn strike_off(draft: &mut Draft<'_>, removals: Vec<Removal>, ids: &HashSet<&TaskId>) {
    for mut removal in removals {
        removal.task_ids.retain(|id| !ids.contains(id));
        if removal.task_ids.is_empty() {
            draft.delete_cold::<Removal>(removal.key());
        } else {
            draft.put_cold(removal);
        }
    }
}

/// Moves tasks from the archive to the plan. Each comes with when it was removed, and after its parent.
pub fn bring_back(
    draft: &mut Draft<'_>,
    project: &ProjectId,
    by: &Holder,
    tasks: Vec<(Filed, Timestamp)>,
) -> Vec<Arc<Task>> {
    let before = draft.plan(project).clone();
    let ids: HashSet<TaskId> = tasks.iter().map(|(filed, _)| filed.task.id.clone()).collect();
    let mut restored = Vec::new();
    for (filed, removed_at) in tasks {
        filed.revive_records(draft);
        let (mut task, mut teamwork) = (Arc::unwrap_or_clone(filed.task), Arc::unwrap_or_clone(filed.teamwork));
        draft.delete_cold::<Archived>(task.key());
        draft.delete_cold::<Card>(Drawer::Archive.key(project, task.position));
        let left = (mem::take(&mut teamwork.left_dependents), mem::take(&mut teamwork.left_children));
        task.let_go(&teamwork, by);
        task.drop_links(draft, &mut teamwork, by, |id| ids.contains(id) || before.task(id).is_some());
        task.record(draft, by, HistoryKind::Restored);
        if !task.is_completed() {
            dropping::block_if_orphaned(draft, &mut task, &mut teamwork, by, |_, closure| closure.at >= removed_at);
            let parent = teamwork.parent.as_ref().and_then(|id| draft.plan(project).task(id)).cloned();
            if let Some(parent) = parent.filter(|parent| parent.completed_at >= Some(removed_at)) {
                reopening::reopen(draft, project, &parent.id, by, false);
            }
        }
        let task = task.save(draft, teamwork);
        relink(draft, &task, by, left);
        restored.push(task);
    }
    restored
}

/// Gives their links to a restored task back to the finished tasks that stayed in the plan.
fn relink(draft: &mut Draft<'_>, restored: &Task, by: &Holder, (dependents, children): (Vec<TaskId>, Vec<TaskId>)) {
    for (id, is_child) in dependents.iter().map(|id| (id, false)).chain(children.iter().map(|id| (id, true))) {
        let plan = draft.plan(&restored.project);
        let Some((mut task, mut teamwork)) = plan.to_change(id).filter(|(task, _)| task.is_completed()) else {
            continue;
        };
        if is_child && teamwork.parent.is_none() && plan.ancestors(&restored.id).all(|above| above != id) {
            teamwork.parent = Some(restored.id.clone());
        } else if !is_child && !task.dependencies.contains(&restored.id) {
            task.dependencies.push(restored.id.clone());
        } else {
            continue;
        }
        task.mark(draft, &mut teamwork, by, Milestone::LinkRestored { task_id: restored.id.clone() });
        task.save(draft, teamwork);
    }
}
