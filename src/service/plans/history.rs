//! One task with all of its past.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    auth::Caller,
    base::{FIRST_VERSION, Record, Result},
    plans::{Detail, Plan, Task, TaskId, TaskJson, Version},
    service::{Service, edits::Edits},
};

impl Service {
    /// A task of the plan or its archive, whose history says what each of the latest edits changed.
    pub(in crate::service) async fn with_history(
        &self,
        caller: &Caller,
        plan: &Plan,
        id: &TaskId,
    ) -> Result<(Arc<Task>, TaskJson)> {
        let (task, mut view, version) = match plan.require(id) {
            Ok(task) => (task.clone(), TaskJson::new(plan, task, Detail::WithHistory), plan.version(id)),
            Err(missing) => {
                let entry = self.archived(caller, id).await?.ok_or(missing)?;
                let version =
                    self.stored::<Version>(caller, entry.key()).await?.map_or(FIRST_VERSION, |kept| kept.number);
                (entry.task.clone(), TaskJson::archived(&entry, Detail::WithHistory), version)
            }
        };
        let edits = self.latest_edits(caller, Edits::of(&*task, version)).await?;
        let lines = view.0.get_mut("history").and_then(Value::as_array_mut).into_iter().flatten();
        // Each version has one line, and the history and the edits both lose their oldest first.
        for (line, edit) in lines.rev().filter(|line| line["event"] == "edited").zip(edits) {
            (line["version"], line["changes"]) = (edit.version.into(), json!(edit.changes));
        }
        Ok((task, view))
    }
}
