//! Renewing a lease without rewriting the task with its notes and history.

use std::sync::Arc;

use taskyard_core::{Draft, Indexes, Record};

use crate::{
    ids::TaskId,
    records::{Renewal, Task},
    state::State,
};

impl Indexes<Renewal> for State {
    fn insert(&mut self, renewal: Arc<Renewal>) {
        self.renewals.insert(renewal.task_id, *renewal);
        if let Some(task) = self.task(renewal.task_id).cloned() {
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
        let is_same_write = self.task(row.task_id).is_some_and(|held| held.status == row.status);
        is_same_write.then(|| self.renewed(&row)).flatten().unwrap_or(row)
    }
}

/// Stores a held task of which only the lease, the progress and `updated_at` have changed.
pub(super) fn renew(draft: &mut Draft<State>, task: Task) -> Arc<Task> {
    let (task_id, completion_rate) = (task.task_id, task.run.as_ref().and_then(|run| run.completion_rate));
    draft.put(Renewal { task_id, lease: task.lease(), completion_rate, updated_at: task.updated_at });
    Arc::new(task)
}
