//! One project's tasks, with the indexes that say what is ready and why the rest is not.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Holder, PlanError, Project, Status, Task, TaskId, files::written_by, index::Index, queue::Queue, task::fold_tag,
};
use crate::base::{FIRST_VERSION, Timestamp};

/// Where a task stands: its status, with `pending` told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Ready,
    Blocked,
    Running,
    Completed,
}

/// Why a task cannot start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Blocker {
    Reason { reason: String },
    Dependency { task_id: TaskId, name: String },
    File { task_id: TaskId, name: String, path: String },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub total: usize,
    pub ready: usize,
    pub blocked: usize,
    pub running: usize,
    pub completed: usize,
}

/// Settling the queue changes no answer, so it may happen through a shared reference.
#[derive(Default)]
struct SharedQueue(Mutex<Queue>);

impl Clone for SharedQueue {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone()))
    }
}

#[derive(Clone, Default)]
pub struct Plan {
    pub(super) project: Option<Arc<Project>>,
    tasks: imbl::HashMap<TaskId, Arc<Task>>,
    /// Of the tasks that have been edited.
    pub(super) versions: imbl::HashMap<TaskId, u32>,
    order: Index<u64>,
    names: Index<Arc<str>>,
    dependents: Index<TaskId>,
    /// How many of a task's dependencies are not completed. Absent means 0.
    unmet: imbl::HashMap<TaskId, usize>,
    /// Unfinished tasks by tag.
    tagged: Index<String>,
    /// Held tasks by the names of the files that they write.
    writers: Index<String>,
    /// Held tasks by holder, and by when they are worth renewing.
    held: Index<(Holder, Timestamp)>,
    queue: SharedQueue,
    running: usize,
    completed: usize,
}

impl Plan {
    pub fn project(&self) -> Option<&Project> {
        self.project.as_deref()
    }

    pub fn rules(&self) -> Option<&str> {
        self.project()?.rules.as_deref()
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn unfinished(&self) -> usize {
        self.len() - self.completed
    }

    pub fn task(&self, id: &TaskId) -> Option<&Arc<Task>> {
        self.tasks.get(id)
    }

    pub(crate) fn version(&self, id: &TaskId) -> u32 {
        self.versions.get(id).copied().unwrap_or(FIRST_VERSION)
    }

    /// The task that a `taskId` argument names.
    pub fn require(&self, id: &TaskId) -> Result<&Arc<Task>, PlanError> {
        self.task(id).ok_or_else(|| match self.named(id.as_str()).next() {
            Some(task) => PlanError::NameForId { task: task.label() },
            None => PlanError::NoSuchTask { id: id.clone() },
        })
    }

    /// Every task, oldest first.
    pub fn tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.order.iter().filter_map(|(_, id)| self.task(id))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Arc<Task>> + use<'_> {
        self.names.get(name.trim().into()).filter_map(|id| self.task(id))
    }

