//! What a heartbeat changes, stored apart so that it does not rewrite the task with its notes and history.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Indexes, Lease, Record, Timestamp};

use crate::{State, Task, TaskId};

/// It is newer than its task's record, whose next write takes it in and deletes it. Memory holds the two as one.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Renewal {
    task_id: TaskId,
    lease: Option<Lease>,
    completion_rate: Option<f64>,
    updated_at: Timestamp,
}

impl Record for Renewal {
    const KIND: &'static str = "fleet_renewal";

    fn key(&self) -> String {
        self.task_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Renewal> for State {
    fn insert(&mut self, renewal: Arc<Renewal>) {
        self.renewals.insert(renewal.task_id, *renewal);
        if let Some(task) = self.packed_task(renewal.task_id).cloned() {
            Indexes::<Task>::insert(self, task);
        }
    }

    fn remove(&mut self, key: &str) {
        if let Ok(id) = key.parse::<TaskId>() {
            self.renewals.remove(&id);
        }
    }
}

impl State {
    /// A task as it stands, given its record, if that has been renewed since it was written.
    pub(crate) fn renewed(&self, stored: &Task) -> Option<Task> {
        let run = stored.run.as_deref().filter(|_| stored.is_live())?;
        let Renewal { lease, completion_rate, updated_at, .. } = *self.renewals.get(&stored.task_id)?;
        let is_news = (lease, completion_rate, updated_at) != (run.lease, run.completion_rate, stored.updated_at);
        is_news.then(|| {
            let mut task = Task { updated_at, ..stored.clone() };
            task.run.iter_mut().for_each(|run| (run.lease, run.completion_rate) = (lease, completion_rate));
            task
        })
    }

    /// The same for a row that was read after this snapshot, and so may be the later of the two.
    pub fn up_to_date(&self, row: Task) -> Task {
        let is_same_write = self.packed_task(row.task_id).is_some_and(|held| held.status == row.status);
        is_same_write.then(|| self.renewed(&row)).flatten().unwrap_or(row)
    }
}

/// Stores a held task of which only the lease, the progress and `updated_at` have changed.
pub(super) fn renew(draft: &mut Draft<State>, task: Task) -> Arc<Task> {
    let (task_id, completion_rate) = (task.task_id, task.run.as_ref().and_then(|run| run.completion_rate));
    draft.put(Renewal { task_id, lease: task.lease(), completion_rate, updated_at: task.updated_at });
    Arc::new(task)
}

/// Deletes the renewal of a task that is about to be written.
pub(crate) fn supersede(draft: &mut Draft<State>, key: &str) {
    if !draft.renewals.is_empty() && key.parse::<TaskId>().is_ok_and(|id| draft.renewals.contains_key(&id)) {
        draft.delete::<Renewal>(key.to_owned());
    }
}
