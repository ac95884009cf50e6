//! Writing a plan: `split_tasks`, `update_task` and `configure_project`.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{Error, Result};
use taskyard_plans::{
    Detail, PlanError, Project, TaskJson, With,
    moving::STEP,
    review, split,
    split::{NewTask, Placing, Split, UpdateMode},
    update,
    update::{TaskEdit, Updated},
};

use super::{
    TASKS_NAMED, TaskReply, list_values, merged,
    shelf::{Shelf, Writer},
    task_named, views,
};
use crate::{
    Service,
    auth::{Access, Caller},
    edits::Edits,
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

/// [`SplitArgs`], whose tasks may have a place in the team.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SplitCall {
    /// Prefer append. selective updates by name and adds the rest. overwrite archives all unfinished tasks first, and
    /// clearAllTasks all tasks.
    pub update_mode: UpdateMode,
    pub tasks: Option<Vec<With<NewTask, Placing>>>,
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

impl From<SplitArgs> for SplitCall {
    fn from(SplitArgs { update_mode, tasks, _tasks_raw, global_analysis_result, force }: SplitArgs) -> Self {
        let tasks = tasks.map(|tasks| tasks.into_iter().map(With::from).collect());
        Self { update_mode, tasks, _tasks_raw, global_analysis_result, force }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SplitReply {
    pub tasks: Vec<TaskJson>,
    pub removal_id: Option<String>,
    pub guidance: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UpdateReply {
    #[serde(flatten)]
    pub reply: TaskReply,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cleared: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlannedReply {
    #[serde(flatten)]
    pub reply: SplitReply,
    /// The keys of older unfinished tasks that have the name of a new one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    namesakes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigureArgs {
    review: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConfigureReply {
    review: bool,
    pub guidance: String,
}

impl Service {
    pub async fn split_tasks(&self, caller: &Caller, args: SplitArgs) -> Result<SplitReply> {
        Ok(self.plan_tasks(caller, args.into()).await?.reply)
    }

    pub async fn plan_tasks(&self, caller: &Caller, args: SplitCall) -> Result<PlannedReply> {
        let SplitCall { update_mode: mode, tasks, global_analysis_result: analysis, force, .. } = args;
        if mode != UpdateMode::Append && !caller.can(Access::PlansPlan) {
            return Err(PlanError::PlannersOnly { what: "Any updateMode but append" }.into());
        }
        let tasks = tasks.ok_or_else(|| Error::invalid("tasks", "give an array of tasks, or its JSON as tasksRaw."))?;
        let (tasks, places): (_, Vec<_>) = tasks.into_iter().map(|task| (task.released, task.added)).unzip();
        let split = Split { mode, tasks, analysis, force: force == Some(true) };
        let reply = self.write_plan(caller, None, move |service, tx, cx| {
            Writer { tx, project: cx.project }.fetch_for_split(&split, &places)?;
            let outcome = split::split_placed(&mut tx.plans(), cx, split.clone(), &places, STEP)?;
            let plan = tx.state().plans.plan(cx.project);
            let tasks = views(plan, &outcome.written, Detail::Whole);
            let namesakes = outcome.written.iter().flat_map(|task| {
                plan.named(&task.name)
                    .filter(|other| other.id != task.id && !other.is_completed() && !plan.is_leaving(other))
            });
            let mut namesakes: Vec<_> = namesakes.take(TASKS_NAMED).collect();
            namesakes.sort_by_key(|task| task.position);
            let values = json!({
                "updateMode": mode,
                "created": outcome.created,
                "updated": tasks.len() - outcome.created,
                "unfinished": plan.staying().1,
                "protected": views(plan, outcome.protected.iter().take(TASKS_NAMED), Detail::Brief),
                "namesakes": views(plan, namesakes.iter().copied(), Detail::Brief),
                "removed": outcome.removed,
            });
            let guidance = service.guide("split_tasks", merged(values, list_values(&tasks)))?;
            let reply =
                SplitReply { tasks, removal_id: outcome.removed.map(|removed| removed.id.to_string()), guidance };
            Ok(PlannedReply { reply, namesakes: namesakes.iter().map(|task| task.short_key()).collect() })
        });
        let reply = reply.await?;
        if reply.reply.removal_id.is_some() {
            // It has been decided, so the timer finishes whatever this cannot.
            let _ = self.finish_move(caller).await;
        }
        Ok(reply)
    }

    pub async fn edit_plan_task(&self, caller: &Caller, args: TaskEdit) -> Result<UpdateReply> {
        let planner = caller.can(Access::PlansPlan);
        self.write_plan(caller, args.released.agent.clone(), move |service, tx, cx| {
            let old = task_named(tx, cx.project, &args.released.task_id)?;
            let plan = tx.state().plans.plan(cx.project).clone();
            let (before, revising) = (plan.version(&old.id), &args.added.released);
            let edits = Edits::of(&*old, before);
            edits.require_version(tx, "ifVersion", revising.if_version)?;
            let fields_at = |version| edits.fields_at(tx, "revertTo", version, &old.fields(plan.teamwork(&old.id)));
            let earlier = revising.revert_to.map(fields_at).transpose()?;

            let mut writer = Writer { tx, project: cx.project };
            let reopens = planner && args.released.reopen == Some(true);
            if reopens {
                writer.fetch_around(|plan| plan.reopening(&old.id, true))?;
            }
            writer.fetch(earlier.iter().flat_map(|fields| fields.linked()))?;
            writer.fetch_references(args.references().collect(), reopens)?;
            let mut edit = args.clone();
            edit.released.task_id = old.id.clone();
            let Updated { task, changes, left_out, others } =
                update::revise(&mut tx.plans(), cx, planner, edit, earlier)?;

            let plan = tx.state().plans.plan(cx.project);
            let task = TaskJson::new(plan, &task, Detail::Whole);
            let cleared: Vec<_> =
                changes.iter().filter(|(_, change)| change.clears()).map(|(name, _)| name.clone()).collect();
            let values = json!({
                "task": task,
                "changed": changes.keys().collect::<Vec<_>>(),
                "cleared": cleared,
                "before": before,
                "leftOut": left_out,
                "others": views(plan, others.iter().take(TASKS_NAMED).filter_map(|id| plan.task(id)), Detail::Brief),
            });
            Ok(UpdateReply { reply: TaskReply { guidance: service.guide("update_task", values)?, task }, cleared })
        })
        .await
    }

    pub async fn configure_project(&self, caller: &Caller, args: ConfigureArgs) -> Result<ConfigureReply> {
        self.write_plan(caller, None, move |service, tx, cx| {
            if let Some(review) = args.review {
                let project = Project::open(&tx.plans(), cx.project, cx.limits)?;
                review::configure(&mut tx.plans(), project, review);
            }
            let plan = tx.state().plans.plan(cx.project);
            let values = json!({"review": plan.reviews_work(), "inReview": plan.tally().in_review});
            Ok(ConfigureReply { review: plan.reviews_work(), guidance: service.guide("configure_project", values)? })
        })
        .await
    }
}

impl Writer<'_, '_> {
    /// Fetches from the shelf what a call's tasks refer to, or would replace.
    fn fetch_for_split(&mut self, split: &Split, places: &[Placing]) -> Result<()> {
        if split.mode == UpdateMode::ClearAllTasks || self.plan().shelved() == 0 {
            return Ok(());
        }
        let names: HashSet<_> = split.tasks.iter().map(|task| task.name.trim()).collect();
        if split.mode == UpdateMode::Selective {
            self.fetch_named(names.iter().copied())?;
        }
        let mut references = Vec::new();
        for (task, place) in split.tasks.iter().zip(places) {
            let given = task.dependencies.iter().flatten().chain(&task.discovered_from).chain(&place.parent);
            // A task's own name means an older namesake.
            references
                .extend(given.map(|it| &*it.0).filter(|given| *given == task.name.trim() || !names.contains(given)));
        }
        self.fetch_references(references, false)
    }

    /// Fetches what the references mean, and what it takes to refuse them well.
    fn fetch_references(&mut self, given: Vec<&str>, reopens: bool) -> Result<()> {
        self.fetch_meant(given.iter().copied())?;
        self.fetch_hints(given.iter().copied())?;
        let plan = self.plan().clone();
        if reopens || plan.has_early_finishers() {
            self.fetch_ancestry(
                given.iter().filter_map(|given| Some(plan.require(&given.parse().ok()?).ok()?.id.clone())).collect(),
            )?;
        }
        Ok(())
    }
}
