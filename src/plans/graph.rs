//! Keeps the graph sound: what a dependency refers to, and that no task waits on itself.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::{Plan, PlanError, Task, TaskId, error::some_of};
use crate::base::{excerpt, nearest};

/// Links shown at each end of a long cycle.
const CYCLE_ENDS: usize = 10;

/// A task's name or id. The `{"taskId": …}` of a reply is taken too, since models copy it.
#[derive(Clone, Debug, Serialize)]
pub struct Reference(pub String);

impl<'de> Deserialize<'de> for Reference {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match value.get("taskId").unwrap_or(&value) {
            Value::String(text) => Ok(Self(text.trim().to_owned())),
            _ => Err(de::Error::custom("give a task's name or id, as a string.")),
        }
    }
}

impl JsonSchema for Reference {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Reference".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "x-loose": true})
    }
}

/// Finds tasks by name or id, among a plan's and those that the same call adds.
pub(super) struct Resolver<'a> {
    pub plan: &'a Plan,
    pub incoming: HashMap<String, TaskId>,
}

impl Resolver<'_> {
    /// An unfinished task wins over a finished namesake, and the newest finished one over older ones. A task is the
    /// last candidate for its own name.
    pub fn resolve(&self, path: &str, Reference(given): &Reference, from: &TaskId) -> Result<TaskId, PlanError> {
        if let Some(task) = given.parse().ok().and_then(|id| self.plan.task(&id)) {
            return Ok(task.id.clone());
        }
        let (finished, unfinished): (Vec<_>, Vec<_>) = self.plan.named(given).partition(|task| task.is_completed());
        let unfinished = unfinished.into_iter().map(|task| &task.id).chain(self.incoming.get(given));
        let (own, others): (Vec<_>, Vec<_>) = unfinished.partition(|id| *id == from);
        let newest = finished.into_iter().max_by_key(|task| task.position).map(|task| &task.id);
        match others[..] {
            [] => newest.or(own.first().copied()).cloned().ok_or_else(|| self.unknown(path, given, from)),
            [only] => Ok(only.clone()),
            _ => Err(self.ambiguous(path, given, others)),
        }
    }

    pub fn dependencies(&self, path: &str, given: &[Reference], from: &TaskId) -> Result<Vec<TaskId>, PlanError> {
        let mut seen = HashSet::new();
        let mut ids = Vec::new();
        for (index, reference) in given.iter().enumerate().filter(|(_, reference)| !reference.0.is_empty()) {
            let id = self.resolve(&format!("{path}[{index}]"), reference, from)?;
            if seen.insert(id.clone()) {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    pub fn ambiguous(&self, path: &str, name: &str, ids: Vec<&TaskId>) -> PlanError {
        let describe = |id| self.plan.task(id).map_or("one in this call".to_owned(), |task| task.id.to_string());
        let tasks = some_of(ids.into_iter().map(describe)).unwrap_or_default();
        PlanError::Ambiguous { path: path.to_owned(), name: name.to_owned(), tasks }
    }

    fn unknown(&self, path: &str, given: &str, from: &TaskId) -> PlanError {
        let mut incoming: Vec<_> = self.incoming.iter().collect();
        incoming.sort_unstable();
        let all = incoming.into_iter().chain(self.plan.tasks().map(|task| (&task.name, &task.id)));
        let hint = match nearest(given, all.filter(|(_, id)| *id != from).map(|(name, _)| name.as_str())) {
            Some(name) => format!("The nearest name is {}.", excerpt(name)),
            None => "The plan has no other task.".to_owned(),
        };
        PlanError::UnknownReference { path: path.to_owned(), given: given.to_owned(), hint }
    }
}

/// Refuses a cycle that can be reached from the tasks just written. If they are `all_new`, no older task leads back to
/// them, and the search stays among them.
pub fn check_acyclic(plan: &Plan, written: &[Arc<Task>], all_new: bool) -> Result<(), PlanError> {
    let among: HashSet<&TaskId> = written.iter().map(|task| &task.id).collect();
    let dependencies = |id: &TaskId| match plan.task(id) {
        Some(task) if !all_new || among.contains(id) => &task.dependencies[..],
        _ => &[],
    };
    let Some(cycle) = find_cycle(written.iter().map(|task| &task.id), dependencies) else {
        return Ok(());
    };
    let mut names: Vec<_> = cycle.iter().filter_map(|id| plan.task(id)).map(|task| excerpt(&task.name)).collect();
    if names.len() > 2 * CYCLE_ENDS + 1 {
        let middle = CYCLE_ENDS..names.len() - CYCLE_ENDS;
        names.splice(middle.clone(), [format!("({} more)", middle.len())]);
    }
    Err(PlanError::Cycle { path: names.join(" -> ") })
}

/// The first cycle that can be reached from `roots`, with its first task repeated at the end. It does not recurse.
pub fn find_cycle<'a>(
    roots: impl IntoIterator<Item = &'a TaskId>,
    dependencies: impl Fn(&TaskId) -> &'a [TaskId],
) -> Option<Vec<&'a TaskId>> {
    // For each task seen, its place on the path while it is on it.
    let mut seen: HashMap<&TaskId, Option<usize>> = HashMap::new();
    let mut path: Vec<(&TaskId, std::slice::Iter<'a, TaskId>)> = Vec::new();
    let mut roots = roots.into_iter();
    loop {
        let next = match path.last_mut() {
            Some((_, rest)) => rest.next(),
            None => Some(roots.next()?),
        };
        match next.map(|id| (id, seen.get(id))) {
            Some((id, Some(Some(start)))) => {
                return Some(path[*start..].iter().map(|step| step.0).chain([id]).collect());
            }
            Some((_, Some(None))) => {}
            Some((id, None)) => {
                seen.insert(id, Some(path.len()));
                path.push((id, dependencies(id).iter()));
            }
            None => seen.extend(path.pop().map(|(id, _)| (id, None))),
        }
    }
}
