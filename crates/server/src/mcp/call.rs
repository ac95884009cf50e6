//! `tools/call`: at once, after a wait, or as a task of the extension.

use std::time::{Duration, Instant};

use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, CallToolResponse, ClientCapabilities, CreateTaskResult, ErrorData,
        ProgressNotificationParam,
    },
    service::RequestContext,
};
use serde_json::Value;
use taskyard_core::Result;
use taskyard_runtime::jobs::Order;
use taskyard_service::{
    AnyWait,
    auth::{Caller, Profile},
    tools::JobSupport,
};
use tokio::sync::watch;

use super::{
    Endpoint,
    asking::Asked,
    catalog,
    handler::{attached, caller, is_stateless},
    message,
    parked::{Parked, cancelled},
    tasks::{self, Meter},
};

impl Endpoint {
    pub(super) async fn call(
        &self,
        mut request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = caller(&mut context)?;
        let tool = self.catalog.tool(&request.name, &caller)?;
        let arguments = request.arguments.take().unwrap_or_default();
        if tool.jobs == JobSupport::Forbidden || !tool.allows(&caller) {
            return Ok(catalog::result(tool.call(&self.service, caller, arguments).await).into());
        }
        let stateless = is_stateless(&context);
        // A job's result is stored whole, so the lean profile waits within the call.
        let takes_tasks = stateless
            && caller.profile == Profile::Default
            && context.meta.client_capabilities().is_some_and(|client| client.supports_tasks());
        if tool.jobs == JobSupport::Required && !takes_tasks {
            return Err(if stateless {
                ErrorData::missing_required_client_capability(ClientCapabilities::builder().enable_tasks().build())
            } else {
                let name = tool.name;
                message::no_method(format!("{name} runs only as a task. Call it with `task`, in version 2025-11-25."))
            });
        }
        let began = Instant::now();
        let outcome = match tool.read_wait(&self.service, caller.clone(), arguments).await {
            Err(error) => Err(error),
            // A call that asks not to wait gains nothing from a task.
            Ok((caller, wait)) if takes_tasks && wait.patience() != Some(Duration::ZERO) => {
                match self.service.start_job(&caller, Order::new(tool.name, tool.scopes()), wait).await {
                    Ok(job) => {
                        tool.observe(&caller, began, None);
                        return Ok(CallToolResponse::Task(CreateTaskResult::new(tasks::seed(&job))));
                    }
                    Err(error) => Err(error),
                }
            }
            Ok((caller, wait)) if tool.name == "request_approval" => {
                match Box::pin(self.ask(&caller, wait, &request, &mut context)).await {
                    Ok(Asked::Form(form)) => return Ok(form.into()),
                    Ok(Asked::Reply(reply)) => Ok(reply),
                    Err(error) => Err(error),
                }
            }
            Ok((caller, wait)) => Box::pin(self.wait(&caller, wait, &mut context)).await,
        };
        tool.observe(&caller, began, outcome.as_ref().err());
        Ok(catalog::result(tool.reply_to(&caller, outcome)).into())
    }

    /// Waits within the request, and reports progress if the client asked for it.
    async fn wait(
        &self,
        caller: &Caller,
        wait: Box<dyn AnyWait>,
        context: &mut RequestContext<RoleServer>,
    ) -> Result<Value> {
        let (parked, token) = (attached::<Parked>(context), context.meta.get_progress_token());
        let (report, mut reports) = watch::channel(None);
        let mut meter = Meter::default();
        let resting = move |progress| drop(report.send_replace(progress));
        // From 2026-07-28 a client that gives up closes the stream, or cancels. Some older ones do neither.
        let waiting = self.service.wait_for(caller, wait, !is_stateless(context), &resting);
        let mut waiting = std::pin::pin!(waiting);
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(cancelled()),
                outcome = &mut waiting => return outcome,
                Ok(()) = reports.changed() => {}
            }
            if let Some(parked) = &parked {
                parked.tell();
            }
            let progress = reports.borrow_and_update().clone();
            if let (Some(token), Some(percent)) = (&token, meter.advance(progress.as_ref())) {
                let mut report = ProgressNotificationParam::new(token.clone(), percent);
                (report.total, report.message) = (Some(100.0), progress.map(|progress| progress.message));
                // A client that has gone cancels the wait by itself.
                let _ = context.peer.notify_progress(report).await;
            }
        }
    }
}
