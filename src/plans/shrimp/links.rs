//! Makes a sound graph of imported tasks: every dependency exists, once, and none closes a cycle.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::{Document, entry::Entry};
use crate::{
    base::{Timestamp, excerpt},
    plans::{HistoryKind, HistoryLine, Plan, Task, TaskId},
};

/// Tasks of a cycle that its remark names.
const CYCLE_SHOWN: usize = 6;

/// The ids that a dependency may have once the import is done.
pub(super) struct Targets<'a> {
    pub plan: &'a Plan,
    pub joining: HashSet<TaskId>,
    pub archived: HashSet<TaskId>,
}

/// A file's tasks by name, with the best meaning of the name last: unfinished before finished, then the newest.
pub(super) struct Names<'a>(HashMap<String, Vec<&'a Task>>);

impl<'a> Names<'a> {
    pub fn of(document: &'a Document) -> Self {
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &document.entries {
            names.entry(composed(&entry.task.name)).or_default().push(&entry.task);
        }
        names.values_mut().for_each(|tasks| tasks.sort_by_key(|task| !task.is_completed()));
        Self(names)
    }

    /// The tasks with a name other than `except`, best first.
    pub fn others(&self, name: &str, except: &TaskId) -> impl Iterator<Item = &'a Task> {
        self.0.get(&composed(name)).into_iter().flatten().rev().copied().filter(move |task| task.id != *except)
    }
}

/// A name reads the same with its accents decomposed, or with no-break spaces.
fn composed(name: &str) -> String {
    name.trim().nfkc().collect()
}

impl Targets<'_> {
    fn in_plan(&self, id: &TaskId) -> bool {
        self.joining.contains(id) || self.plan.task(id).is_some()
    }

    /// Turns an entry's references into its task's dependencies.
    pub fn resolve(&self, entry: &mut Entry, names: &Names<'_>, now: Timestamp) {
        let (live, mut seen, mut annotated) = (self.in_plan(&entry.task.id), HashSet::new(), Vec::new());
        for reference in std::mem::take(&mut entry.references) {
            let written = excerpt(&reference.target);
            let as_id = reference.target.parse::<TaskId>().ok();
            let known = as_id.clone().filter(|id| self.in_plan(id) || self.archived.contains(id));
            let Some(id) = known.or_else(|| self.by_name(entry, &reference.target, names)) else {
                entry.repair(format_args!("the dependency {written} is no task's id or name, and is dropped."));
                as_id.into_iter().for_each(|id| note_removed(&mut entry.task, id, now));
                continue;
            };
            if live && !self.in_plan(&id) {
                entry.repair(format_args!("the dependency {written} is in the archive, and is dropped."));
                note_removed(&mut entry.task, id, now);
            } else if !seen.insert(id.clone()) {
                entry.repair(format_args!("the dependency {written} is given twice, and is kept once."));
            } else {
                if !reference.extra.is_empty() {
                    annotated.push(Value::from_iter([("taskId".into(), json!(id))].into_iter().chain(reference.extra)));
                }
                entry.task.dependencies.push(id);
            }
        }
        // Replies show the real dependencies under this name. Only an export looks here.
        if !annotated.is_empty() {
            entry.task.extra.insert("dependencies".to_owned(), annotated.into());
        }
    }

    fn by_name(&self, entry: &mut Entry, name: &str, names: &Names<'_>) -> Option<TaskId> {
        let mut best: Vec<&Task> = names.others(name, &entry.task.id).take(2).collect();
        if best.is_empty() {
            best = self.plan.named(name).map(AsRef::as_ref).collect();
            best.sort_by_key(|task| (task.is_completed(), std::cmp::Reverse(task.position)));
        }
        let chosen = best.first()?;
        let tied = best.get(1).is_some_and(|next| next.is_completed() == chosen.is_completed());
        let doubt = if tied { " Several tasks have that name, and this is the last of them." } else { "" };
        let (name, id) = (excerpt(name), excerpt(chosen.id.as_str()));
        entry.repair(format_args!("the dependency {name} is a name, and now refers to the task {id}.{doubt}"));
        Some(chosen.id.clone())
    }
}

/// The task's history says what it lost. Its `updatedAt` stays Shrimp's.
fn note_removed(task: &mut Task, dependency: TaskId, at: Timestamp) {
    task.history.push(HistoryLine { at, by: "import".to_owned(), kind: HistoryKind::DependencyRemoved { dependency } });
}

/// Drops each dependency that closes a cycle, in one pass and without recursion. The walk starts from the last task,
/// so that the link to go is as a rule the one by which an earlier task waits for a later one.
pub(super) fn break_cycles(entries: &mut [Entry], now: Timestamp) {
    #[derive(Clone, Copy)]
    enum Visit {
        NotYet,
        OnPathAt(usize),
        Done,
    }
    let index: HashMap<TaskId, usize> =
        entries.iter().zip(0..).map(|(entry, at)| (entry.task.id.clone(), at)).collect();
    let mut visits = vec![Visit::NotYet; entries.len()];
    // Each task on the path, with the dependencies that it has not followed yet. Those that hold are put back.
    let mut path: Vec<(usize, std::vec::IntoIter<TaskId>)> = Vec::new();
    let mut roots = (0..entries.len()).rev();
    loop {
        let next = match path.last_mut().map(|(at, rest)| (*at, rest.next())) {
            None => match roots.next() {
                Some(root) => Some(root),
                None => return,
            },
            Some((at, None)) => {
                visits[at] = Visit::Done;
                path.pop();
                None
            }
            Some((at, Some(id))) => {
                let target = index.get(&id).copied();
                if let Some(Visit::OnPathAt(start)) = target.map(|target| visits[target]) {
                    let cycle = path[start..].iter().map(|(step, _)| excerpt(&entries[*step].task.name));
                    let remark = cycle_remark(excerpt(&entries[at].task.name), cycle);
                    entries[at].repair(remark);
                    note_removed(&mut entries[at].task, id, now);
                } else {
                    entries[at].task.dependencies.push(id);
                }
                target
            }
        };
        if let Some(next) = next.filter(|next| matches!(visits[*next], Visit::NotYet)) {
            visits[next] = Visit::OnPathAt(path.len());
            path.push((next, std::mem::take(&mut entries[next].task.dependencies).into_iter()));
        }
    }
}

fn cycle_remark(from: String, cycle: impl ExactSizeIterator<Item = String>) -> String {
    let more = cycle.len().saturating_sub(CYCLE_SHOWN);
    let mut names: Vec<String> = [from].into_iter().chain(cycle.take(CYCLE_SHOWN)).collect();
    if more > 0 {
        names.push(format!("({more} more)"));
    }
    format!("the dependency on {} closes a cycle ({}), and is dropped.", names[1], names.join(" -> "))
}
