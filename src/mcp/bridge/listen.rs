//! Streams of notifications: a session's own, and `subscriptions/listen`.
//!
//! Each reads the tenant's feed only as fast as its client reads. One that falls behind the feed is cut off.

use std::collections::{BTreeMap, HashMap};

use futures::StreamExt;
use rmcp::model::{ClientCapabilities, ErrorData, TaskStatus};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Served, tasks::progress, text};
use crate::{
    auth::Caller,
    base::{Code, Error, Record},
    jobs::{Job, JobError, Subscriptions, Topic},
    mcp::{
        Endpoint,
        handler::STATELESS,
        message::{self, rpc_error},
        resources,
        tasks::{self, EXTENSION, Meter},
    },
};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
const UPDATED: &str = "notifications/resources/updated";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    resource_subscriptions: Option<Vec<String>>,
    task_ids: Option<Vec<String>>,
}

/// What a listener may hear of.
#[derive(Default)]
struct Interest {
    resources: BTreeMap<String, Topic>,
    /// By their keys, as they were when the stream opened.
    jobs: BTreeMap<String, Job>,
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

    /// What a session has subscribed to, and the status and progress of the jobs that it began.
    pub(in crate::mcp) async fn session_stream(&self, client: &Client) -> Served {
        let (service, caller) = (self.service.clone(), client.caller.clone());
        let mut feed = match service.follow(&caller).await {
            Ok(feed) => feed,
            Err(error) => return Served::Unavailable(message::failure(&Value::Null, &rpc_error(error))),
        };
        let messages = async_stream::stream! {
            let session = caller.session.clone().unwrap_or_default();
            let mut told: HashMap<String, (Option<TaskStatus>, Meter)> = HashMap::new();
            let mut renew_at = service.now();
            loop {
                let news = tokio::select! {
                    biased;
                    () = service.clock().sleep_until(renew_at) => {
                        renew_at = service.now() + Subscriptions::LIFE / 4;
                        // If this fails there are three more tries before they lapse.
                        let _ = service.renew_subscriptions(&caller).await;
                        continue;
                    }
                    news = feed.next() => news,
                };
                let Some(news) = news else { break };
                let uris: Vec<_> = news.subscribed(&session).cloned().collect();
                for uri in uris {
                    if resources::topic(&uri).is_some_and(|topic| news.shows(&caller, &topic)) {
                        yield message::notification(UPDATED, json!({"uri": uri}));
                    }
                }
                for key in news.jobs_of(&caller) {
                    let key = &key;
                    if news.began_in_another_session(&caller, key) {
                        continue;
                    }
                    let job = service.changed_job(&caller, &news, key).await;
                    let Some(job) = job.filter(|job| job.owner.session == caller.session) else {
                        told.remove(key);
                        continue;
                    };
                    let (status, meter) = told.entry(key.to_owned()).or_default();
                    if let Some(report) = progress(&job, meter) {
                        yield report;
                    }
                    let now = tasks::status(&job);
                    if status.replace(now).unwrap_or(TaskStatus::Working) != now {
                        yield message::notification("notifications/tasks/status", tasks::view_2025(&job));
                    }
                    if !job.is_live() {
                        told.remove(key);
                    }
                }
            }
        };
        Served::Stream(messages.boxed())
    }

    pub(super) async fn listen(&self, client: &Client, id: Value, params: &Value) -> Option<Served> {
        let meta = &params["_meta"];
        let capabilities = meta["io.modelcontextprotocol/clientCapabilities"].as_object()?;
        let filter = Filter::deserialize(&params["notifications"]).ok()?;
        if meta["io.modelcontextprotocol/protocolVersion"] != STATELESS {
            return None;
        }
        if filter.task_ids.is_some() && capabilities.get("extensions").and_then(|all| all.get(EXTENSION)).is_none() {
            let needed = ClientCapabilities::builder().enable_tasks().build();
            return Some(Served::Rejected(message::failure(
                &id,
                &ErrorData::missing_required_client_capability(needed),
            )));
        }
        let (endpoint, caller) = (self.clone(), client.caller.clone());
        let opened = async { Ok((self.service.follow(&caller).await?, self.interest(&caller, &filter).await?)) };
        let (mut feed, interest) = match opened.await {
            Ok(opened) => opened,
            Err(error) => return Some(Served::One(message::failure(&id, &rpc_error(error)))),
        };
        let mut accepted = json!({});
        if filter.resource_subscriptions.is_some() {
            accepted["resourceSubscriptions"] = interest.resources.keys().cloned().collect();
        }
        if filter.task_ids.is_some() {
            accepted["taskIds"] = interest.jobs.values().map(|job| job.id.to_string()).collect();
        }
        let messages = async_stream::stream! {
            let notify = |method, mut params: Value| {
                params["_meta"] = json!({SUBSCRIPTION_ID: id});
                message::notification(method, params)
            };
            let about = |job: &Job| endpoint.detailed(job).ok().map(|task| notify("notifications/tasks", json!(task)));
            yield notify("notifications/subscriptions/acknowledged", json!({"notifications": accepted}));
            // A job may have moved on between its creation and this stream's.
            for job in interest.jobs.values() {
                if tasks::status(job) != TaskStatus::Working && let Some(report) = about(job) {
                    yield report;
                }
            }
            while let Some(news) = feed.next().await {
                for (uri, topic) in &interest.resources {
                    if news.shows(&caller, topic) {
                        yield notify(UPDATED, json!({"uri": uri}));
                    }
                }
                for key in news.jobs_of(&caller) {
                    if interest.jobs.get(&key).is_some_and(Job::is_live)
                        && let Some(job) = endpoint.service.changed_job(&caller, &news, &key).await
                        && let Some(report) = about(&job)
                    {
                        yield report;
                    }
                }
            }
            let problem = "This listener fell behind and has missed changes. Listen again, then read what you follow.";
            yield message::failure(&id, &rpc_error(Error::new(Code::LimitExceeded, problem)));
        };
        Some(Served::Stream(messages.boxed()))
    }

    /// The part of a filter that the caller may follow. The rest is left out, as the acknowledgement shows.
    async fn interest(&self, caller: &Caller, filter: &Filter) -> Result<Interest, Error> {
        let (uris, ids) = (filter.resource_subscriptions.iter().flatten(), filter.task_ids.iter().flatten());
        let most = self.service.limits().page_size;
        if uris.clone().count().max(ids.clone().count()) > most {
            return Err(JobError::TooManySubscriptions(most).into());
        }
        let mut interest = Interest::default();
        for uri in uris {
            if let Some(topic) =
                resources::topic(uri).filter(|topic| caller.can(crate::service::jobs::access_to(topic)))
            {
                interest.resources.insert(uri.clone(), topic);
            }
        }
        for id in ids {
            match self.service.job(caller, id).await {
                Ok(job) => drop(interest.jobs.insert(job.key(), job)),
                Err(error) if error.code == Code::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(interest)
    }
}
