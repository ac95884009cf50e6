//! Why a task has to wait, and the block that a dropped task puts on those that waited for it.

use std::collections::HashSet;

use taskyard_core::{clip, excerpt};

use super::news;
use crate::{
    error::some_of,
    events::{More, PlanEvent},
    graph::{Blocker, Draft, Plan},
    project::Topic,
    task::{Closure, HistoryKind, Holder, Task, TaskId},
};

/// Why `task` has to wait, in words.
pub(crate) fn causes(plan: &Plan, task: &Task, blockers: impl Iterator<Item = Blocker>) -> Option<String> {
    let label = |id: &TaskId, name: &str| plan.task(id).map_or_else(|| excerpt(name), |other| other.label());
    some_of(blockers, |blocker| match blocker {
        Blocker::Reason { reason } => format!("its blockedReason is {}", excerpt(&reason)),
        Blocker::Dependency { task_id, name } => {
            let link = match plan.parent(&task_id) {
                Some(parent) if *parent == task.id => "its subtask",
                _ if task.dependencies.contains(&task_id) => "its dependency",
                _ => "a parent's dependency",
            };
            format!("{link} {} is unfinished", label(&task_id, &name))
        }
        Blocker::File { task_id, name, path } => {
            format!("the running task {} also changes {}", label(&task_id, &name), excerpt(&path))
        }
    })
}

/// Blocks a task for a person if it depends on dropped tasks whose closures `count`.
pub(crate) fn block_if_orphaned(
    draft: &mut Draft<'_>,
    task: &mut Task,
    by: &Holder,
    count: impl Fn(&TaskId, &Closure) -> bool,
) {
    let plan = draft.plan(&task.project);
    let known: HashSet<_> = task.orphaned_by.iter().collect();
    let is_new = |id: &&TaskId| !known.contains(id);
    let dropped = task.dependencies.iter().filter(is_new).filter_map(|id| {
        let other = plan.task(id)?;
        Some((other, other.closure.as_ref().filter(|closure| count(id, closure))?))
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
    block(draft, task, by, &reason, ids);
}

/// Blocks a task because of the `dropped` ones. A reason that it had of its own stays on the first lines.
pub(crate) fn block(draft: &mut Draft<'_>, task: &mut Task, by: &Holder, reason: &str, dropped: Vec<TaskId>) {
    if task.orphaned_by.is_empty() {
        news::tell(draft, task, by, Topic::Blocked, reason);
        task.dislodge(by);
        task.own_blocked_reason = task.blocked_reason.take();
        task.blocked_reason =
            Some(task.own_blocked_reason.as_ref().map_or(reason.into(), |own| format!("{own}\n{reason}")));
        task.emit(draft, by.into(), PlanEvent::TaskBlocked, Some(reason), Some(More::Block { needs_person: true }));
        task.add_history(draft.now(), by, HistoryKind::Blocked { reason: reason.to_owned() });
    }
    task.orphaned_by.extend(dropped);
}

/// Lifts the block that a task has for the sake of dropped ones, if `is_over` holds of them all.
pub(crate) fn unblock(draft: &mut Draft<'_>, task: &mut Task, by: &Holder, is_over: impl Fn(&TaskId) -> bool) {
    if task.orphaned_by.extract_if(.., |id| is_over(id)).count() > 0 && task.orphaned_by.is_empty() {
        task.blocked_reason = task.own_blocked_reason.take();
        if task.blocked_reason.is_none() {
            task.record(draft, by, HistoryKind::Unblocked);
        }
    }
}
