//! The Tasks utility of 2025-11-25.

use std::time::{Duration, Instant};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures::StreamExt;
use rmcp::model::ErrorData;
use serde_json::{Value, json};
use taskyard_core::{Code, Error, Record};
use taskyard_runtime::jobs::{Job, Order, Route};
use taskyard_service::{jobs::Reach, tools::JobSupport};
use uuid::Uuid;

use super::{
    Client, Served,
    forms::{Forms, related},
    text,
};
use crate::mcp::{Endpoint, message, message::rpc_error, tasks, tasks::Meter};

const IMMEDIATE_RESPONSE: &str = "io.modelcontextprotocol/model-immediate-response";

impl Endpoint {
    pub(super) async fn create_task(&self, client: &Client, mut params: Value) -> Result<Value, ErrorData> {
        let tool = self.catalog.tool(text(&params, "name")?, &client.caller)?;
        if tool.jobs == JobSupport::Forbidden {
            return Err(message::no_method(format!("{} cannot run as a task. Call it without `task`.", tool.name)));
        }
        let invalid = |path, problem| rpc_error(Error::invalid(path, problem));
        let ttl = match params["task"].as_object().map(|task| task.get("ttl")) {
            None => return Err(invalid("task", "send an object, such as {\"ttl\": 60000}.")),
            Some(None | Some(Value::Null)) => None,
            Some(Some(ttl)) => match ttl.as_f64() {
                Some(millis) if millis >= 0.0 => Some(Duration::from_millis(millis as u64)),
                _ => return Err(invalid("task.ttl", "send a number of milliseconds, 0 or more.")),
            },
        };
        let arguments = match params["arguments"].take() {
            Value::Object(arguments) => arguments,
            Value::Null => Default::default(),
            _ => return Err(invalid("arguments", "send an object.")),
        };
        let token = &params["_meta"]["progressToken"];
        let progress_token = (token.is_string() || token.is_i64()).then(|| token.clone());
        let order = Order { ttl, progress_token, ..Order::new(tool.name, tool.scopes()) };

        let began = Instant::now();
        let started = match tool.read_wait(&self.service, client.caller.clone(), arguments).await {
            Ok((caller, wait)) => self.service.start_job(&caller, order.clone(), wait).await,
            Err(error) => Err(error),
        };
        tool.observe(&client.caller, began, started.as_ref().err());
        // The client expects a task, so the tool's refusal travels as one that has failed.
        let job = match started {
            Err(error)
                if matches!(error.code, Code::InvalidParam | Code::NotFound | Code::Conflict | Code::Forbidden) =>
            {
                self.service.record_refused_job(&client.caller, order, error).await
            }
            started => started,
        };
        let job = job.map_err(rpc_error)?;
        let said = format!("{} is running as task {}. Its result will follow.", tool.name, job.id);
        Ok(json!({
            "task": tasks::in_2025(tasks::seed(&job)),
            "_meta": {tasks::RELATED_TASK: {"taskId": job.id}, IMMEDIATE_RESPONSE: said},
        }))
    }

    pub(super) async fn poll_task(&self, client: &Client, params: &Value) -> Result<Value, ErrorData> {
        let job = self.service.job(&client.caller, text(params, "taskId")?).await.map_err(rpc_error)?;
        Ok(tasks::view_2025(&job))
    }

    pub(super) async fn stop_task(&self, client: &Client, params: &Value) -> Result<Value, ErrorData> {
        let job = self.service.cancel_job(&client.caller, text(params, "taskId")?, Reach::Own).await;
        Ok(tasks::view_2025(&job.map_err(rpc_error)?))
    }

    pub(super) async fn list_tasks(&self, client: &Client, params: &Value) -> Result<Value, ErrorData> {
        let read = |cursor: &Value| Uuid::from_slice(&URL_SAFE_NO_PAD.decode(cursor.as_str()?).ok()?).ok();
        let after = match &params["cursor"] {
            Value::Null => None,
            cursor => Some(read(cursor).ok_or_else(|| {
                rpc_error(Error::invalid("cursor", "send the nextCursor of the page before, or leave it out."))
            })?),
        };
        let (jobs, next) = self.service.page_of_jobs(&client.caller, after).await.map_err(rpc_error)?;
        let mut page = json!({"tasks": jobs.iter().map(tasks::view_2025).collect::<Value>()});
        if let Some(next) = next {
            page["nextCursor"] = URL_SAFE_NO_PAD.encode(next).into();
        }
        Ok(page)
    }

    /// Waits for the job's end. Meanwhile its questions travel on the same stream.
    pub(super) async fn task_result(&self, client: &Client, id: Value, params: &Value) -> Result<Served, ErrorData> {
        let task = text(params, "taskId")?.to_owned();
        let mut feed = self.service.follow(&client.caller).await.map_err(rpc_error)?;
        let mut job = self.service.collect_job(&client.caller, &task).await.map_err(rpc_error)?;
        if let Some(result) = self.final_result(&id, &job) {
            return Ok(Served::One(result));
        }
        let (endpoint, caller) = (self.clone(), client.caller.clone());
        let elicits = client.session.as_ref().is_none_or(|session| session.elicits);
        let messages = async_stream::stream! {
            let (mut forms, mut meter) = (Forms::default(), Meter::default());
            loop {
                if elicits && endpoint.service.route_questions(&caller, &job, Route::Result).await {
                    for form in forms.put(&job) {
                        yield form;
                    }
                }
                // A session hears of its jobs on its own stream.
                if job.owner.session.is_none() && let Some(report) = progress(&job, &mut meter) {
                    yield report;
                }
                feed.until_job_changes(&job.key()).await;
                job = match endpoint.service.collect_job(&caller, &task).await {
                    Ok(job) => job,
                    Err(error) => {
                        yield message::failure(&id, &rpc_error(error));
                        break;
                    }
                };
                for withdrawal in forms.withdraw(&job, &caller) {
                    yield withdrawal;
                }
                if let Some(result) = endpoint.final_result(&id, &job) {
                    yield result;
                    break;
                }
            }
        };
        Ok(Served::Stream(messages.boxed()))
    }

    fn final_result(&self, id: &Value, job: &Job) -> Option<String> {
        let outcome = self.outcome(job)?.map(|mut result| {
            if let Some(fields) = result.as_object_mut() {
                fields.remove("resultType");
                fields.insert("_meta".to_owned(), related(job));
            }
            result
        });
        Some(message::response(id, outcome))
    }
}

/// A progress notification, if the client asked for them and the job has come further.
pub(super) fn progress(job: &Job, meter: &mut Meter) -> Option<String> {
    let (token, progress) = (job.progress_token.as_ref().filter(|_| job.is_live())?, job.progress.as_ref()?);
    let percent = meter.advance(Some(progress))?;
    let params = json!({
        "progressToken": token,
        "progress": percent,
        "total": 100,
        "message": progress.message,
        "_meta": related(job),
    });
    Some(message::notification("notifications/progress", params))
}
