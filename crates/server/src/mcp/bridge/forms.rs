//! A job's questions as `elicitation/create` requests to a handshake client, and its responses.

use std::{collections::BTreeMap, time::Instant};

use futures::StreamExt;
use serde_json::{Value, json};
use taskyard_core::{Code, Error};
use taskyard_runtime::jobs::Job;
use taskyard_service::{
    auth::Caller,
    jobs::{Reach, Standing},
};
use uuid::Uuid;

use super::{Client, Served};
use crate::mcp::{Endpoint, asking, catalog, message, message::rpc_error, tasks};

/// A request's id is one of these two, the job's id, a colon and the question's key. Any replica can read it.
const OF_TASK: &str = "job:";
/// A call may be repeated while its last form is open, so here a number and a colon come before the job's id.
const OF_CALL: &str = "call:";

/// The forms that one stream has sent for one job, and not withdrawn.
#[derive(Default)]
pub(crate) struct Forms {
    /// Their request ids, by the question's key.
    open: BTreeMap<String, String>,
    /// Whether the client made a plain call, and so knows of no task.
    in_call: bool,
}

impl Forms {
    /// A request for each open question that has had none.
    pub(crate) fn put(&mut self, job: &Job) -> Vec<String> {
        let mut requests = Vec::new();
        for (key, question) in &job.questions {
            if !self.open.contains_key(key) {
                let kind = if self.in_call { format!("{OF_CALL}{}:", Uuid::new_v4().simple()) } else { OF_TASK.into() };
                let id = format!("{kind}{}:{key}", job.id);
                requests.push(message::request(
                    &id,
                    "elicitation/create",
                    self.about(job, tasks::elicitation(question)),
                ));
                self.open.insert(key.clone(), id);
            }
        }
        requests
    }

    /// A cancellation for each form whose question someone else has closed.
    pub(crate) fn withdraw(&mut self, job: &Job, caller: &Caller) -> Vec<String> {
        let closed: Vec<_> = self.open.extract_if(.., |key, _| !job.questions.contains_key(key)).collect();
        let by_others = |(key, _): &(String, _)| job.answers.get(key).is_none_or(|it| it.by != *caller.subject());
        let cancel =
            |(_, id)| message::notification("notifications/cancelled", self.about(job, json!({"requestId": id})));
        closed.into_iter().filter(by_others).map(cancel).collect()
    }

    fn about(&self, job: &Job, mut params: Value) -> Value {
        if !self.in_call {
            params["_meta"] = related(job);
        }
        params
    }
}

impl Endpoint {
    /// A plain `request_approval` from a client that shows forms. The form travels on the call's own stream.
    pub(super) async fn call_with_form(&self, client: &Client, id: Value, mut params: Value) -> Option<Served> {
        let tool = self.catalog.tools.get(params["name"].as_str()?)?;
        let arguments = serde_json::from_value(params["arguments"].take()).ok()?;
        let (endpoint, name, who, began) = (self.clone(), tool.name, client.caller.clone(), Instant::now());
        let respond = move |outcome: Result<Value, Error>| {
            let result = endpoint.catalog.tool(name, &who).map(|tool| {
                tool.observe(&who, began, outcome.as_ref().err());
                catalog::handshake_result(tool.reply_to(&who, outcome))
            });
            message::response(&id, result)
        };
        let asked = async {
            let (caller, wait) = tool.read_wait(&self.service, client.caller.clone(), arguments).await?;
            Ok((self.service.put_question(&caller, wait).await?, caller))
        };
        let (job, caller) = match asked.await {
            Ok((Standing::Open(job), caller)) => (job, caller),
            Ok((Standing::Closed(Ok(reply)), caller)) => {
                return Some(Served::One(respond(self.service.decision_with_news(&caller, reply).await)));
            }
            Ok((Standing::Closed(Err(error)), _)) | Err(error) => return Some(Served::One(respond(Err(error)))),
        };
        let (endpoint, deadline) = (self.clone(), self.service.wait_deadline(&caller, None));
        let messages = async_stream::stream! {
            let mut forms = Forms { in_call: true, ..Forms::default() };
            for form in forms.put(&job) {
                yield form;
            }
            // If the time runs out the form stays open, and its answer still counts.
            let outcome = endpoint.answer_or_pending(&caller, &job, deadline).await;
            if let Ok(job) = endpoint.service.job(&caller, &job.id.to_string()).await {
                for withdrawal in forms.withdraw(&job, &caller) {
                    yield withdrawal;
                }
            }
            yield respond(outcome);
        };
        Some(Served::Stream(messages.boxed()))
    }

    /// Takes a client's response to an elicitation. After an error response the question stays open.
    pub(super) async fn take_answer(&self, client: &Client, id: &Value, response: &Value) -> Served {
        let (id, result) = (id.as_str().unwrap_or_default(), response.get("result"));
        let asked = match id.strip_prefix(OF_CALL) {
            Some(rest) => rest.split_once(':').map(|(_, rest)| rest).filter(|_| result.is_some_and(asking::is_choice)),
            None => id.strip_prefix(OF_TASK),
        };
        let (Some((task, key)), Some(result)) = (asked.and_then(|asked| asked.split_once(':')), result) else {
            return Served::Accepted;
        };
        let answered = match tasks::answer(&client.caller, key, result) {
            Ok(answer) => {
                self.service.answer_job(&client.caller, task, [(key.to_owned(), answer)].into(), Reach::Own).await
            }
            Err(error) => Err(error),
        };
        let failure = |error| message::failure(&Value::Null, &rpc_error(error));
        match answered {
            // An error status would end some clients' sessions, for an answer that merely came too late.
            Ok(_) | Err(Error { code: Code::NotFound | Code::InvalidState, .. }) => Served::Accepted,
            Err(error) if error.code == Code::InvalidParam => Served::Rejected(failure(error)),
            Err(error) => Served::Unavailable(failure(error)),
        }
    }
}

pub(super) fn related(job: &Job) -> Value {
    json!({tasks::RELATED_TASK: {"taskId": job.id}})
}
