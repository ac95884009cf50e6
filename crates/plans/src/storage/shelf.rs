//! Finished tasks that have left memory.
//!
//! A task on the shelf is still in the plan, under the same key. It is only no longer live, and small records stand in
//! for the indexes that memory had of it. The neighbours of an unfinished task are never on the shelf, so rules find
//! all that they need in memory once the service has fetched the tasks that a call names.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use taskyard_core::{Author, ProjectId, Record, Timestamp, key::prefix};

use crate::{
    events::PlanEvent,
    graph::{Draft, Plan},
    keys::{digest, key},
    project::Catalog,
    task::{Task, TaskId, old_id},
};

/// A task's own record, written as not live.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Shelved(Task);

impl Record for Shelved {
    const KIND: &'static str = Task::KIND;

    fn key(&self) -> String {
        self.0.key()
    }

    fn is_live(&self) -> bool {
        false
    }
}

/// A run of cards, in the plan's order.
#[derive(Clone, Copy)]
pub enum CardList<'a> {
    Shelf,
    Archive,
    /// The tasks on the shelf that depend on this one, or are its subtasks.
    Behind(&'a TaskId),
}

impl CardList<'_> {
    pub fn prefix(self, project: &ProjectId) -> String {
        match self {
            Self::Shelf => key(project, "shelf/"),
            Self::Archive => key(project, "archive/"),
            Self::Behind(id) => key(project, format_args!("behind/{}", prefix(id.as_str()))),
        }
    }

    pub fn key(self, project: &ProjectId, position: u64) -> String {
        format!("{}{position:012}", self.prefix(project))
    }
}

/// What it takes to find and filter a task without reading it.
#[derive(Serialize, Deserialize)]
pub struct Card {
    #[serde(skip)]
    key: String,
    #[serde(skip)]
    expires_at: Option<Timestamp>,
    pub id: TaskId,
    pub position: u64,
    /// When the task last changed.
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<TaskId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_subtasks: bool,
}

impl Card {
    fn new(list: CardList<'_>, task: &Task) -> Self {
        Self {
            key: list.key(&task.project, task.position),
            expires_at: None,
            id: task.id.clone(),
            position: task.position,
            at: task.updated_at.max(task.completed_at.unwrap_or(task.updated_at)),
            tags: task.tags.clone(),
            parent: task.parent.clone(),
            has_subtasks: task.progress.is_some(),
        }
    }

    pub fn archived(task: &Task, expires_at: Option<Timestamp>) -> Self {
        Self { expires_at, tags: Vec::new(), parent: None, has_subtasks: false, ..Self::new(CardList::Archive, task) }
    }
}

impl Record for Card {
    const KIND: &'static str = "plan_card";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

fn lists_of(task: &Task) -> impl Iterator<Item = CardList<'_>> {
    task.dependencies.iter().chain(&task.parent).map(CardList::Behind).chain([CardList::Shelf])
}

/// The positions of the tasks on the shelf that have one name, or had one id in another tracker.
#[derive(Serialize, Deserialize)]
pub struct Namesakes {
    key: String,
    pub positions: BTreeSet<u64>,
}

impl Namesakes {
    fn of_name(project: &ProjectId, name: &str) -> String {
        key(project, digest(name.trim().as_bytes()))
    }

    fn of_old_id(project: &ProjectId, id: &str) -> String {
        key(project, format_args!("old/{}", digest(old_id::fold(id).as_bytes())))
    }

    /// The keys of the tasks that `given` may mean.
    pub fn keys_for(project: &ProjectId, given: &str) -> [String; 2] {
        [Self::of_name(project, given), Self::of_old_id(project, given)]
    }

    /// The keys under which a task is entered.
    pub fn keys_of(task: &Task) -> impl Iterator<Item = String> {
        let old = task.old_ids().into_iter().map(|id| Self::of_old_id(&task.project, &id));
        old.chain([Self::of_name(&task.project, &task.name)])
    }