    pub fn dependents(&self, id: &TaskId) -> impl Iterator<Item = &Arc<Task>> + use<'_> {
        self.dependents.get(id.clone()).filter_map(|id| self.task(id))
    }

    /// The tasks that `holder` holds, with when each is worth renewing, soonest first.
    pub(super) fn held_by<'a>(&'a self, holder: &'a Holder) -> impl Iterator<Item = (Timestamp, &'a Arc<Task>)> {
        let held = self.held.starting_at((holder.clone(), Timestamp::MIN));
        held.take_while(move |((other, _), _)| other == holder).filter_map(|((_, at), id)| Some((*at, self.task(id)?)))
    }

    pub(super) fn is_unfinished(&self, id: &TaskId) -> bool {
        self.task(id).is_some_and(|task| !task.is_completed())
    }

    pub(super) fn has_unfinished(&self, tags: &[String]) -> bool {
        match tags {
            [] => self.unfinished() > 0,
            _ => tags.iter().any(|tag| self.tagged.get(fold_tag(tag)).next().is_some()),
        }
    }

    /// Whether a task with one of the tags is held or could be, or waits for such a task.
    pub(super) fn can_progress(&self, tags: &[String]) -> bool {
        if tags.is_empty() {
            return !self.held.is_empty() || !self.queue.0.lock().order.is_empty();
        }
        let mut tagged = tags.iter().flat_map(|tag| self.tagged.get(fold_tag(tag)));
        let (mut seen, mut stack) = (HashSet::new(), Vec::new());
        while let Some(id) = stack.pop().or_else(|| tagged.next()) {
            let open = self.task(id).filter(|task| !task.is_completed() && task.blocked_reason.is_none());
            if let Some(task) = open.filter(|_| seen.insert(id)) {
                if task.hold.is_some() || self.is_free(task) {
                    return true;
                }
                stack.extend(&task.dependencies);
            }
        }
        false
    }

    /// The tasks that `holder`'s subject holds without an agent name, and that `holder` may so take over.
    pub fn within_reach_of<'a>(&'a self, holder: &'a Holder) -> impl Iterator<Item = &'a Arc<Task>> {
        // A subject's unnamed holders sort after its named ones.
        let first = Holder::new(holder.subject.clone(), None, Some("".into()));
        let held = self.held.starting_at((first, Timestamp::MIN));
        held.take_while(|((other, _), _)| other.subject == holder.subject).filter_map(|(_, id)| self.task(id))
    }

    /// The tasks that can start now, in the order in which `next_task` hands them out.
    pub fn startable(&self, tags: &[String], limit: usize) -> Vec<&Arc<Task>> {
        let order = {
            let mut queue = self.queue.0.lock();
            queue.settle(self);
            queue.order.clone()
        };
        let free = order.iter().filter_map(|(_, id)| self.task(id));
        free.filter(|task| task.has_any_tag(tags) && self.file_conflicts(task).next().is_none()).take(limit).collect()
    }

    pub fn standing(&self, task: &Task) -> Standing {
        match task.status {
            Status::Completed => Standing::Completed,
            Status::InProgress => Standing::Running,
            Status::Pending if self.is_free(task) && self.file_conflicts(task).next().is_none() => Standing::Ready,
            Status::Pending => Standing::Blocked,
        }
    }

    /// Everything that keeps a task from starting.
    pub fn blockers<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = Blocker> {
        let reason = task.blocked_reason.iter().map(|reason| Blocker::Reason { reason: reason.clone() });
        reason.chain(self.unfinished_dependencies(task)).chain(self.file_conflicts(task))
    }

    pub(super) fn unfinished_dependencies<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = Blocker> {
        let dependencies = task.dependencies.iter().filter_map(|id| self.task(id));
        dependencies
            .filter(|other| !other.is_completed())
            .map(|other| Blocker::Dependency { task_id: other.id.clone(), name: other.name.clone() })
    }

    fn file_conflicts<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = Blocker> {
        let files = (!self.writers.is_empty()).then(|| written_by(task));
        files.into_iter().flatten().filter_map(move |(path, file)| {
            let mut others =
                self.writers.get(file.bucket()).filter(|id| **id != task.id).filter_map(|id| self.task(id));
            let other = others.find(|other| written_by(other).any(|(_, theirs)| theirs.is_same_file(&file)))?;
            Some(Blocker::File { task_id: other.id.clone(), name: other.name.clone(), path: path.to_owned() })
        })
    }

    pub fn counts(&self) -> Counts {
        let free = self.queue.0.lock().order.clone();
        let ready = if self.writers.is_empty() && self.running == self.held.len() {
            free.len()
        } else {
            free.iter()
                .filter_map(|(_, id)| self.task(id))
                .filter(|task| self.standing(task) == Standing::Ready)
                .count()
        };
        let blocked = self.unfinished() - self.running - ready;
        Counts { total: self.len(), ready, blocked, running: self.running, completed: self.completed }
    }

    /// Whether nothing but a file could keep the task from starting.
    fn is_free(&self, task: &Task) -> bool {
        !task.is_completed()
            && task.hold.is_none()
            && task.blocked_reason.is_none()
            && !self.unmet.contains_key(&task.id)
    }

    /// Adds, replaces or removes a task, and gives back what was there. Tasks may arrive in any order.
    pub(super) fn set(&mut self, id: &TaskId, new: Option<Arc<Task>>) -> Option<Arc<Task>> {
        let replaced = match &new {
            Some(task) => self.tasks.insert(id.clone(), task.clone()),
            None => self.tasks.remove(id),
        };
        let (old, new) = (replaced.as_deref(), new.as_deref());

        fn reindex<K: Ord + Clone>(index: &mut Index<K>, change: Change<'_>, keys: impl Fn(&Task) -> Vec<K>) {
            let (id, old, new) = change;
            index.replace(id, old.map(&keys).unwrap_or_default(), new.map(&keys).unwrap_or_default());
        }
        let change = (id, old, new);
        reindex(&mut self.order, change, |task| vec![task.position]);
        reindex(&mut self.names, change, |task| vec![task.name.trim().into()]);
        reindex(&mut self.tagged, change, |task| {
            task.tags.iter().filter(|_| !task.is_completed()).map(|tag| fold_tag(tag)).collect()
        });
        reindex(&mut self.writers, change, |task| {
            task.hold.iter().flat_map(|_| written_by(task)).map(|(_, file)| file.bucket()).collect()
        });
        reindex(&mut self.held, change, |task| {
            task.hold.iter().map(|hold| (hold.holder.clone(), hold.worth_renewing_at())).collect()
        });

        let is = |task: Option<&Task>, status| usize::from(task.is_some_and(|task| task.status == status));
        self.running = self.running + is(new, Status::InProgress) - is(old, Status::InProgress);
        self.completed = self.completed + is(new, Status::Completed) - is(old, Status::Completed);

        self.relink(change);
        self.requeue(id);
        replaced
    }

    /// Keeps the edges, the counts of unmet dependencies and the stale chains in step with a change.
    fn relink(&mut self, (id, old, new): Change<'_>) {
        let completed = |task: Option<&Task>| task.is_some_and(Task::is_completed);
        if completed(old) != completed(new) {
            for dependent in self.dependents.get(id.clone()).cloned().collect::<Vec<_>>() {
                let unmet = self.unmet.get(&dependent).copied().unwrap_or(0);
                self.set_unmet(&dependent, if completed(new) { unmet.saturating_sub(1) } else { unmet + 1 });
                self.requeue(&dependent);
            }
        }

        let [before, after] = [old, new].map(|task| task.map_or(&[][..], |task| &task.dependencies));
        if before != after {
            before.iter().for_each(|dependency| self.dependents.remove(dependency.clone(), id));
            let mut unmet = 0;
            for dependency in after {
                let is_new = self.dependents.insert(dependency.clone(), id);
                unmet += usize::from(is_new && !completed(self.task(dependency).map(Arc::as_ref)));
            }
            self.set_unmet(id, unmet);
        }

        let unfinished = |task: Option<&Task>| task.is_some_and(|task| !task.is_completed());
        if before != after || unfinished(old) != unfinished(new) {
            self.queue.0.get_mut().forget(id);
            // Settling walks up from the task itself, which covers the dependencies that it has now.
            for stale in before.iter().chain([id]) {
                if self.is_unfinished(stale) {
                    self.queue.0.get_mut().mark_stale(stale);
                }
            }
        }
    }

    fn set_unmet(&mut self, id: &TaskId, unmet: usize) {
        match unmet {
            0 => self.unmet.remove(id),
            _ => self.unmet.insert(id.clone(), unmet),
        };
    }

    fn requeue(&mut self, id: &TaskId) {
        let place = self.task(id).filter(|task| self.is_free(task)).map(|task| (task.priority, task.position));
        self.queue.0.get_mut().place(id, place);
    }
}

/// A task's id, what it was and what it is.
type Change<'a> = (&'a TaskId, Option<&'a Task>, Option<&'a Task>);
