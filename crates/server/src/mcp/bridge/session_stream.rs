//! A handshake session's own stream, and the subscriptions that it serves.

use std::{collections::HashMap, time::Duration};

use futures::StreamExt;
use rmcp::model::{ErrorData, TaskStatus};
use serde_json::{Value, json};
use taskyard_core::{Record, Result, Timestamp};
use taskyard_runtime::jobs::{Job, Route, Subscriptions};

use super::{
    Client, Served,
    forms::Forms,
    listen::UPDATED,
    relay::{Interest, Notice},
    tasks::progress,
    text,
};
use crate::mcp::{Endpoint, message, message::rpc_error, resources, tasks, tasks::Meter};

/// How long a question is left for `tasks/result`, where it belongs. A client that only polls then gets it here.
const LEFT_FOR_RESULT: Duration = Duration::from_millis(1500);

/// What a session has been told of one job.
#[derive(Default)]
struct Told {
    status: Option<TaskStatus>,
    meter: Meter,
    forms: Forms,
}

impl Told {
    fn news_of(&mut self, job: &Job, client: &Client) -> Vec<String> {
        let mut messages = self.forms.withdraw(job, &client.caller);
        messages.extend(progress(job, &mut self.meter));
        let status = tasks::status(job);
        if self.status.replace(status).unwrap_or(TaskStatus::Working) != status {
            messages.push(message::notification("notifications/tasks/status", tasks::view_2025(job)));
        }
        messages
    }
}

impl Endpoint {
    pub(super) async fn change_subscription(
        &self,
        client: &Client,
        params: &Value,
        on: bool,
    ) -> Result<Value, ErrorData> {
        let uri = text(params, "uri")?.to_owned();
        let changed = if on {
            let topic = resources::topic(&uri).ok_or_else(|| resources::not_found(&uri))?;
            self.service.subscribe(&client.caller, uri, &topic).await
        } else {
            self.service.unsubscribe(&client.caller, uri).await
        };
        changed.map(|()| json!({})).map_err(rpc_error)
    }

    /// What a session has subscribed to, and the status, progress and questions of the jobs that it began.
    pub(in crate::mcp) async fn session_stream(&self, client: &Client) -> Served {
        self.open_session_stream(client.clone())
            .await
            .unwrap_or_else(|error| Served::Unavailable(message::failure(&Value::Null, &rpc_error(error))))
    }

    async fn open_session_stream(&self, client: Client) -> Result<Served> {
        let (service, caller) = (self.service.clone(), client.caller.clone());
        let session = caller.session.clone().unwrap_or_default();
        let mut listener = self.relays.join(&service, &caller, Interest::Session(session)).await?;
        let shows_forms = client.shows_forms();
        let ask_at = move |job: &Job| {
            (shows_forms && !job.questions.is_empty()).then(|| (job.key(), job.updated_at + LEFT_FOR_RESULT))
        };
        // A question may be older than the stream.
        let state = service.read(&caller).await?;
        let own = state.jobs.jobs().filter(|job| job.owner.session == caller.session);
        let mut unasked: HashMap<String, Timestamp> = own.filter_map(|job| ask_at(job)).collect();

        let messages = async_stream::stream! {
            let mut told: HashMap<String, Told> = HashMap::new();
            let mut renew_at = service.now();
            loop {
                let wake_at = unasked.values().copied().fold(renew_at, Timestamp::min);
                let notices = tokio::select! {
                    biased;
                    () = service.clock().sleep_until(wake_at) => Vec::new(),
                    notices = listener.next() => match notices {
                        Some(notices) => notices,
                        None => break,
                    },
                };
                for notice in notices {
                    let (key, running) = match notice {
                        Notice::Job(key, running) => (key, running),
                        Notice::Updated(uri) => {
                            yield message::notification(UPDATED, json!({"uri": uri}));
                            continue;
                        }
                    };
                    let job = service.own_job(&caller, &key, running.as_deref()).await;
                    let job = job.filter(|job| job.owner.session == caller.session);
                    let mut so_far = told.remove(&key).unwrap_or_default();
                    let Some(job) = job else { continue };
                    for message in so_far.news_of(&job, &client) {
                        yield message;
                    }
                    unasked.extend(ask_at(&job));
                    if job.is_live() {
                        told.insert(key, so_far);
                    }
                }
                let now = service.now();
                if renew_at <= now {
                    renew_at = now + Subscriptions::LIFE / 4;
                    // If this fails there are three more tries before they lapse.
                    let _ = service.renew_subscriptions(&caller).await;
                }
                let due: Vec<_> = unasked.extract_if(|_, at| *at <= now).map(|(key, _)| key).collect();
                for key in due {
                    if let Some(job) = service.own_job(&caller, &key, None).await
                        && service.route_questions(&caller, &job, Route::Session).await
                    {
                        for form in told.entry(key).or_default().forms.put(&job) {
                            yield form;
                        }
                    }
                }
            }
        };
        Ok(Served::Stream(messages.boxed()))
    }
}