    /// Enters tasks or takes them out. `stored` are the records that their names have.
    fn file<'a>(draft: &mut Draft<'_>, stored: Vec<Self>, tasks: impl Iterator<Item = &'a Arc<Task>>, present: bool) {
        let mut names: BTreeMap<_, _> = stored.into_iter().map(|it| (it.key, it.positions)).collect();
        for task in tasks {
            for key in Self::keys_of(task) {
                let positions = names.entry(key).or_default();
                let _ = if present { positions.insert(task.position) } else { positions.remove(&task.position) };
            }
        }
        for (key, positions) in names {
            if positions.is_empty() { draft.delete_cold::<Self>(key) } else { draft.put_cold(Self { key, positions }) }
        }
    }
}

impl Record for Namesakes {
    const KIND: &'static str = "plan_namesakes";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn is_live(&self) -> bool {
        false
    }
}

/// Puts some of [`Plan::spent`] on the shelf.
pub fn shelve(draft: &mut Draft<'_>, project: &ProjectId, tasks: &[Arc<Task>], names: Vec<Namesakes>) {
    let (plan, mut catalog) = (draft.plan(project).clone(), Catalog::open(draft, project));
    // An imported parent has not been told its progress, and could not count it afterwards.
    let counted = |task: &Task| Task { progress: plan.progress(&task.id), ..task.clone() };
    let parents: BTreeSet<_> = tasks.iter().filter_map(|task| task.parent.as_ref()).collect();
    for parent in parents.into_iter().filter_map(|id| plan.task(id)).filter(|it| it.progress != plan.progress(&it.id)) {
        draft.put(counted(parent));
    }
    for task in tasks.iter().map(|task| counted(task)) {
        for card in lists_of(&task).map(|list| Card::new(list, &task)) {
            catalog.keeps(card.at);
            draft.put_cold(card);
        }
        catalog.shelved += 1;
        catalog.shelved_dropped += usize::from(task.closure.is_some());
        draft.delete::<Task>(task.key());
        draft.put_cold(Shelved(task));
    }
    Namesakes::file(draft, names, tasks.iter(), true);
    draft.put(catalog);
}

/// Brings tasks from the shelf back into memory.
pub fn recall(draft: &mut Draft<'_>, project: &ProjectId, tasks: Vec<Arc<Task>>, names: Vec<Namesakes>) {
    unfile(draft, project, &tasks, names);
    for task in tasks {
        draft.put(Arc::unwrap_or_clone(task));
    }
}

/// Deletes tasks from the shelf for good.
pub fn discard(draft: &mut Draft<'_>, project: &ProjectId, tasks: &[Arc<Task>], names: Vec<Namesakes>) {
    unfile(draft, project, tasks, names);
    for task in tasks {
        task.emit(draft, Author::default(), PlanEvent::TaskExpired, None, None);
        draft.delete_cold::<Task>(task.key());
    }
}

fn unfile(draft: &mut Draft<'_>, project: &ProjectId, tasks: &[Arc<Task>], names: Vec<Namesakes>) {
    let mut catalog = Catalog::open(draft, project);
    for task in tasks {
        lists_of(task).for_each(|list| draft.delete_cold::<Card>(list.key(project, task.position)));
        catalog.unshelve(task);
    }
    catalog.revision += 1;
    Namesakes::file(draft, names, tasks.iter(), false);
    draft.put(catalog);
}

impl Catalog {
    fn unshelve(&mut self, task: &Task) {
        self.shelved = self.shelved.saturating_sub(1);
        self.shelved_dropped = self.shelved_dropped.saturating_sub(task.closure.is_some().into()).min(self.shelved);
    }
}

impl Plan {
    /// Adds a task from the shelf to a reader's own copy of the plan.
    pub fn lend(&mut self, task: Arc<Task>) {
        self.catalog.iter_mut().for_each(|catalog| Arc::make_mut(catalog).unshelve(&task));
        self.set(&task.id.clone(), Some(task));
    }
}
