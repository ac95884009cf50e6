//! One task with all of its past.

use std::sync::Arc;

use taskyard_core::Result;
use taskyard_plans::{Detail, Plan, PlanError, Task, TaskId, TaskView, storage::shelf::CardList};

use super::{Reader, Shelf};
use crate::{Service, auth::Caller, edits::Edits};

/// Of a task's dependencies, and of the tasks behind it, so many are read from the shelf.
const NEIGHBOURS: usize = 200;

impl Reader {
    /// The task and its view. The plan then has its neighbours.
    fn detail(&mut self, given: &TaskId) -> Result<(Arc<Task>, TaskView)> {
        self.fetch_meant([given.as_str()])?;
        let Some(task) = self.plan().find("taskId", given)?.cloned() else {
            let entry = self.find_archived("taskId", given)?.ok_or(PlanError::NoSuchTask { id: given.clone() })?;
            self.fetch(entry.task.dependencies.iter().take(NEIGHBOURS))?;
            return Ok((entry.task.clone(), TaskView::archived(&entry, Detail::WithHistory)));
        };
        let behind =
            if task.is_completed() { self.ids_in(CardList::Behind(&task.id), NEIGHBOURS)? } else { Vec::new() };
        let parent = self.plan().parent(&task.id).cloned();
        self.fetch(
            task.dependencies.iter().take(NEIGHBOURS).chain(&task.discovered_from).chain(&parent).chain(&behind),
        )?;
        Ok((task.clone(), TaskView::new(self.plan(), &task, Detail::WithHistory)))
    }
}

impl Service {
    /// A task of the plan or its archive, whose history says what each of the latest edits changed, and the plan with
    /// its neighbours.
    pub(crate) async fn with_history(
        &self,
        caller: &Caller,
        plan: Arc<Plan>,
        given: TaskId,
    ) -> Result<(Arc<Plan>, Arc<Task>, TaskView)> {
        let detail = move |reader: &mut Reader| Ok((reader.detail(&given)?, reader.plan().clone()));
        let ((task, mut view), plan) = self.look(caller, plan, detail).await?;
        view.add_changes(self.latest_edits(caller, Edits::of(&*task, task.version)).await?);
        Ok((plan, task, view))
    }
}
