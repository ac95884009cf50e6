//! Carrying a plan out: `execute_task`, `next_task`, `verify_task`, and the timer that ends leases.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{TaskReply, holder, merged, task_values, views};
use crate::{
    auth::Caller,
    base::{Error, Result, Timestamp},
    jobs::Topic,
    plans::{
        AgentName, Detail, TaskId, TaskJson,
        archive::Context,
        at_least,
        execution::{self, Idle, MAX_FAILURES},
    },
    service::{Attempt, Outlook, Service, State, Tx, Wait, operation as op, timer::Timer},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExecuteArgs {
    pub task_id: TaskId,
    /// Your name, if several agents share this token.
    pub agent: Option<AgentName>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NextTask {
    /// Your name, if several agents share this token.
    pub agent: Option<AgentName>,
    /// Only a task with one of these.
    pub tags: Option<Vec<String>>,
    /// The task is given back after this long without a call. Default 7200.
    #[schemars(range(min = 1, max = 2_592_000))]
    pub lease_seconds: Option<u32>,
    /// How long to wait for one. Default 0.
    pub wait_seconds: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NextReply {
    pub task: Option<TaskJson>,
    pub reason: Option<Idle>,
    pub guidance: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct VerifyArgs {
    pub task_id: TaskId,
    /// What was done and decided; below 80, what is wrong and how to mend it.
    #[schemars(length(min = 30), extend("x-text" = true))]
    pub summary: String,
    #[schemars(range(min = 0, max = 100))]
    pub score: f64,
    /// The name you started the task under.
    pub agent: Option<AgentName>,
}

impl Service {
    pub async fn execute_task(&self, caller: &Caller, args: ExecuteArgs) -> Result<TaskReply> {
        op::EXECUTE_TASK.authorize(caller)?;
        self.write_plan(caller, args.agent, move |service, tx, cx| service.start_plan_task(tx, cx, &args.task_id, None))
            .await
    }

    fn start_plan_task(&self, tx: &mut Tx, cx: &Context<'_>, id: &TaskId, seconds: Option<u32>) -> Result<TaskReply> {
        let (task, how) = execution::start(&mut tx.plans(), cx.project, id, cx.by, seconds)?;
        let plan = tx.state().plans.plan(cx.project);
        let view = TaskJson::new(plan, &task, Detail::Whole);
        let guidance = self.guide("execute_task", merged(task_values(plan, &task, &view), json!({"how": how})))?;
        Ok(TaskReply { task: view, guidance })
    }

    pub async fn verify_task(&self, caller: &Caller, args: VerifyArgs) -> Result<TaskReply> {
        op::VERIFY_TASK.authorize(caller)?;
        let VerifyArgs { task_id, summary, score, agent } = args;
        at_least("summary", &summary, 30)?;
        if !(0.0..=100.0).contains(&score) {
            return Err(Error::invalid("score", "use a number from 0 to 100."));
        }
        self.write_plan(caller, agent, move |service, tx, cx| {
            let task = execution::verify(&mut tx.plans(), cx.project, &task_id, cx.by, score, summary.clone())?;
            let plan = tx.state().plans.plan(cx.project);
            let view = TaskJson::new(plan, &task, Detail::Whole);
            let values = json!({
                "task": view,
                "passed": task.is_completed(),
                "score": score.to_string(),
                "summary": summary,
                "attemptsLeft": MAX_FAILURES.saturating_sub(task.failures_in_a_row),
                "unfinished": plan.unfinished(),
            });
            Ok(TaskReply { guidance: service.guide("verify_task", values)?, task: view })
        })
        .await
    }
}

impl NextTask {
    fn tags(&self) -> &[String] {
        self.tags.as_deref().unwrap_or_default()
    }
}

impl Wait for NextTask {
    const NAME: &'static str = op::NEXT_TASK.name;

    type Reply = NextReply;

    async fn prepare(mut self, _: &Service, caller: &Caller) -> Result<Self> {
        op::NEXT_TASK.authorize(caller)?;
        self.tags = self.tags.map(|tags| crate::plans::checked_tags("tags", tags)).transpose()?;
        Ok(self)
    }

    fn patience(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.wait_seconds.unwrap_or(0).into()))
    }

    fn outlook(&self, caller: &Caller, state: &State, _: Timestamp) -> Outlook {
        let plan = state.plans.plan(&caller.project);
        match execution::next(plan, &holder(caller, self.agent.clone()), self.tags()) {
            Some(_) => Outlook::Ready,
            None => Outlook::Waiting { until: None, message: "Waiting for a task to be ready.".into(), progress: None },
        }
    }

    fn topics(&self, caller: &Caller) -> Vec<Topic> {
        vec![Topic::Plan(caller.project.clone())]
    }

    fn line(&self) -> Option<String> {
        Some(json!(self.tags()).to_string())
    }

    fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<NextReply>> {
        let by = holder(caller, self.agent.clone());
        execution::keep_alive(&mut tx.plans(), &caller.project, &by);
        match execution::next(tx.state().plans.plan(&caller.project), &by, self.tags()).cloned() {
            Some(next) => {
                let cx = service.plan_context(caller, &by);
                let started = service.start_plan_task(tx, &cx, &next.id, self.lease_seconds)?;
                Ok(Attempt::Done(NextReply { task: Some(started.task), reason: None, guidance: started.guidance }))
            }
            None => {
                let plan = tx.state().plans.plan(&caller.project);
                let reason = execution::idle(plan, self.tags());
                let yours = views(plan, plan.within_reach_of(&by).take(3), Detail::Brief);
                let values = json!({"reason": reason, "tags": self.tags(), "yours": yours});
                let guidance = service.guide("next_task", values)?;
                Ok(Attempt::NotYet(NextReply { task: None, reason: Some(reason), guidance }))
            }
        }
    }
}

pub(in crate::service) const TIMER: Timer = Timer {
    resume: |tx, outage| {
        execution::resume(&mut tx.plans(), outage);
        Ok(())
    },
    tick: |_, tx| {
        execution::lapse(&mut tx.plans());
        Ok(())
    },
    next_due: |_, state, _| state.plans.next_due(),
};
