//! `next_task`: the best work or review for a caller, or why there is none.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{Code, Error, ProjectId, Result, Timestamp, excerpt};
use taskyard_plans as plans;
use taskyard_plans::{
    AgentName, Detail, Filter, Holder, Plan, TaskId, TaskJson, checked_tags, execution, execution::Idle, news, review,
};
use taskyard_runtime::jobs::Topic;

use super::{Reader, Told, holder, shelf::Shelf, views, with::With};
use crate::{
    Attempt, Outlook, Service, State, Tx, Wait,
    auth::{Caller, Profile},
};

/// How many projects, tags or held tasks a reply looks at to name some.
const LISTED: usize = 20;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Role {
    Executor,
    Reviewer,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Choosing {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// Only within this task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent: Option<TaskId>,
    /// What of the caller a job would otherwise forget. No argument sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    origin: Option<(Option<Arc<str>>, Profile)>,
}

/// What `next_task` takes.
pub type Claim = With<NextTask, Choosing>;

impl Claim {
    fn filter(&self) -> Filter<'_> {
        Filter { tags: self.released.tags.as_deref().unwrap_or_default(), parent: self.added.parent.as_ref() }
    }

    fn holder(&self, caller: &Caller) -> Holder {
        let mut caller = caller.clone();
        caller.seat = caller.seat.or_else(|| self.added.origin.clone()?.0);
        holder(&caller, self.released.agent.clone())
    }

    fn pick(&self, plan: &Plan, by: &Holder) -> Option<TaskId> {
        let pick = if self.added.role == Some(Role::Reviewer) { review::next } else { execution::next_among };
        plan.moving().is_none().then(|| pick(plan, by, self.filter()))?.map(|task| task.id.clone())
    }

    fn nothing(&self, service: &Service, plans: &plans::State, project: &ProjectId, by: &Holder) -> Result<NextReply> {
        let (plan, filter) = (plans.plan(project), self.filter());
        let in_use = plans.plans().filter(|(_, plan)| !plan.is_empty()).map(|(id, _)| id);
        let reason = if plan.moving().is_some() { Idle::Waiting } else { execution::idle_among(plan, filter) };
        let tally = plan.tally();
        let values = json!({
            "reason": reason,
            "project": project,
            "empty": plan.is_empty(),
            "projects": in_use.take(if plan.is_empty() { LISTED } else { 0 }).collect::<Vec<_>>(),
            "openTags": plan.open_tags().take(LISTED).collect::<Vec<_>>(),
            "tags": filter.tags,
            "parent": filter.parent,
            "reviewer": self.added.role == Some(Role::Reviewer),
            "reviewed": plan.reviews_work(),
            "yours": views(plan, plan.within_reach_of(by).take(3), Detail::Brief),
            "counts": tally,
            "reviews": plan.awaiting_review().next().is_some(),
            "reviewable": review::next(plan, by, filter).is_some(),
            "deferredUntil": plan.deferred().next().map(|(until, _)| until),
        });
        Ok(NextReply { task: None, reason: Some(reason), guidance: service.guide("next_task", values)? })
    }
}

/// Waits give no line, since assignees, authors and held tasks make each caller's chances its own.
impl Wait for Claim {
    const NAME: &'static str = "next_task";

    type Reply = Told<NextReply>;

    async fn prepare(mut self, service: &Service, caller: &Caller) -> Result<Self> {
        self.added.origin = Some((caller.seat.clone(), caller.profile));
        self.released.tags = self.released.tags.map(|tags| checked_tags("tags", tags)).transpose()?;
        // The attempt catches up by itself, so the usual call needs no look at the database here.
        let known = service.watch(caller).state().map(|state| state.plans.plan(&caller.project).clone());
        if self.added.parent.is_some() || known.is_none_or(|plan| plan.moving().is_some() || plan.is_slow_to_rank()) {
            let given = self.added.parent.take();
            let prepare = move |reader: &mut Reader| {
                reader.plan().rank();
                given.as_ref().map(|given| parent_named(reader, given)).transpose()
            };
            self.added.parent = service.look(caller, service.live_plan(caller).await?, prepare).await?;
        }
        Ok(self)
    }

    fn patience(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.released.wait_seconds.unwrap_or(0).into()))
    }

    fn outlook(&self, caller: &Caller, state: &State, now: Timestamp) -> Outlook {
        let (plan, by) = (state.plans.plan(&caller.project), self.holder(caller));
        match plan.has_news_for(&by) || self.pick(plan, &by).is_some() {
            true => Outlook::Ready,
            false => {
                Outlook::Waiting {
                    // A move's last step may write no task, and so stir no topic.
                    until: plan.moving().map(|_| now),
                    message: "Waiting for a task to be ready.".into(),
                    progress: None,
                }
            }
        }
    }

    fn topics(&self, caller: &Caller) -> Vec<Topic> {
        vec![Topic::Plan(caller.project.clone())]
    }

    fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<Self::Reply>> {
        let (by, profile) = (self.holder(caller), self.added.origin.as_ref().map(|(_, profile)| *profile));
        let service = &service.speaking(profile.unwrap_or_default());
        execution::keep_alive(&mut tx.plans(), &caller.project, &by);
        let news = news::take(&mut tx.plans(), &caller.project, &by, |_| true);
        let reply = match self.pick(tx.state().plans.plan(&caller.project), &by) {
            Some(id) => {
                let started = service.start_plan_task(
                    tx,
                    &service.plan_context(caller, &by),
                    &id,
                    self.released.lease_seconds,
                )?;
                let plan = tx.state().plans.plan(&caller.project);
                let yours = views(
                    plan,
                    plan.within_reach_of(&by).take(LISTED).filter(|task| !task.is_held_by(&by)).take(3),
                    Detail::Brief,
                );
                let mut guidance = started.guidance;
                if !yours.is_empty() {
                    guidance += &format!("\n\n{}", service.guide("still_held", json!({"yours": yours}))?);
                }
                NextReply { task: Some(started.task), reason: None, guidance }
            }
            None => self.nothing(service, &tx.state().plans, &caller.project, &by)?,
        };
        // News ends a wait too.
        let outcome = if reply.task.is_some() || !news.is_empty() { Attempt::Done } else { Attempt::NotYet };
        service.tell(reply, news).map(outcome)
    }
}

/// The task that a `parent` argument names.
pub(super) fn parent_named(shelf: &mut impl Shelf, given: &TaskId) -> Result<TaskId> {
    shelf.fetch_meant([given.as_str()])?;
    shelf.plan().find("parent", given)?.map(|task| task.id.clone()).ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format_args!("parent: this project's plan has no task {}. Call list_tasks.", excerpt(given.as_str())),
        )
    })
}

impl Wait for NextTask {
    const NAME: &'static str = Claim::NAME;

    type Reply = NextReply;

    async fn prepare(self, service: &Service, caller: &Caller) -> Result<Self> {
        Ok(Claim::from(self).prepare(service, caller).await?.released)
    }

    fn patience(&self) -> Option<Duration> {
        Claim::from(self.clone()).patience()
    }

    fn outlook(&self, caller: &Caller, state: &State, now: Timestamp) -> Outlook {
        Claim::from(self.clone()).outlook(caller, state, now)
    }

    fn topics(&self, caller: &Caller) -> Vec<Topic> {
        Claim::from(self.clone()).topics(caller)
    }

    fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<NextReply>> {
        Ok(match Claim::from(self.clone()).attempt(service, caller, tx)? {
            Attempt::Done(told) => Attempt::Done(told.reply),
            Attempt::NotYet(told) => Attempt::NotYet(told.reply),
        })
    }
}
