//! Keeps the graph sound: what a dependency refers to, and that no task waits on itself.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use taskyard_core::{Error, excerpt, nearest};

use super::{Plan, PlanError, Task, TaskId, error::some_of, naming::position_in, plan::Stage};

/// Links shown at each end of a long cycle.
const CYCLE_ENDS: usize = 10;

/// A task's name, key or id. The `{"taskId": …}` of a reply is taken too, since models copy it.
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
    /// last candidate for its own name. A key, or the start of an id, counts only where no task has it as a name.
    pub fn resolve(&self, path: &str, Reference(given): &Reference, from: &TaskId) -> Result<TaskId, PlanError> {
        if let Some(task) = given.parse().ok().and_then(|id| self.plan.task(&id)).filter(|task| self.stays(task)) {
            return Ok(task.id.clone());
        }
        let (finished, unfinished): (Vec<_>, Vec<_>) =
            self.plan.called(given).filter(|task| self.stays(task)).partition(|task| task.is_completed());
        let unfinished = unfinished.into_iter().map(|task| &task.id).chain(self.incoming.get(given));
        let (own, others): (Vec<_>, Vec<_>) = unfinished.partition(|id| *id == from);
        let newest = finished.into_iter().max_by_key(|task| task.position).map(|task| &task.id);
        match others[..] {
            [] => match newest.or(own.first().copied()) {
                Some(id) => Ok(id.clone()),
                None => {
                    let keyed = position_in(given).and_then(|position| self.plan.at(position));
                    let task = if keyed.is_some() { keyed } else { self.plan.by_id_prefix(path, given)? };
                    task.filter(|task| self.stays(task))
                        .map(|task| task.id.clone())
                        .ok_or_else(|| self.unknown(path, given, from))
                }
            },
            [only] => Ok(only.clone()),
            _ => Err(self.ambiguous(path, given, others)),
        }
    }

    fn stays(&self, task: &Task) -> bool {
        !self.plan.is_leaving(task)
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
        let describe = |id| self.plan.task(id).map_or("one in this call".to_owned(), |task| task.reference());
        let tasks = some_of(ids.into_iter().map(describe)).unwrap_or_default();
        PlanError::Ambiguous { path: path.to_owned(), name: name.to_owned(), tasks }
    }

    fn unknown(&self, path: &str, given: &str, from: &TaskId) -> PlanError {
        let mut incoming: Vec<_> = self.incoming.iter().collect();
        incoming.sort_unstable();
        let all = incoming
            .into_iter()
            .chain(self.plan.tasks().filter(|task| self.stays(task)).map(|task| (&task.name, &task.id)));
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
    cycle_from(plan, written, all_new).map_or(Ok(()), |cycle| Err(cycle_error(cycle.iter().map(|task| &*task.name))))
}

/// [`check_acyclic`], with a refusal that says so when the cycle runs through a parent.
pub(super) fn require_acyclic(plan: &Plan, written: &[Arc<Task>], all_new: bool) -> Result<(), Error> {
    let Some(cycle) = cycle_from(plan, written, all_new) else { return Ok(()) };
    let names = cycle.iter().map(|task| &*task.name);
    let argument = match cycle.windows(2).filter(|link| link[0].dependencies.contains(&link[1].id)).count() {
        0 => "parent",
        dependencies if dependencies + 1 < cycle.len() => "dependencies or parent",
        _ => return Err(cycle_error(names).into()),
    };
    let problem = format_args!(
        "these would form a cycle: {}. Remove one of its links. A parent waits for its subtasks, and they wait for its \
         dependencies.",
        path_of(names),
    );
    Err(Error::invalid(argument, problem))
}

/// The tasks of a cycle, with the first repeated at the end.
fn cycle_from<'a>(plan: &'a Plan, written: &'a [Arc<Task>], all_new: bool) -> Option<Vec<&'a Arc<Task>>> {
    let among: HashSet<&TaskId> = written.iter().map(|task| &task.id).collect();
    let is_new = |id: &TaskId| among.contains(id);
    // An older parent leads back to its new subtask.
    let enclosed = all_new && written.iter().filter_map(|task| plan.parent(&task.id)).all(is_new);
    let before = |(stage, id)| plan.before(stage, id).filter(|(_, id)| !enclosed || is_new(id));
    let cycle = sorted(written.iter().map(|task| (Stage::End, &task.id)), before).err()?;
    Some(cycle.into_iter().filter_map(|(_, id)| plan.task(id)).collect())
}

pub fn cycle_error<'a>(names: impl Iterator<Item = &'a str>) -> PlanError {
    PlanError::Cycle { path: path_of(names) }
}

fn path_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.map(excerpt).collect();
    if names.len() > 2 * CYCLE_ENDS + 1 {
        let middle = CYCLE_ENDS..names.len() - CYCLE_ENDS;
        names.splice(middle.clone(), [format!("({} more)", middle.len())]);
    }
    names.join(" -> ")
}

/// The first cycle that can be reached from `roots`, with its first task repeated at the end. It does not recurse.
pub fn find_cycle<'a>(
    roots: impl IntoIterator<Item = &'a TaskId>,
    dependencies: impl Fn(&TaskId) -> &'a [TaskId],
) -> Option<Vec<&'a TaskId>> {
    sorted(roots, |id| dependencies(id).iter()).err()
}

/// All that can be reached from `roots`, each after what comes `before` it, or else the first cycle.
pub fn sorted<N: Copy + Eq + Hash, I: Iterator<Item = N>>(
    roots: impl IntoIterator<Item = N>,
    before: impl Fn(N) -> I,
) -> Result<Vec<N>, Vec<N>> {
    // For each node seen, its place on the path while it is on it.
    let mut seen: HashMap<N, Option<usize>> = HashMap::new();
    let (mut path, mut order, mut roots) = (Vec::<(N, I)>::new(), Vec::new(), roots.into_iter());
    loop {
        let next = path.last_mut().map_or_else(|| roots.next(), |(_, rest)| rest.next());
        match next.map(|node| (node, seen.get(&node))) {
            Some((node, Some(Some(start)))) => {
                return Err(path[*start..].iter().map(|step| step.0).chain([node]).collect());
            }
            Some((_, Some(None))) => {}
            Some((node, None)) => {
                seen.insert(node, Some(path.len()));
                path.push((node, before(node)));
            }
            None => {
                let Some((node, _)) = path.pop() else { return Ok(order) };
                seen.insert(node, None);
                order.push(node);
            }
        }
    }
}
