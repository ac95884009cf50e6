//! A tracker's items for one project: which task each is, and what its links mean.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use taskyard_core::{Error, ProjectId, Result, excerpt};

use super::{
    Format, Known, Reading, Remark, derived_id,
    item::Item,
    merge::Merge,
    newcomer::{Link, Newcomer},
};
use crate::{
    context::Context,
    graph::Draft,
    task::{Status, TaskId, old_id, old_id::Origin, position_in},
    work::blocking,
};

pub struct Batch {
    pub project: ProjectId,
    format: Format,
    /// Each has its id.
    items: Vec<Item>,
    /// The items by their handles in lower case.
    handles: HashMap<String, Vec<usize>>,
    left_out: HashSet<String>,
}

/// What an import did to one project.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub project: ProjectId,
    pub planned: usize,
    pub archived: usize,
    pub already_there: usize,
    /// Of the tasks that were added, to the plan or the archive.
    pub finished: usize,
    pub subtasks: usize,
    pub dependencies: usize,
    /// Unfinished tasks of the plan that only their assignees can start.
    pub assigned: usize,
    pub remarks: Vec<Remark>,
}

impl Reading {
    /// The items by project, `project` itself first.
    pub fn into_batches(self, project: &ProjectId) -> Result<Vec<Batch>> {
        let left_out: HashSet<_> = self.left_out.into_iter().map(|it| it.handle).collect();
        let mut plans = BTreeMap::<_, Vec<_>>::new();
        self.items.into_iter().for_each(|item| plans.entry(item.plan.clone()).or_default().push(item));
        let batch = |(suffix, items): (Option<String>, Vec<Item>)| {
            let name = suffix.map_or_else(|| project.to_string(), |suffix| format!("{project}-{suffix}"));
            let unusable = |error| Error::invalid(excerpt(&name), format_args!("{error} Give a shorter --project."));
            Ok(Batch::new(name.parse().map_err(unusable)?, self.format, items, left_out.clone()))
        };
        plans.into_iter().map(batch).collect()
    }
}

