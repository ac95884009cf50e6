//! A job as each generation of Tasks shows it. They differ on purpose.

use rmcp::model::{DetailedTask, ErrorData, InputRequests, Task, TaskPayload, TaskStatus};
use serde_json::{Value, json};
use taskyard_core::{Code, Error, Result};
use taskyard_runtime::jobs::{Answer, Job, Question, Stage};
use taskyard_service::{auth::Caller, tools::Reply};

use super::{Endpoint, catalog, message::rpc_error};

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub(crate) const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
const POLL_INTERVAL_MS: u64 = 1000;

fn status_message(job: &Job) -> Option<String> {
    match &job.stage {
        Stage::Running(_) if !job.questions.is_empty() => Some("Waiting for a person's answer.".to_owned()),
        Stage::Running(_) => job.progress.as_ref().map(|progress| match progress.percent {
            Some(percent) => format!("{} {percent}% done.", progress.message),
            None => progress.message.clone(),
        }),
        Stage::Done(_) => None,
        Stage::Refused(error) | Stage::Broken(error) => Some(error.message.clone()),
        Stage::Cancelled => Some("The job was cancelled.".to_owned()),
    }
}

fn ttl_ms(job: &Job) -> u64 {
    u64::try_from(job.expires_at.since(job.created_at).as_millis()).unwrap_or(u64::MAX)
}

/// The status in 2025-11-25, where a tool's refusal is a failure.
pub(crate) fn status(job: &Job) -> TaskStatus {
    match job.stage {
        Stage::Running(_) if job.questions.is_empty() => TaskStatus::Working,
        Stage::Running(_) => TaskStatus::InputRequired,
        Stage::Done(_) => TaskStatus::Completed,
        Stage::Refused(_) | Stage::Broken(_) => TaskStatus::Failed,
        Stage::Cancelled => TaskStatus::Cancelled,
    }
}

/// The extension's `Task` as it began, which is how every task is handed out.
pub(crate) fn seed(job: &Job) -> Task {
    let created = job.created_at.to_string();
    let mut task = Task::new(job.id.to_string(), TaskStatus::Working, created.clone(), created);
    (task.ttl_ms, task.poll_interval_ms) = (Some(ttl_ms(job)), Some(POLL_INTERVAL_MS));
    task
}

fn current(job: &Job) -> Task {
    let mut task = seed(job);
    (task.status, task.status_message) = (status(job), status_message(job));
    task.last_updated_at = job.updated_at.to_string();
    task
}

/// A `Task` under the field names of 2025-11-25.
pub(crate) fn in_2025(task: Task) -> Value {
    let mut view = json!({
        "taskId": task.task_id,
        "status": task.status,
        "createdAt": task.created_at,
        "lastUpdatedAt": task.last_updated_at,
        "ttl": task.ttl_ms,
        "pollInterval": task.poll_interval_ms,
    });
    if let Some(message) = task.status_message {
        view["statusMessage"] = message.into();
    }
    view
}

pub(crate) fn view_2025(job: &Job) -> Value {
    in_2025(current(job))
}

/// The parameters of `elicitation/create`.
pub(crate) fn elicitation(question: &Question) -> Value {
    json!({"mode": "form", "message": question.message, "requestedSchema": question.form})
}

/// A job's open questions, as 2026-07-28 puts them.
pub(crate) fn input_requests(job: &Job) -> Result<InputRequests> {
    let request = |question| json!({"method": "elicitation/create", "params": elicitation(question)});
    let requests = job.questions.iter().map(|(key, question)| (key.clone(), request(question)));
    serde_json::from_value(Value::Object(requests.collect())).map_err(Error::internal)
}

/// Reads the result of `elicitation/create`.
pub(crate) fn answer(caller: &Caller, key: &str, result: &Value) -> Result<Answer> {
    let content = match result["action"].as_str() {
        Some("accept") => Some(result["content"].as_object().cloned().unwrap_or_default()),
        Some("decline" | "cancel") => None,
        _ => return Err(Error::invalid(format_args!("{key}.action"), "use accept, decline or cancel.")),
    };
    Ok(Answer { by: caller.subject().clone(), content })
}

impl Endpoint {
    /// What the plain call would have returned, once the job has ended.
    pub(super) fn outcome(&self, job: &Job) -> Option<Result<Value, ErrorData>> {
        let reply = match &job.stage {
            Stage::Running(_) => return None,
            Stage::Done(data) => Ok(data.clone()),
            Stage::Refused(error) => Err(error.clone()),
            Stage::Broken(error) => return Some(Err(rpc_error(error.clone()))),
            Stage::Cancelled => {
                return Some(Err(rpc_error(Error::new(
                    Code::InvalidState,
                    "The job was cancelled, so it has no result.",
                ))));
            }
        };
        let reply = match self.catalog.tools.get(&job.tool) {
            Some(tool) => tool.reply(reply),
            None => Reply::json(reply),
        };
        Some(Ok(json!(catalog::result(reply))))
    }

    /// The extension's view, where a tool's refusal is a result like any other.
    pub(super) fn detailed(&self, job: &Job) -> Result<DetailedTask, ErrorData> {
        let object = |value: Value| if let Value::Object(fields) = value { fields } else { Default::default() };
        let payload = match self.outcome(job) {
            _ if matches!(job.stage, Stage::Cancelled) => TaskPayload::Cancelled,
            Some(Ok(result)) => TaskPayload::Completed { result: object(result) },
            Some(Err(error)) => TaskPayload::Failed { error: object(json!(error)) },
            None if job.questions.is_empty() => TaskPayload::Working,
            None => TaskPayload::InputRequired { input_requests: input_requests(job).map_err(rpc_error)? },
        };
        Ok(DetailedTask::new(current(job), payload))
    }
}

/// Lets through only progress that has grown, as the protocol requires.
#[derive(Default)]
pub(crate) struct Meter(Option<f64>);

impl Meter {
    pub(crate) fn advance(&mut self, progress: Option<&taskyard_runtime::jobs::Progress>) -> Option<f64> {
        let percent = progress?.percent.filter(|percent| self.0.is_none_or(|last| *percent > last))?;
        self.0 = Some(percent);
        self.0
    }
}
