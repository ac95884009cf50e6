//! Finishing a task without doing it, and what that means for the tasks that waited for it.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result};

use super::{
    Draft, HistoryKind, Holder, Plan, PlanEvent, Task, TaskId, clip,
    events::More,
    news::{self, Topic},
    teamwork::{Closure, Milestone, Resolution, Teamwork},
    tree,
};

/// What becomes of a dropped task's dependents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dependents {
    #[default]
    Block,
    Release,
    Close,
}

/// Drops an unfinished task with its unfinished subtasks. Gives the other tasks that this reached, in the plan's order.
pub(super) fn close(
    draft: &mut Draft<'_>,
    root: &Arc<Task>,
    by: &Holder,
    (resolution, reason): (Resolution, &str),
    dependents: Dependents,
) -> Vec<TaskId> {
    let (plan, project) = (draft.plan(&root.project).clone(), &root.project);
    let (mut dropped, mut seen) = (vec![root], HashSet::from([&root.id]));
    let mut next = 0;
    while let Some(task) = dropped.get(next).copied() {
        dropped.extend(plan.open_children(&task.id).filter(|child| seen.insert(&child.id)));
        if dependents == Dependents::Close {
            dropped.extend(plan.dependents(&task.id).filter(|other| !other.is_completed() && seen.insert(&other.id)));
        }
        next += 1;
    }
    let mut reached: BTreeMap<_, _> = dropped[1..].iter().map(|task| (task.position, &task.id)).collect();

    // Subtasks first, so that a parent's progress is final.
    dropped.sort_by_cached_key(|task| std::cmp::Reverse(plan.ancestors(&task.id).count()));
    for (mut task, mut teamwork) in dropped.iter().filter_map(|task| plan.to_change(&task.id)) {
        let along_with = (task.id != root.id).then(|| root.id.clone());
        let (resolution, reason) = match along_with {
            None => (resolution, reason.to_owned()),
            Some(_) => (Resolution::WontDo, format!("It went with {}: {}", root.title(), clip(reason, 200))),
        };
        news::tell(draft, &task, by, Topic::Dropped, &reason);
        tree::finish(draft, &mut task, &mut teamwork, by, format!("Dropped, not done. {reason}"));
        task.blocked_reason = None;
        task.mark(draft, &mut teamwork, by, Milestone::Dropped { resolution, reason: reason.clone() });
        teamwork.closure = Some(Closure { resolution, reason, at: draft.now(), along_with });
        task.save(draft, teamwork);
    }

    for gone in &dropped {
        for other in plan.dependents(&gone.id).filter(|other| !other.is_completed() && !seen.contains(&other.id)) {
            reached.insert(other.position, &other.id);
            news::tell_all_below(draft, other, by, Topic::DependencyDropped, &gone.title());
            if dependents == Dependents::Block
                && let Some((mut task, mut teamwork)) = draft.plan(project).to_change(&other.id)
            {
                block_if_orphaned(draft, &mut task, &mut teamwork, by, |id, _| *id == gone.id);
                task.save(draft, teamwork);
            }
        }
    }
    let parents = dropped.iter().filter_map(|task| plan.parent(&task.id)).filter(|parent| seen.insert(parent));
    parents.for_each(|parent| tree::roll_up(draft, project, Some(parent), by));
    reached.into_values().cloned().collect()
}

/// Blocks a task for a person if it depends on dropped tasks whose closures `count`.
pub(super) fn block_if_orphaned(
    draft: &mut Draft<'_>,
    task: &mut Task,
    teamwork: &mut Teamwork,
    by: &Holder,
    count: impl Fn(&TaskId, &Closure) -> bool,
) {
    let plan = draft.plan(&task.project);
    let is_new = |id: &&TaskId| !teamwork.orphaned_by.contains(id);
    let dropped = task.dependencies.iter().filter(is_new).filter_map(|id| {
        Some((plan.task(id)?, plan.teamwork(id).closure.as_ref().filter(|closure| count(id, closure))?))
    });
    let dropped: Vec<_> = dropped.collect();
    let Some((first, closure)) = dropped.first() else { return };
    let why = clip(&closure.reason, 200);
    let stop = if why.ends_with(['.', '!', '?', '…', '。', '！', '？']) { "" } else { "." };
    let reason = format!(
        "Its dependency {} was dropped: {why}{stop} Decide whether this is still wanted, then unblock or drop it.",
        first.title(),
    );
    let ids = dropped.iter().map(|(task, _)| task.id.clone()).collect();
    block(draft, task, teamwork, by, &reason, ids);
}

/// Blocks a task because of the `dropped` ones. A reason that it had of its own stays on the first lines.
pub(super) fn block(
    draft: &mut Draft<'_>,
    task: &mut Task,
    teamwork: &mut Teamwork,
    by: &Holder,
    reason: &str,
    dropped: Vec<TaskId>,
) {
    if teamwork.orphaned_by.is_empty() {
        news::tell(draft, task, by, Topic::Blocked, reason);
        task.dislodge(by);
        task.blocked_reason = Some(task.blocked_reason.take().map_or(reason.into(), |own| format!("{own}\n{reason}")));
        task.emit(draft, by.into(), PlanEvent::TaskBlocked, Some(reason), Some(More::Block { needs_person: true }));
        task.add_history(draft.now(), by, HistoryKind::Blocked { reason: reason.to_owned() });
    }
    teamwork.orphaned_by.extend(dropped);
}

/// Lifts the block that a task has for the sake of dropped ones, if `is_over` holds of them all.
pub(super) fn unblock(
    draft: &mut Draft<'_>,
    task: &mut Task,
    teamwork: &mut Teamwork,
    by: &Holder,
    is_over: impl Fn(&TaskId) -> bool,
) {
    if teamwork.orphaned_by.extract_if(.., |id| is_over(id)).count() > 0 && teamwork.orphaned_by.is_empty() {
        let own = task.blocked_reason.take().and_then(|reason| Some(reason.rsplit_once('\n')?.0.to_owned()));
        task.blocked_reason = own;
        if task.blocked_reason.is_none() {
            task.record(draft, by, HistoryKind::Unblocked);
        }
    }
}

/// Refuses a new dependency on a dropped task, which would be met without anything having been done.
pub(super) fn require_undropped(plan: &Plan, path: &str, task: &Task) -> Result<()> {
    let had = plan.task(&task.id).map_or(&[][..], |old| &old.dependencies);
    let is_dropped = |id: &&TaskId| plan.teamwork(id).closure.is_some() && !had.contains(id);
    match task.dependencies.iter().find(is_dropped).and_then(|id| plan.task(id)) {
        Some(dropped) => {
            Err(Error::invalid(path, format_args!("{} was dropped. Leave it out, or reopen it.", dropped.label())))
        }
        None => Ok(()),
    }
}
