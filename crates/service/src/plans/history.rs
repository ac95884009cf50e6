//! One task with all of its past.

use std::sync::Arc;

use serde_json::{Value, json};
use taskyard_core::Result;
use taskyard_plans::{Detail, Plan, PlanError, Task, TaskId, TaskJson, shelf::Drawer};

use super::{Reader, Shelf};
use crate::{Service, auth::Caller, edits::Edits};

/// Of a task's dependencies, and of the tasks behind it, so many are read from the shelf.
const NEIGHBOURS: usize = 200;

impl Reader {
    /// The task, its view and its version. The plan then has its neighbours.
    fn detail(&mut self, given: &TaskId) -> Result<(Arc<Task>, TaskJson, u32)> {
        self.fetch_meant([given.as_str()])?;
        let Some(task) = self.plan().find("taskId", given)?.cloned() else {
            let entry = self.find_archived("taskId", given)?.ok_or(PlanError::NoSuchTask { id: given.clone() })?;
            self.fetch(entry.task.dependencies.iter().take(NEIGHBOURS))?;
            let filed = self.with_records(vec![entry.task.clone()])?.remove(0);
            return Ok((
                filed.task,
                TaskJson::archived_with(&entry, &filed.teamwork, Detail::WithHistory),
                filed.version,
            ));
        };
        let behind = if task.is_completed() { self.ids_in(Drawer::Behind(&task.id), NEIGHBOURS)? } else { Vec::new() };
        let parent = self.plan().parent(&task.id).cloned();
        self.fetch(
            task.dependencies.iter().take(NEIGHBOURS).chain(&task.discovered_from).chain(&parent).chain(&behind),
        )?;
        Ok((task.clone(), TaskJson::new(self.plan(), &task, Detail::WithHistory), self.plan().version(&task.id)))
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
    ) -> Result<(Arc<Plan>, Arc<Task>, TaskJson)> {
        let detail = move |reader: &mut Reader| Ok((reader.detail(&given)?, reader.plan().clone()));
        let ((task, mut view, version), plan) = self.look(caller, plan, detail).await?;
        let edits = self.latest_edits(caller, Edits::of(&*task, version)).await?;
        let lines = view.0.get_mut("history").and_then(Value::as_array_mut).into_iter().flatten();
        // Each version has one line, and the history and the edits both lose their oldest first.
        for (line, edit) in lines.rev().filter(|line| line["event"] == "edited").zip(edits) {
            (line["version"], line["changes"]) = (edit.version.into(), json!(edit.changes));
        }
        Ok((plan, task, view))
    }
}
