//! The one client of every command. It speaks the JSON API, to a service or to the same routes in this process.

use std::time::Duration;

use http::{Method, Request, StatusCode, header::CONTENT_TYPE};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use taskyard_core::{Code, Error, ProjectId, Result};
use taskyard_plans::AgentName;
use taskyard_service::tools::Object;
use url::form_urlencoded;

use super::{direct::Direct, remote::Remote};
use crate::cli::variables::{TOKEN_VARIABLE, URL_VARIABLE};

/// The most rows that a view gives.
pub(crate) const ALL: &str = "5000";

pub(crate) enum Transport {
    Direct(Direct),
    Remote(Remote),
}

pub(crate) struct Client {
    transport: Transport,
    pub project: ProjectId,
    pub agent: AgentName,
    /// A tool tells news once, so it is kept here even if the command goes on to fail.
    news: Mutex<Vec<Value>>,
}

impl Client {
    pub(crate) fn new(transport: Transport, project: ProjectId, agent: AgentName) -> Self {
        Self { transport, project, agent, news: Mutex::default() }
    }

    /// The `data` of any tool.
    pub(crate) async fn call(&self, tool: &str, arguments: Object) -> Result<Value> {
        if let Transport::Direct(direct) = &self.transport {
            direct.prepare_to_wait(tool, &arguments);
        }
        let waits = arguments.get("wait_seconds").and_then(Value::as_u64).unwrap_or(0).min(u32::MAX.into());
        let request = self.request(Method::POST, &format!("/api/tools/{}", escaped(tool)), &[], arguments.into())?;
        self.send(request, Duration::from_secs(waits), "/data").await
    }

    /// Calls a plan tool as the agent. Arguments that are null or an empty list are left out.
    pub(crate) async fn plan(&self, tool: &str, arguments: Value) -> Result<Value> {
        let mut arguments = given(arguments);
        arguments.insert("agent".into(), json!(self.agent));
        let mut data = self.call(tool, arguments).await?;
        if let Some(Value::Array(news)) = data.as_object_mut().and_then(|data| data.shift_remove("news")) {
            self.news.lock().extend(news);
        }
        Ok(data)
    }

    pub(crate) fn take_news(&self) -> Vec<Value> {
        std::mem::take(&mut self.news.lock())
    }

    /// The `data` of a view: what the board shows and no tool gives.
    pub(crate) async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        self.send(self.request(Method::GET, path, query, Value::Null)?, Duration::ZERO, "/data").await
    }

    /// The tasks in a state, with the whole names of their holders.
    pub(crate) async fn tasks(&self, state: &str) -> Result<Value> {
        self.get("/api/plan/tasks", &[("state", state), ("limit", ALL)]).await
    }

    /// A task and its neighbours.
    pub(crate) async fn task(&self, id: &str) -> Result<Value> {
        self.get("/api/plan/task", &[("id", id)]).await
    }

    /// The `data` of any route below `/api`.
    pub(crate) async fn api(&self, method: Method, path: &[&str], body: Object) -> Result<Value> {
        let path = path.iter().fold("/api".to_owned(), |path, part| format!("{path}/{}", escaped(part)));
        self.send(self.request(method, &path, &[], body.into())?, Duration::ZERO, "/data").await
    }

    /// The project's rules, or nothing. Their tool is for planners only and they have no route, so this reads their
    /// MCP resource.
    pub(crate) async fn rules(&self) -> Result<String> {
        if let Transport::Direct(direct) = &self.transport {
            return direct.rules().await;
        }
        let uri = format!("taskyard://plans/{}/rules", escaped(self.project.as_str()));
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": uri}});
        let request = self.request(Method::POST, "/mcp", &[], message)?;
        Ok(super::text(&self.send(request, Duration::ZERO, "/result/contents/0/text").await?).to_owned())
    }

    fn request(&self, method: Method, path: &str, query: &[(&str, &str)], body: Value) -> Result<Request<String>> {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        let query = pairs.append_pair("project", self.project.as_str()).extend_pairs(query).finish();
        let body = if method == Method::POST { body.to_string() } else { String::new() };
        let request = Request::builder().method(method).uri(format!("{path}?{query}"));
        request.header(CONTENT_TYPE, "application/json").body(body).map_err(Error::internal)
    }

    /// The part of the reply that `wanted` points to, or else its refusal. `waits` is how long the call asks to wait.
    async fn send(&self, request: Request<String>, waits: Duration, wanted: &str) -> Result<Value> {
        let ((status, body), place) = match &self.transport {
            Transport::Direct(direct) => (direct.send(request).await?, "The local database"),
            Transport::Remote(remote) => (remote.send(request, waits).await?, remote.base.as_str()),
        };
        let mut reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        // A path that the service does not have is a wrong address, and not a missing task.
        let refusal = reply["error"].as_str().filter(|message| !message.starts_with("There is nothing here."));
        if let (Ok(code), Some(message)) = (Code::deserialize(&reply["error_code"]), refusal) {
            let about = if status == StatusCode::UNAUTHORIZED { format!("{TOKEN_VARIABLE}: ") } else { String::new() };
            return Err(Error::new(code, about + message));
        }
        reply.pointer_mut(wanted).filter(|_| status.is_success()).map(Value::take).ok_or_else(|| {
            let problem = format!("{place} answered {status}, and not as taskyard's API does. Check {URL_VARIABLE}.");
            Error::new(Code::Unavailable, problem)
        })
    }
}

/// As one segment of a path.
fn escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The fields of an object that have a value.
pub(crate) fn given(fields: Value) -> Object {
    let Value::Object(mut fields) = fields else { return Object::new() };
    fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
    fields
}
