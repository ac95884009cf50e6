//! What a dependency or a parent refers to.

use std::collections::{HashMap, HashSet};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use taskyard_core::{Result, excerpt, nearest};

use super::Plan;
use crate::{
    error::{PlanError, some_of},
    task::{Task, TaskId, position_in},
};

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
pub(crate) struct Resolver<'a> {
    pub plan: &'a Plan,
    pub incoming: HashMap<String, TaskId>,
}

impl Resolver<'_> {
    /// An unfinished task wins over a finished namesake, and the newest finished one over older ones. A task is the
    /// last candidate for its own name. A key, or the start of an id, counts only where no task has it as a name.
    pub(crate) fn resolve(&self, path: &str, Reference(given): &Reference, from: &TaskId) -> Result<TaskId, PlanError> {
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

    pub(crate) fn dependencies(
        &self,
        path: &str,
        given: &[Reference],
        from: &TaskId,
    ) -> Result<Vec<TaskId>, PlanError> {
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

    pub(crate) fn ambiguous(&self, path: &str, name: &str, ids: Vec<&TaskId>) -> PlanError {
        let describe = |id| self.plan.task(id).map_or("one in this call".to_owned(), |task| task.reference());
        let tasks = some_of(ids.into_iter(), describe).unwrap_or_default();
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
