//! `request_approval`: a job that waits for a person, and keeps their answer with the task.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    auth::Caller,
    base::{Code, Error, Result, Timestamp},
    jobs::{Answers, Question, Questions},
    plans::{self, Holder, PlanEvent, TaskId, update},
    service::{Attempt, Outlook, Service, State, Tx, Wait, operation as op},
};

/// The key of its one question.
const APPROVAL: &str = "approval";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RequestApproval {
    pub task_id: TaskId,
    /// A yes-or-no question, with what it takes to decide.
    #[schemars(extend("x-text" = true))]
    pub question: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub approved: bool,
    pub comment: Option<String>,
    pub guidance: String,
}

impl Wait for RequestApproval {
    const NAME: &'static str = op::REQUEST_APPROVAL.name;

    type Reply = Verdict;

    async fn prepare(self, _: &Service, caller: &Caller) -> Result<Self> {
        op::REQUEST_APPROVAL.authorize(caller)?;
        plans::at_least("question", &self.question, 1)?;
        Ok(self)
    }

    fn patience(&self) -> Option<Duration> {
        None
    }

    fn outlook(&self, _: &Caller, _: &State, _: Timestamp) -> Outlook {
        Outlook::Ready
    }

    fn ask(&self, caller: &Caller, tx: &mut Tx) -> Result<Questions> {
        let task = tx.state().plans.plan(&caller.project).require(&self.task_id)?.clone();
        task.emit(&mut tx.plans(), caller.subject().into(), PlanEvent::ApprovalAsked, Some(&self.question), None);
        let form = json!({
            "type": "object",
            "properties": {
                "approved": {"type": "boolean", "title": "Approve", "default": false},
                "comment": {"type": "string", "title": "Comment"},
            },
            "required": ["approved"],
        });
        let message = format!("{}\n\n({})", self.question, task.name);
        Ok([(APPROVAL.to_owned(), Question { message, form })].into())
    }

    fn attempt(&self, _: &Service, _: &Caller, _: &mut Tx) -> Result<Attempt<Verdict>> {
        Err(Error::new(Code::InvalidState, "request_approval runs only as an MCP task."))
    }

    fn attempt_with(
        &self,
        service: &Service,
        caller: &Caller,
        answers: &Answers,
        tx: &mut Tx,
    ) -> Result<Attempt<Verdict>> {
        let Some(answer) = answers.get(APPROVAL) else { return self.attempt(service, caller, tx) };
        let field = |name| answer.content.as_ref().and_then(|content| content.get(name));
        let approved = field("approved") == Some(&Value::Bool(true));
        let comment =
            field("comment").and_then(Value::as_str).filter(|text| !text.trim().is_empty()).map(str::to_owned);

        let approval = update::Approval { question: self.question.clone(), approved, comment: comment.clone() };
        let by = Holder::new(answer.by.clone(), None, None);
        update::record_approval(&mut tx.plans(), &caller.project, &self.task_id, &by, approval)?;
        let values = json!({"approved": approved, "answered": answer.content.is_some(), "comment": comment});
        Ok(Attempt::Done(Verdict { approved, comment, guidance: service.guide(Self::NAME, values)? }))
    }
}
