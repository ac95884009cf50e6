//! Finishing a task without doing it, and what that means for the tasks that waited for it.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result, clip};

use super::{blocking, news, tree};
use crate::{
    context::{Context, MOST_AT_ONCE, too_many},
    graph::{Draft, Plan},
    project::Topic,
    task::{Closure, HistoryKind, Resolution, Task, TaskId},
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
pub(crate) fn close(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    root: &Arc<Task>,
    (resolution, reason): (Resolution, &str),
    dependents: Dependents,
) -> Result<Vec<TaskId>> {
    let (plan, by) = (draft.plan(cx.project).clone(), cx.by);
    let (mut dropped, mut seen) = (vec![root], HashSet::from([&root.id]));
    let mut next = 0;
    while let Some(task) = dropped.get(next).copied() {
        dropped.extend(plan.open_children(&task.id).filter(|child| seen.insert(&child.id)));
        if dependents == Dependents::Close {
            dropped.extend(plan.dependents(&task.id).filter(|other| !other.is_completed() && seen.insert(&other.id)));
        }
        next += 1;
        if dropped.len() > MOST_AT_ONCE {
            let advice = "Drop smaller parts of it first, or give it a blockedReason, which \
                          holds back all that is below it or waits for it.";
            return Err(too_many("drop", advice));
        }
    }
    let mut reached: BTreeMap<_, _> = dropped[1..].iter().map(|task| (task.position, &task.id)).collect();

    let waiting = plan.waiting_for(dropped.iter().copied(), |other| !seen.contains(&other.id));
    if dependents == Dependents::Block && dropped.len() + waiting.len() > MOST_AT_ONCE {
        return Err(too_many("drop or block", "Pass dependents: \"release\", or give it a blockedReason instead."));
    }

    // Subtasks first, so that a parent's progress is final.
    dropped.sort_by_cached_key(|task| std::cmp::Reverse(plan.ancestors(&task.id).count()));
    for mut task in dropped.iter().filter_map(|task| plan.to_change(&task.id)) {
        let along_with = (task.id != root.id).then(|| root.id.clone());
        let (resolution, reason) = match along_with {
            None => (resolution, reason.to_owned()),
            Some(_) => (Resolution::WontDo, format!("It went with {}: {}", root.title(), clip(reason, 200))),
        };
        news::tell(draft, &task, by, Topic::Dropped, &reason);
        tree::finish(draft, &mut task, by, format!("Dropped, not done. {reason}"));
        task.blocked_reason = None;
        task.record(draft, by, HistoryKind::Dropped { resolution, reason: reason.clone() });
        task.closure = Some(Box::new(Closure { resolution, reason, at: draft.now(), along_with }));
        task.save(draft);
    }

    for (other, gone) in waiting {
        reached.insert(other.position, &other.id);
        news::tell_all_below(draft, other, by, Topic::DependencyDropped, &gone);
        if dependents == Dependents::Block
            && let Some(mut task) = draft.plan(cx.project).to_change(&other.id)
        {
            blocking::block_if_orphaned(draft, &mut task, by, |id, _| seen.contains(id));
            task.save(draft);
        }
    }
    let parents = dropped.iter().filter_map(|task| plan.parent(&task.id)).filter(|parent| seen.insert(parent));
    parents.for_each(|parent| tree::roll_up(draft, cx, Some(parent)));
    Ok(reached.into_values().cloned().collect())
}

/// Refuses a new dependency on a dropped task, which would be met without anything having been done.
pub(crate) fn require_undropped(plan: &Plan, path: &str, task: &Task) -> Result<()> {
    let had: HashSet<_> = plan.task(&task.id).into_iter().flat_map(|old| &old.dependencies).collect();
    let is_dropped = |id: &&TaskId| plan.is_dropped(id) && !had.contains(id);
    match task.dependencies.iter().find(is_dropped).and_then(|id| plan.task(id)) {
        Some(dropped) => {
            Err(Error::invalid(path, format_args!("{} was dropped. Leave it out, or reopen it.", dropped.label())))
        }
        None => Ok(()),
    }
}
