//! Taking tasks out of a plan: `delete_task` and `clear_all_tasks`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{Code, Error, ProjectId, Result, excerpt};
use taskyard_plans::{
    Detail, Plan, TaskId, TaskView,
    context::MOST_AT_ONCE,
    key,
    project::{Archived, Cause},
    storage::{archive, archive::Removed, moving, moving::STEP},
};
use uuid::Uuid;

use super::{
    replies::{Speaks, guided},
    shelf::{Shelf, Writer},
    task_named,
};
use crate::{Service, auth::Caller, idempotency::Replayable};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct DeleteArgs {
    pub task_id: TaskId,
    /// Even if another agent holds it.
    pub force: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearArgs {
    /// Must be true.
    pub confirm: bool,
    /// Also remove tasks that others hold.
    pub force: Option<bool>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemovalReply {
    pub removal_id: Option<String>,
    pub removed: usize,
    /// The task that `delete_task` removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskView>,
    pub guidance: String,
}

impl Speaks for DeleteArgs {}
impl Speaks for ClearArgs {}

guided!(RemovalReply);

impl Service {
    pub(crate) async fn delete_plan_task(&self, caller: &Caller, args: DeleteArgs) -> Result<Replayable<RemovalReply>> {
        self.change_plan(caller, None, move |service, tx, cx| {
            let task = task_named(tx, cx.project, &args.task_id)?;
            let below = |plan: &Plan| plan.subtree(&task).iter().map(|it| it.id.clone()).collect();
            let too_large = || tx.state().plans.plan(cx.project).subtree(&task).len() > MOST_AT_ONCE;
            if !task.is_completed()
                && (too_large() || !(Writer { tx, project: cx.project }).fetch_around(below, MOST_AT_ONCE)?)
            {
                return Err(archive::too_many_to_delete());
            }
            let removed = archive::delete(&mut tx.plans(), cx, &task.id, args.force == Some(true))?;
            let entry = Writer { tx, project: cx.project }.by_id::<Archived>([&task.id])?.pop();
            service.removal_reply("delete_task", Some(removed), entry.map(|it| TaskView::archived(&it, Detail::Whole)))
        })
        .await
    }

    pub async fn clear_all_tasks(&self, caller: &Caller, args: ClearArgs) -> Result<Replayable<RemovalReply>> {
        if !args.confirm {
            return Err(Error::invalid("confirm", "nothing was cleared. Pass true to empty the plan."));
        }
        let reply = self.change_plan(caller, None, move |service, tx, cx| {
            let removed = moving::clear(&mut tx.plans(), cx, Cause::Clear, args.force == Some(true), STEP)?;
            service.removal_reply("clear_all_tasks", removed, None)
        });
        let reply = reply.await?;
        // It has been decided, so the timer finishes whatever this cannot.
        let _ = self.finish_move(caller).await;
        Ok(reply)
    }

    fn removal_reply(&self, tool: &str, removed: Option<Removed>, task: Option<TaskView>) -> Result<RemovalReply> {
        Ok(RemovalReply {
            guidance: self.guide(tool, json!({"removed": removed, "task": task}))?,
            removal_id: removed.map(|removed| removed.id.to_string()),
            removed: removed.map_or(0, |removed| removed.count),
            task,
        })
    }
}

/// The key of the removal that a `removalId` names.
pub(super) fn removal_key(project: &ProjectId, id: &str) -> Result<String> {
    Uuid::try_parse(id).map(|id| key(project, id)).map_err(|_| no_removal(id))
}

pub(super) fn no_removal(id: &str) -> Error {
    let advice = "Its tasks may be back already. query_task finds archived tasks.";
    Error::new(Code::NotFound, format_args!("the archive has no removal {}. {advice}", excerpt(id))).about("removalId")
}
