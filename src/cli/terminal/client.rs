//! The one way in which a command reaches the service layer, wherever that is.

use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};
use taskyard_core::{ProjectId, Result};
use taskyard_plans::AgentName;
use taskyard_service::tools::Object;

use super::{direct::Direct, remote::Remote};

pub enum Transport {
    Direct(Direct),
    Remote(Remote),
}

/// What the board shows and no tool gives.
pub enum View<'a> {
    Session,
    Projects,
    /// The tasks in a state, with the whole names of their holders.
    Tasks(&'static str),
    /// A task and its neighbours.
    Task(&'a str),
    /// The jobs that wait for a person.
    Questions,
}

impl View<'_> {
    pub fn query(&self) -> Value {
        const ALL: usize = 5000;
        match self {
            Self::Session | Self::Projects => json!({}),
            Self::Tasks(state) => json!({"state": state, "limit": ALL}),
            Self::Task(id) => json!({"id": id}),
            Self::Questions => json!({"state": "input_required", "limit": ALL}),
        }
    }
}

pub struct Client {
    transport: Transport,
    pub agent: AgentName,
    /// A tool tells news once, so it is kept here even if the command goes on to fail.
    news: Mutex<Vec<Value>>,
}

impl Client {
    pub fn new(transport: Transport, agent: AgentName) -> Self {
        Self { transport, agent, news: Mutex::default() }
    }

    pub fn project(&self) -> &ProjectId {
        match &self.transport {
            Transport::Direct(direct) => direct.project(),
            Transport::Remote(remote) => &remote.project,
        }
    }

    /// The `data` of any tool.
    pub async fn call(&self, tool: &str, arguments: Object) -> Result<Value> {
        match &self.transport {
            Transport::Direct(direct) => direct.call(tool, arguments).await,
            Transport::Remote(remote) => remote.call(tool, arguments).await,
        }
    }

    /// Calls a plan tool as the agent. Arguments that are null or an empty list are left out.
    pub async fn plan(&self, tool: &str, arguments: Value) -> Result<Value> {
        let mut arguments = given(arguments);
        arguments.insert("agent".into(), json!(self.agent));
        let mut data = self.call(tool, arguments).await?;
        if let Some(Value::Array(news)) = data.as_object_mut().and_then(|data| data.shift_remove("news")) {
            self.news.lock().extend(news);
        }
        Ok(data)
    }

    pub fn take_news(&self) -> Vec<Value> {
        std::mem::take(&mut self.news.lock())
    }

    pub async fn view(&self, view: View<'_>) -> Result<Value> {
        match &self.transport {
            Transport::Direct(direct) => direct.view(view).await,
            Transport::Remote(remote) => remote.view(view).await,
        }
    }

    /// The `data` of a route of the JSON API.
    pub async fn api(&self, method: Method, path: &[&str], body: Object) -> Result<Value> {
        match &self.transport {
            Transport::Direct(direct) => direct.api(method, path, body).await,
            Transport::Remote(remote) => remote.api(method, path, body).await,
        }
    }

    /// The project's rules, or nothing. Their tool is for planners only.
    pub async fn rules(&self) -> Result<String> {
        match &self.transport {
            Transport::Direct(direct) => direct.rules().await,
            Transport::Remote(remote) => remote.rules().await,
        }
    }

    pub async fn answer(&self, job: &str, question: &str, content: Object) -> Result<()> {
        match &self.transport {
            Transport::Direct(direct) => direct.answer(job, question, content).await,
            Transport::Remote(remote) => remote.answer(job, question, content).await,
        }
    }
}

/// The fields of an object that have a value.
pub fn given(fields: Value) -> Object {
    let Value::Object(mut fields) = fields else { return Object::new() };
    fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
    fields
}
