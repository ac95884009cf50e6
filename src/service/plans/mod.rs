//! The use cases of plans.

mod archive;
mod editing;
mod executing;
mod guidance;
mod history;
mod overview;
mod reading;
mod shrimp;
mod shrimp_prompts;
mod thinking;

use std::{path::Path, sync::Arc, time::Duration};

pub use archive::{ClearArgs, DeleteArgs, RemovalReply, RestoreArgs};
pub use editing::{SplitArgs, SplitReply};
pub(super) use executing::TIMER;
pub use executing::{ExecuteArgs, NextReply, NextTask, VerifyArgs};
pub(super) use guidance::Guidance;
pub use overview::{PlanOverview, ProjectSummary, RemovalSummary, Role};
pub use reading::{DetailArgs, ListArgs, PageReply, QueryArgs, StatusFilter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use thinking::{
    AnalyzeArgs, GuidanceReply, PlanArgs, PlanReply, ReflectArgs, ResearchArgs, RulesArgs, RulesReply, ThoughtArgs,
};

use super::{Service, Tx, idempotency::Reply};
use crate::{
    auth::Caller,
    base::Result,
    plans::{AgentName, Detail, Holder, Plan, Task, TaskJson, archive::Context, execution},
};

/// Tasks that a guidance text names one by one.
const TASKS_NAMED: usize = 50;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskReply {
    pub task: TaskJson,
    pub guidance: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TasksReply {
    pub tasks: Vec<TaskJson>,
    pub guidance: String,
}

/// Who a call comes from, as a task's holder.
pub fn holder(caller: &Caller, agent: Option<AgentName>) -> Holder {
    Holder::new(caller.subject().clone(), agent, caller.session.clone())
}

impl Service {
    /// Makes guidance obey Shrimp's `TEMPLATES_USE`, `MCP_PROMPT_*` and `ENABLE_THOUGHT_CHAIN` among `variables`.
    /// `data_dir` is Shrimp's `DATA_DIR`, where a template set of the user's own lies. It may be called again.
    pub fn use_shrimp_variables(
        &self,
        variables: impl IntoIterator<Item = (String, String)>,
        data_dir: Option<&Path>,
    ) -> anyhow::Result<()> {
        self.0.guidance.store(Arc::new(self.0.guidance.load().with_shrimp_variables(variables, data_dir)?));
        Ok(())
    }

    pub(super) fn guide(&self, template: &str, values: Value) -> Result<String> {
        self.0.guidance.load().render(template, &values)
    }

    /// What a rule needs to know of a call.
    pub fn plan_context<'a>(&'a self, caller: &'a Caller, by: &'a Holder) -> Context<'a> {
        let retention = self.settings().retention_days.map(|days| Duration::from_secs(u64::from(days) * 86_400));
        Context { project: &caller.project, by, limits: self.limits(), retention }
    }

    /// The caller's plan, for a tool that only reads. The call still renews the caller's leases.
    async fn read_plan(&self, caller: &Caller) -> Result<Arc<Plan>> {
        let plan = self.read(caller).await?.plans.plan(&caller.project).clone();
        if execution::renewable(&plan, &holder(caller, None), self.now()).next().is_none() {
            return Ok(plan);
        }
        let mut renewing = caller.clone();
        renewing.once = None;
        if self.write_plan(&renewing, None, |_, _, _| Ok(())).await.is_err() {
            // A full disk or queue is no reason to refuse a read.
            return Ok(plan);
        }
        Ok(self.read(caller).await?.plans.plan(&caller.project).clone())
    }

    /// Changes the caller's plan in one transaction, which also renews the caller's leases.
    async fn write_plan<T: Reply>(
        &self,
        caller: &Caller,
        agent: Option<AgentName>,
        decide: impl Fn(&Service, &mut Tx, &Context<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (service, who, by) = (self.clone(), caller.clone(), holder(caller, agent));
        self.write(caller, move |tx| {
            tx.act_as((&by).into());
            execution::keep_alive(&mut tx.plans(), &who.project, &by);
            decide(&service, tx, &service.plan_context(&who, &by))
        })
        .await
    }
}

fn views<'a>(plan: &Plan, tasks: impl IntoIterator<Item = &'a Arc<Task>>, detail: Detail) -> Vec<TaskJson> {
    tasks.into_iter().map(|task| TaskJson::new(plan, task, detail)).collect()
}

/// The values of a template that shows a task in full.
fn task_values(plan: &Plan, task: &Task, view: &TaskJson) -> Value {
    let named = task.dependencies.iter().take(TASKS_NAMED).map(|id| match plan.task(id) {
        Some(other) => json!({"id": id, "name": other.name, "status": other.status, "summary": other.summary}),
        None => json!({"id": id, "name": "", "status": "archived"}),
    });
    let more = task.dependencies.len().saturating_sub(TASKS_NAMED);
    json!({"task": view, "dependencies": named.collect::<Vec<_>>(), "more": more, "rules": plan.rules()})
}

/// The values of both objects.
fn merged(mut values: Value, more: Value) -> Value {
    if let (Value::Object(values), Value::Object(more)) = (&mut values, more) {
        values.extend(more);
    }
    values
}

/// The values of a template that lists the first of some tasks.
fn list_values(tasks: &[TaskJson]) -> Value {
    let named = &tasks[..tasks.len().min(TASKS_NAMED)];
    json!({"tasks": named, "count": tasks.len(), "more": tasks.len() - named.len()})
}
