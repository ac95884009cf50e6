//! The ways to name a task: its id, its key, its name, its id in another tracker, or the start of its id.

use std::sync::Arc;

use taskyard_core::Result;

use super::Plan;
use crate::{
    error::{PlanError, some_of},
    task::{Task, TaskId, position_in},
};

/// The shortest start of an id that names a task.
const PREFIX_CHARS: usize = 8;

/// The starts of ids that a text may be: itself, and a UUID's in lower case.
pub fn id_prefixes(given: &str) -> Vec<TaskId> {
    let is_hex = given.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let lower = Some(given.to_ascii_lowercase()).filter(|lower| is_hex && lower != given);
    let forms = [given].into_iter().chain(lower.as_deref()).filter(|form| form.chars().count() >= PREFIX_CHARS);
    forms.filter_map(|form| form.parse().ok()).collect()
}

pub fn ambiguous<'a>(path: &str, given: &str, tasks: impl IntoIterator<Item = &'a Arc<Task>>) -> PlanError {
    let tasks = some_of(tasks.into_iter(), |task| task.reference()).unwrap_or_default();
    PlanError::Ambiguous { path: path.to_owned(), name: given.to_owned(), tasks }
}

impl Plan {
    /// The task that a `taskId` argument names.
    pub fn require(&self, id: &TaskId) -> Result<&Arc<Task>, PlanError> {
        self.find("taskId", id)?.ok_or_else(|| PlanError::NoSuchTask { id: id.clone() })
    }

    /// The task with this id, key, name or old id, or start of an id, in that order. Of namesakes, an unfinished one
    /// wins.
    pub fn find(&self, path: &str, given: &TaskId) -> Result<Option<&Arc<Task>>, PlanError> {
        if let Some(task) = self.task_with_id_or_key(given.as_str()) {
            return Ok(Some(task));
        }
        let (finished, unfinished): (Vec<_>, Vec<_>) =
            self.called(given.as_str()).partition(|task| task.is_completed());
        match &[unfinished, finished].into_iter().find(|tasks| !tasks.is_empty()).unwrap_or_default()[..] {
            [] => self.by_id_prefix(path, given.as_str()),
            [only] => Ok(Some(only)),
            several => Err(ambiguous(path, given.as_str(), several.iter().copied())),
        }
    }

    pub fn task_with_id_or_key(&self, given: &str) -> Option<&Arc<Task>> {
        given.parse().ok().and_then(|id| self.task(&id)).or_else(|| self.at(position_in(given)?))
    }

    pub(crate) fn by_id_prefix(&self, path: &str, given: &str) -> Result<Option<&Arc<Task>>, PlanError> {
        let found: Vec<_> = id_prefixes(given).iter().flat_map(|prefix| self.with_id_prefix(prefix).take(5)).collect();
        match found[..] {
            [] | [_] => Ok(found.first().copied()),
            _ => Err(ambiguous(path, given, found)),
        }
    }
}
