//! The service layer in this process, on the local database.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use http::{Method, Request};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use taskyard_core::{Code, Error, ProjectId, Result};
use taskyard_runtime::jobs::{Answer, Topic};
use taskyard_service::{
    Service,
    auth::Caller,
    jobs::Reach,
    plans::Presence,
    tools::{JobSupport, Object, Registry},
};
use tower::ServiceExt;

use super::client::View;

pub struct Direct {
    service: Service,
    caller: Caller,
    tools: Arc<Registry>,
}

impl Direct {
    /// Also does what a running service would have done by now.
    pub async fn open(service: &Service, caller: &Caller, tools: Registry) -> Self {
        let direct = Self { service: service.clone(), caller: caller.clone(), tools: tools.into() };
        direct.tools.register_waits(service);
        // A failure has logged its cause, and is no reason to refuse a read.
        let _ = direct.catch_up().await;
        direct
    }

    async fn catch_up(&self) -> Result<()> {
        let Self { service, caller, .. } = self;
        service.do_due(caller).await?;
        if service.read(caller).await?.plans.plan(&caller.project).holders().any(|holder| holder.seat().is_some()) {
            service.free_abandoned(caller, &Presence::announce(service).map_err(Error::internal)?).await?;
        }
        Ok(())
    }

    pub fn project(&self) -> &ProjectId {
        &self.caller.project
    }

    pub async fn call(&self, name: &str, arguments: Object) -> Result<Value> {
        let tool = self.tools.find(name, &self.caller)?;
        // Only the timers tell a call that waits what other processes have done.
        let waits_unasked = tool.jobs != JobSupport::Forbidden && name != "next_task";
        if waits_unasked || arguments.contains_key("wait_seconds") {
            self.service.start_timers();
        }
        let mut reply = tool.call(&self.service, self.caller.clone(), arguments).await;
        match reply.code {
            Some(code) => Err(Error::new(code, reply.structured["error"].as_str().unwrap_or_default())),
            None => Ok(reply.structured["data"].take()),
        }
    }

    pub async fn view(&self, view: View<'_>) -> Result<Value> {
        fn query<T: DeserializeOwned>(view: &View) -> Result<T> {
            serde_json::from_value(view.query()).map_err(Error::internal)
        }
        let Self { service, caller, .. } = self;
        Ok(match view {
            View::Session => json!(service.board_session(caller).await?),
            View::Projects => json!({"projects": service.projects(caller).await?}),
            View::Tasks(_) => json!(service.plan_rows(caller, query(&view)?).await?),
            View::Task(_) => json!(service.plan_detail(caller, query(&view)?).await?),
            View::Questions => json!(service.job_rows(caller, query(&view)?).await?),
        })
    }

    /// Calls the very route that a service would, in this process.
    pub async fn api(&self, method: Method, path: &[&str], body: Object) -> Result<Value> {
        let path: String =
            path.iter().map(|part| format!("/{}", utf8_percent_encode(part, NON_ALPHANUMERIC))).collect();
        let request = Request::builder().method(method).uri(path).extension(self.caller.clone());
        let request = request.body(Body::from(Value::from(body).to_string())).map_err(Error::internal)?;
        let Ok(response) = taskyard_server::board::api(self.service.clone(), self.tools.clone()).oneshot(request).await;
        let bytes = to_bytes(response.into_body(), usize::MAX).await.map_err(Error::internal)?;
        let mut reply: Value = serde_json::from_slice(&bytes).map_err(Error::internal)?;
        match Code::deserialize(&reply["error_code"]) {
            Ok(code) => Err(Error::new(code, super::text(&reply["error"]))),
            Err(_) => Ok(reply["data"].take()),
        }
    }

    pub async fn rules(&self) -> Result<String> {
        self.service.read_topic(&self.caller, &Topic::Rules(self.project().clone())).await
    }

    pub async fn answer(&self, job: &str, question: &str, content: Object) -> Result<()> {
        let answer = Answer { by: self.caller.subject().clone(), content: Some(content) };
        self.service.answer_job(&self.caller, job, [(question.to_owned(), answer)].into(), Reach::Tenant).await
    }
}
