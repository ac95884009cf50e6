//! The JSON API in this process, on the local database.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
};
use http::{Request, StatusCode};
use taskyard_core::{Error, Result};
use taskyard_runtime::jobs::Topic;
use taskyard_service::{
    Service,
    auth::Caller,
    plans::Presence,
    tools::{JobSupport, Object, Registry},
};
use tower::ServiceExt;

pub(crate) struct Direct {
    service: Service,
    caller: Caller,
    tools: Arc<Registry>,
    api: Router,
}

impl Direct {
    /// Also does what a running service would have done by now.
    pub(crate) async fn open(service: &Service, caller: &Caller, tools: Arc<Registry>) -> Self {
        let api = taskyard_server::api::router(service.clone(), tools.clone());
        let direct = Self { service: service.clone(), caller: caller.clone(), tools, api };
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

    /// Starts the timers for a call that may wait, since only they tell it what other processes have done.
    pub(crate) fn prepare_to_wait(&self, name: &str, arguments: &Object) {
        let may_be_a_job = self.tools.get(name).is_some_and(|tool| tool.jobs != JobSupport::Forbidden);
        if (may_be_a_job && name != "next_task") || arguments.contains_key("wait_seconds") {
            self.service.start_timers();
        }
    }

    pub(crate) async fn send(&self, mut request: Request<String>) -> Result<(StatusCode, Bytes)> {
        request.extensions_mut().insert(self.caller.clone());
        let Ok(response) = self.api.clone().oneshot(request.map(Body::from)).await;
        Ok((response.status(), to_bytes(response.into_body(), usize::MAX).await.map_err(Error::internal)?))
    }

    pub(crate) async fn rules(&self) -> Result<String> {
        self.service.read_topic(&self.caller, &Topic::Rules(self.caller.project.clone())).await
    }
}
