//! What the dependencies of Shrimp's tasks mean, which may be ids or names.

use std::collections::HashMap;

use serde_json::{Value, json};
use taskyard_core::excerpt;
use unicode_normalization::UnicodeNormalization;

use super::{Document, entry::Entry};
use crate::{
    graph::Plan,
    import::newcomer::Link,
    task::{Task, TaskId},
};

/// A file's tasks by name, with the best meaning of the name last: unfinished before finished, then the newest.
pub(super) struct Names<'a>(HashMap<String, Vec<&'a Task>>);

impl<'a> Names<'a> {
    pub(crate) fn of(document: &'a Document) -> Self {
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &document.entries {
            names.entry(composed(&entry.task.name)).or_default().push(&entry.task);
        }
        names.values_mut().for_each(|tasks| tasks.sort_by_key(|task| !task.is_completed()));
        Self(names)
    }

    /// The tasks with a name other than `except`, best first.
    pub(crate) fn others(&self, name: &str, except: &TaskId) -> impl Iterator<Item = &'a Task> {
        self.0.get(&composed(name)).into_iter().flatten().rev().copied().filter(move |task| task.id != *except)
    }
}

/// A name reads the same with its accents decomposed, or with no-break spaces.
fn composed(name: &str) -> String {
    name.trim().nfkc().collect()
}

/// Turns an entry's references into links. `exists` tells the ids that there will be, in the plan or its archive.
pub(super) fn resolve(
    entry: &mut Entry,
    names: &Names<'_>,
    plan: &Plan,
    exists: impl Fn(&TaskId) -> bool,
) -> Vec<Link> {
    let (mut links, mut annotated) = (Vec::new(), Vec::new());
    for reference in std::mem::take(&mut entry.references) {
        let known = reference.target.parse::<TaskId>().ok().filter(&exists);
        let target = known.or_else(|| by_name(entry, &reference.target, names, plan));
        if let Some(id) = target.as_ref().filter(|_| !reference.extra.is_empty()) {
            annotated.push(Value::from_iter([("taskId".into(), json!(id))].into_iter().chain(reference.extra)));
        }
        links.push(Link { written: reference.target, target: target.ok_or(Link::UNKNOWN) });
    }
    // Replies show the real dependencies under this name. Only an export looks here.
    if !annotated.is_empty() {
        entry.task.extra.insert("dependencies".to_owned(), annotated.into());
    }
    links
}

fn by_name(entry: &mut Entry, name: &str, names: &Names<'_>, plan: &Plan) -> Option<TaskId> {
    let mut best: Vec<&Task> = names.others(name, &entry.task.id).take(2).collect();
    if best.is_empty() {
        best = plan.named(name).map(AsRef::as_ref).collect();
        best.sort_by_key(|task| (task.is_completed(), std::cmp::Reverse(task.position)));
    }
    let chosen = best.first()?;
    let tied = best.get(1).is_some_and(|next| next.is_completed() == chosen.is_completed());
    let doubt = if tied { " Several tasks have that name, and this is the last of them." } else { "" };
    let (name, id) = (excerpt(name), excerpt(chosen.id.as_str()));
    entry.repair(format_args!("the dependency {name} is a name, and now refers to the task {id}.{doubt}"));
    Some(chosen.id.clone())
}
