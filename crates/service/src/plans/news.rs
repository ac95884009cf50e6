//! Telling a holder its news, with the next reply that it gets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use taskyard_plans::{With, news, news::News, update::Update};

use super::{
    editing::{ConfigureArgs, ConfigureReply, PlannedReply, SplitCall, UpdateReply},
    reading::ListReply,
    *,
};

/// A reply, with what its caller had not heard. The guidance begins with the same.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Told<R> {
    #[serde(flatten)]
    pub reply: R,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Map<String, Value>>")]
    news: Vec<News>,
}

/// A reply that has guidance.
pub trait Guided {
    fn guidance(&mut self) -> &mut String;
}

macro_rules! guided {
    ($($reply:ty => $($field:ident).+),+ $(,)?) => {
        $(impl Guided for $reply {
            fn guidance(&mut self) -> &mut String {
                &mut self.$($field).+
            }
        })+
    };
}

guided! {
    ConfigureReply => guidance,
    GuidanceReply => guidance,
    ListReply => page.guidance,
    NextReply => guidance,
    PageReply => guidance,
    PlanReply => guidance,
    PlannedReply => reply.guidance,
    RemovalReply => guidance,
    RulesReply => guidance,
    TaskReply => guidance,
    TasksReply => guidance,
    UpdateReply => reply.guidance,
}

/// Arguments, which may say what agent they come from.
pub trait Speaks {
    fn agent(&self) -> Option<AgentName> {
        None
    }
}

impl<A: Speaks, B> Speaks for With<A, B> {
    fn agent(&self) -> Option<AgentName> {
        self.released.agent()
    }
}

macro_rules! speaks {
    (named: $($named:ty),+; unnamed: $($unnamed:ty),+) => {
        $(impl Speaks for $named {
            fn agent(&self) -> Option<AgentName> {
                self.agent.clone()
            }
        })+
        $(impl Speaks for $unnamed {})+
    };
}

speaks! {
    named: ExecuteArgs, Update, VerifyArgs;
    unnamed: AnalyzeArgs, ClearArgs, ConfigureArgs, DeleteArgs, DetailArgs, ListArgs, PlanArgs, QueryArgs, ReflectArgs,
        ResearchArgs, RestoreArgs, RulesArgs, SplitCall, ThoughtArgs
}

impl Service {
    /// Adds the caller's news to the outcome of a plan tool, be that a reply or a refusal.
    pub async fn with_news<R: Guided>(
        &self,
        caller: &Caller,
        agent: Option<AgentName>,
        outcome: Result<R>,
    ) -> Result<Told<R>> {
        let (project, by) = (caller.project.clone(), holder(caller, agent));
        let mut news = Vec::new();
        // The call itself has just brought memory up to date.
        if self.watch(caller).state().is_some_and(|state| state.plans.plan(&project).has_news_for(&by)) {
            let take = move |tx: &mut Tx| Ok(news::take(&mut tx.plans(), &project, &by, |_| true));
            // If this fails, the news keeps until the next call.
            news = self.store().write(caller.tenant(), self.clone(), None, take).await.unwrap_or_default();
        }
        match outcome {
            Ok(reply) => self.tell(reply, news),
            Err(error) if news.is_empty() => Err(error),
            Err(Error { code, message, .. }) => {
                Err(Error::new(code, format_args!("{message}\n\n{}", self.guide("news", json!({"news": news}))?)))
            }
        }
    }

    pub(crate) fn tell<R: Guided>(&self, mut reply: R, news: Vec<News>) -> Result<Told<R>> {
        if !news.is_empty() {
            reply.guidance().insert_str(0, &(self.guide("news", json!({"news": news}))? + "\n\n"));
        }
        Ok(Told { reply, news })
    }
}
