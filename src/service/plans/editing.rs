//! Writing a plan: `split_tasks` and `update_task`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{TASKS_NAMED, TaskReply, list_values, merged, views};
use crate::{
    auth::{Access, Caller},
    base::{Error, Result},
    plans::{
        Detail, PlanError, TaskJson,
        split::{self, NewTask, Split, UpdateMode},
        update::{self, TaskEdit, Updated},
    },
    service::{Service, edits::Edits, operation as op},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SplitArgs {
    /// Prefer append. selective updates by name and adds the rest. overwrite archives all unfinished tasks first, and
    /// clearAllTasks all tasks.
    pub update_mode: UpdateMode,
    pub tasks: Option<Vec<NewTask>>,
    /// The same array as JSON text, in place of tasks.
    // The tool has turned it into `tasks` by the time these arguments are read.
    #[serde(rename = "tasksRaw")]
    _tasks_raw: Option<String>,
    /// Background for every task.
    #[schemars(extend("x-text" = true))]
    pub global_analysis_result: Option<String>,
    /// Also remove tasks that others hold.
    pub force: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SplitReply {
    pub tasks: Vec<TaskJson>,
    pub removal_id: Option<String>,
    pub guidance: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct UpdateReply {
    #[serde(flatten)]
    reply: TaskReply,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cleared: Vec<String>,
}

impl Service {
    pub async fn split_tasks(&self, caller: &Caller, args: SplitArgs) -> Result<SplitReply> {
        op::SPLIT_TASKS.authorize(caller)?;
        let SplitArgs { update_mode: mode, tasks, global_analysis_result: analysis, force, .. } = args;
        if mode != UpdateMode::Append && !caller.can(Access::PlansPlan) {
            return Err(PlanError::PlannersOnly { what: "Any updateMode but append" }.into());
        }
        let tasks = tasks.ok_or_else(|| Error::invalid("tasks", "give an array of tasks, or its JSON as tasksRaw."))?;
        let split = Split { mode, tasks, analysis, force: force == Some(true) };
        self.write_plan(caller, None, move |service, tx, cx| {
            let outcome = split::split(&mut tx.plans(), cx, split.clone())?;
            let plan = tx.state().plans.plan(cx.project);
            let tasks = views(plan, &outcome.written, Detail::Whole);
            let values = json!({
                "updateMode": mode,
                "created": outcome.created,
                "updated": tasks.len() - outcome.created,
                "unfinished": plan.unfinished(),
                "protected": views(plan, outcome.protected.iter().take(TASKS_NAMED), Detail::Brief),
                "removed": outcome.removed,
            });
            let guidance = service.guide("split_tasks", merged(values, list_values(&tasks)))?;
            Ok(SplitReply { tasks, removal_id: outcome.removed.map(|removed| removed.id.to_string()), guidance })
        })
        .await
    }

    pub(crate) async fn edit_plan_task(&self, caller: &Caller, args: TaskEdit) -> Result<UpdateReply> {
        op::UPDATE_TASK.authorize(caller)?;
        let planner = caller.can(Access::PlansPlan);
        self.write_plan(caller, args.released.agent.clone(), move |service, tx, cx| {
            let plan = tx.state().plans.plan(cx.project).clone();
            let old = plan.require(&args.released.task_id)?;
            let before = plan.version(&old.id);
            let edits = Edits::of(&**old, before);
            edits.require_version(tx, "ifVersion", args.added.if_version)?;
            let earlier = args
                .added
                .revert_to
                .map(|version| edits.fields_at(tx, "revertTo", version, &old.fields()))
                .transpose()?;
            let Updated { task, changes, left_out } =
                update::revise(&mut tx.plans(), cx, planner, args.clone(), earlier)?;

            let task = TaskJson::new(tx.state().plans.plan(cx.project), &task, Detail::Whole);
            let cleared: Vec<_> =
                changes.iter().filter(|(_, change)| change.clears()).map(|(name, _)| name.clone()).collect();
            let changed: Vec<_> = changes.keys().collect();
            let values =
                json!({"task": task, "changed": changed, "cleared": cleared, "before": before, "leftOut": left_out});
            Ok(UpdateReply { reply: TaskReply { guidance: service.guide("update_task", values)?, task }, cleared })
        })
        .await
    }
}