impl Batch {
    /// An item's id follows from what its tracker calls it, so every run gives it the same.
    fn new(project: ProjectId, format: Format, mut items: Vec<Item>, left_out: HashSet<String>) -> Self {
        let (mut handles, mut uses) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, usize>::new());
        for (n, item) in items.iter_mut().enumerate() {
            let handle = old_id::fold(&item.handle);
            let earlier = uses.entry((handle.clone(), item.generation.clone())).or_default();
            item.task.id = derived_id(&[format.command(), &handle, &item.generation, &earlier.to_string()]);
            *earlier += 1;
            handles.entry(handle).or_default().push(n);
        }
        Self { project, format, items, handles, left_out }
    }

    pub fn ids(&self) -> impl Iterator<Item = &TaskId> {
        self.items.iter().map(|item| &item.task.id)
    }

    /// The old ids of what its links mention and it does not have. An earlier import may have brought those.
    pub fn strangers(&self) -> HashSet<String> {
        let links = self.items.iter().flat_map(|it| it.needs.iter().chain(&it.parent).chain(&it.discovered_from));
        let strangers = links.filter(|handle| !self.handles.contains_key(&old_id::fold(handle)));
        strangers.map(|handle| old_id::usable(self.format.command(), handle)).collect()
    }

    /// What `from` means by a handle. Of several items with it, that is one in the plan for a task in the plan, and
    /// then the last that was made before it.
    fn link(&self, from: &Item, handle: &str, known: &Known) -> Link {
        let (folded, tracker) = (old_id::fold(handle), self.format.command());
        let distance = |item: &&Item| {
            let age = from.task.created_at.millis() - item.task.created_at.millis();
            (item.is_archived && !from.is_archived, item.task.id == from.task.id, age < 0, age.abs())
        };
        let read = self.handles.get(&folded).into_iter().flatten().map(|n| &self.items[*n]).min_by_key(distance);
        let earlier = || {
            let given = old_id::usable(tracker, handle);
            let tasks = known.plan.called(&given).filter(|task| task.tracker() == Some(tracker) && task.had_id(&given));
            tasks.max_by_key(|task| task.position).map(|task| task.id.clone())
        };
        let why = if self.left_out.contains(&folded) { "was left out" } else { "is not in the tracker" };
        Link { written: handle.to_owned(), target: read.map(|item| item.task.id.clone()).or_else(earlier).ok_or(why) }
    }

    fn newcomer(&self, item: &Item, known: &Known, draft: &Draft<'_>) -> Newcomer {
        let Item { place, mut task, rest: fields, mut repairs, .. } = item.clone();
        let alias = Some(&*item.handle).filter(|handle| old_id::fold(handle) != old_id::fold(&item.old_id));
        task.set_origin(Origin { tracker: self.format.command(), id: &item.old_id, alias, fields });
        if let Some(Link { written, target }) = item.discovered_from.as_ref().map(|it| self.link(item, it, known)) {
            task.discovered_from = target.clone().ok();
            repairs
                .extend(target.err().map(|why| format!("it was discovered from {}, which {why}.", excerpt(&written))));
        }
        let first = &self.items[self.handles[&old_id::fold(&item.handle)][0]];
        if first.task.id != task.id {
            repairs.push(format!("its id {} is also that of {}. Both are kept.", excerpt(&item.old_id), first.place));
        }
        Newcomer {
            place,
            task,
            needs: item.needs.iter().map(|handle| self.link(item, handle, known)).collect(),
            parent: item.parent.as_ref().map(|handle| self.link(item, handle, known)),
            removal: item.is_archived.then(|| (draft.now(), 0)),
            position: position_in(&item.old_id),
            repairs,
        }
    }

    /// Adds the items that the project lacks. One that it has, in its plan or its archive, stays as it is.
    pub fn merge(&self, draft: &mut Draft<'_>, cx: &Context<'_>, known: &Known) -> Result<Outcome> {
        let (there, new): (Vec<_>, Vec<_>) = self.items.iter().partition(|item| known.has(&item.task.id));
        let newcomers = new.iter().map(|item| self.newcomer(item, known, draft)).collect();
        let mut merge = Merge::prepare(draft, cx, known, newcomers)?;
        let mut outcome = Outcome { project: self.project.clone(), already_there: there.len(), ..Outcome::default() };
        for (newcomer, item) in merge.newcomers.iter_mut().zip(new) {
            if newcomer.position.is_some_and(|position| position != newcomer.task.position) {
                let (key, usable) = (newcomer.task.short_key(), old_id::usable(self.format.command(), &item.old_id));
                newcomer
                    .repair(format_args!("its id looks like a key that it cannot have. Call it {key} or {usable}."));
            }
            let Newcomer { task, removal, .. } = &*newcomer;
            *(if removal.is_some() { &mut outcome.archived } else { &mut outcome.planned }) += 1;
            outcome.finished += usize::from(task.is_completed());
            outcome.subtasks += usize::from(task.parent.is_some());
            outcome.dependencies += task.dependencies.len();
            outcome.assigned += usize::from(removal.is_none() && !task.is_completed() && task.assignee.is_some());
        }
        outcome.remarks.extend(merge.remarks());
        outcome.remarks.extend(there.into_iter().filter_map(|item| renamed(item, known)));
        merge.store(draft, cx)?;
        Ok(outcome)
    }

    /// After the merge, with the new tasks' dependencies in memory: one that waits for a cancelled task must not start
    /// as if that were done. Its `updatedAt` stays its tracker's.
    pub fn block_orphans(&self, draft: &mut Draft<'_>, cx: &Context<'_>, known: &Known) {
        let plan = draft.plan(cx.project).clone();
        let is_dropped = |id: &TaskId| plan.is_dropped(id);
        let new = self.ids().filter(|id| !known.has(id)).filter_map(|id| plan.task(id));
        let orphans = new.filter(|task| task.status == Status::Pending && task.dependencies.iter().any(is_dropped));
        for mut task in orphans.filter_map(|task| plan.to_change(&task.id)) {
            let updated_at = task.updated_at;
            blocking::block_if_orphaned(draft, &mut task, cx.by, |_, _| true);
            task.updated_at = updated_at;
            task.save(draft);
        }
    }
}

/// An item under the id of a task with another name may be of another plan altogether.
fn renamed(item: &Item, known: &Known) -> Option<Remark> {
    let task = known.plan.task(&item.task.id).filter(|task| task.name != item.task.name)?;
    let (name, id, title) = (excerpt(&item.task.name), excerpt(&item.old_id), task.title());
    let advice = "which stays as it is. If this is another plan, give it another --project.";
    Some(item.place.says(format_args!("{name}: the project has {id} as {title}, {advice}")))
}
