//! Senders: one task for each endpoint that is owed events, which reads the log and sends outside any transaction.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use taskyard_core::{Record, Result, Stream, TenantId, Timestamp, clip};
use taskyard_runtime::{
    alerts::{self, About, Alert, AlertKind, Cause},
    events::{Filter, Place},
    webhooks::{self, Delivery, Endpoint, SECRET_PREFIX, Secrets, Sent, Try, Turn, WebhookFacts},
};
use taskyard_store::{Reading, Stretch};
use uuid::Uuid;

use super::message::{Message, is_about};
use crate::{
    Service, Snapshot, State, Tx, auth::Revoked, errands::Errand, events::all_types, meters::ran, outbound::Reply,
    timer::Chore,
};

/// What a sender reads at a time, and how long it sends before it reports.
const EVENTS: usize = 256;
const BYTES: usize = 256 * 1024;
const TURN: Duration = Duration::from_secs(2);
/// A lease is this much longer than a turn and one attempt.
const SLACK: Duration = Duration::from_secs(3);
const ERROR_BYTES: usize = 200;

pub(crate) const CHORES: &[Chore] = &[Chore::Tenant {
    name: "deliveries",
    next_due: |_, state, _| state.webhooks.next_due(),
    run: |_, tx| {
        webhooks::ring(&mut tx.webhooks());
        Ok(())
    },
}];

/// Notes which endpoints this commit has events for, and calls for senders once it is on disk.
pub(crate) fn settle(service: &Service, tx: &mut Tx) {
    let mut owed = BTreeSet::new();
    for (endpoint, _) in tx.state().webhooks.working() {
        let followed = tx.emitted().iter().filter(|it| endpoint.follows(&it.stream, it.event.kind()));
        owed.extend(followed.map(|it| (endpoint.id, &it.stream)));
    }
    for (id, stream) in Vec::from_iter(owed.into_iter().map(|(id, stream)| (id, stream.clone()))) {
        webhooks::owe(&mut tx.webhooks(), id, stream);
    }
    let is_news = |it: &Delivery| it.wants_a_sender(tx.now()) && tx.written::<Delivery>(&it.key()).is_some();
    let wanted = Vec::from_iter(tx.state().webhooks.working().filter(|(_, it)| is_news(it)).map(|(it, _)| it.id));
    if !wanted.is_empty() {
        let (service, tenant) = (service.clone(), tx.tenant().clone());
        tx.after_commit(move || wanted.into_iter().for_each(|id| service.call_for(Errand::Send(tenant.clone(), id))));
    }
}

fn give_up(tx: &mut Tx, endpoint: &Endpoint, reason: &str) {
    webhooks::disable(&mut tx.webhooks(), endpoint, reason);
    let WebhookFacts { webhook_id, origin, .. } = endpoint.facts(None);
    let text = format!("The webhook to {origin} is disabled. {reason}");
    let about = About { webhook_id: Some(webhook_id), ..About::default() };
    alerts::raise(&mut tx.alerts(), Alert::new(Cause::Webhook(endpoint.id), AlertKind::WebhookDisabled, about, &text));
}

/// Disables those that a revoked token has made, and gives their origins. Each raises an alert, since it may be needed.
pub(crate) fn disable_webhooks_of(tx: &mut Tx, revoked: &Revoked) -> Vec<String> {
    let is_its = |it: &&Arc<Endpoint>| it.disabled.is_none() && revoked.names(&it.created_by, it.token_id.as_deref());
    let endpoints = Vec::from_iter(tx.state().webhooks.endpoints().filter(is_its).cloned());
    endpoints.iter().for_each(|endpoint| give_up(tx, endpoint, "The token that made it has been revoked."));
    endpoints.iter().map(|endpoint| endpoint.facts(None).origin).collect()
}

fn streams_of(endpoint: &Endpoint, state: &State) -> Vec<Stream> {
    let owed = state.webhooks.delivery(endpoint.id).and_then(|delivery| delivery.projects.as_ref());
    let projects = match (&endpoint.project, owed) {
        (Some(only), _) => vec![only],
        (None, Some(owed)) => owed.iter().collect(),
        (None, None) => state.plans.plans().map(|(project, _)| project).collect(),
    };
    let plans = projects.into_iter().cloned().map(Stream::Plan);
    [Stream::Fleet, Stream::Admin].into_iter().chain(plans).filter(|stream| endpoint.reads(stream)).collect()
}

impl Service {
    /// Sends until the endpoint has had everything or fails. If this stops short, the lease lapses and another goes on.
    pub(crate) async fn send_to(&self, tenant: &TenantId, id: Uuid) -> Result<()> {
        let (turn, mut sent) = ((id, Uuid::new_v4(), self.settings().webhooks.timeout() + TURN + SLACK), None);
        loop {
            let report = move |tx: &mut Tx| {
                let next = webhooks::take_turn(&mut tx.webhooks(), turn, sent.as_ref());
                let endpoint = tx.state().webhooks.endpoint(&id.to_string()).ok().cloned();
                Ok(next.zip(endpoint).and_then(|(next, endpoint)| match next {
                    Turn::Send(delivery) => Some((delivery, endpoint, tx.state().webhooks.secrets(id)?.clone())),
                    Turn::GiveUp(reason) => {
                        give_up(tx, &endpoint, &reason);
                        None
                    }
                }))
            };
            let Some((delivery, endpoint, secrets)) = self.store().write(tenant, self.clone(), None, report).await?
            else {
                return Ok(());
            };
            sent = Some(self.send_some(tenant, &endpoint, &secrets, &delivery).await?);
        }
    }

    async fn send_some(
        &self,
        tenant: &TenantId,
        endpoint: &Endpoint,
        secrets: &Secrets,
        delivery: &Delivery,
    ) -> Result<Sent> {
        let (began, since) = (Instant::now(), delivery.since.unwrap_or(Timestamp::MIN));
        let (stretch, state) = self.read_for(tenant, endpoint, delivery.after(), since).await?;
        let is_wanted = |event: &&_| endpoint.building_id.as_ref().is_none_or(|it| is_about(it, event, &state.fleet));
        let messages = stretch.events.iter().filter(is_wanted);
        let messages =
            Vec::from_iter(messages.map(|it| (it.place, it.at, self.message(tenant, endpoint, it, &state.fleet))));
        drop(state);
        let mut sent = Sent { reached: delivery.after(), jitter: rand::random(), ..Sent::default() };
        for (place, at, message) in messages {
            if began.elapsed() > TURN && !sent.attempts.is_empty() {
                return Ok(sent);
            }
            let attempt = sent.attempts.push_mut(self.attempt(endpoint, secrets, message).await);
            if let Some(cause) = &attempt.error {
                // A reply's body is the receiver's own text.
                let cause = attempt.status.is_none().then_some(cause);
                tracing::info!(tenant = tenant.as_str(), webhook_id = %endpoint.id, status = attempt.status, cause, "delivery failed");
                return Ok(sent);
            }
            // What waited for a receiver or is replayed says nothing of how this service keeps up.
            let is_fresh = delivery.failures == 0 && delivery.since.is_none();
            ran("senders", self.now(), is_fresh.then(|| self.now().since(at)));
            sent.reached = place;
        }
        Ok(Sent { reached: stretch.reached, is_done: stretch.at_end, ..sent })
    }

    /// The next of an endpoint's events, and the tenant's state.
    pub(super) async fn read_for(
        &self,
        tenant: &TenantId,
        endpoint: &Endpoint,
        after: Place,
        since: Timestamp,
    ) -> Result<(Stretch, Arc<Snapshot>)> {
        let types = all_types().filter(|kind| endpoint.types.iter().any(|wanted| wanted == kind)).collect();
        let filter = Filter { since, types, ..Filter::default() };
        let mut streams = streams_of(endpoint, &*self.store().read(tenant, None).await?);
        loop {
            let reading = Reading {
                streams: streams.clone(),
                filter: filter.clone(),
                after,
                most_events: EVENTS,
                most_bytes: BYTES,
            };
            let stretch = self.store().read_events(tenant, reading, self.now()).await?;
            // A project that has had an event meanwhile may have had it before some of those.
            let state = self.store().read(tenant, None).await?;
            if std::mem::replace(&mut streams, streams_of(endpoint, &state)) == streams {
                return Ok((stretch, state));
            }
        }
    }

    pub(super) async fn attempt(&self, endpoint: &Endpoint, secrets: &Secrets, message: Message) -> Try {
        let (at, began, Message { id, kind, body }) = (self.now(), Instant::now(), message);
        let keys = secrets.signing_at(at).map(|secret| secret.trim_start_matches(SECRET_PREFIX));
        let (status, error, retry_after) = match self.0.outbound.post(&endpoint.url, keys, (&id, at), body).await {
            Ok(Reply { status: status @ 200..300, .. }) => (Some(status), None, Duration::ZERO),
            Ok(Reply { status: status @ 300..400, retry_after, .. }) => (
                Some(status),
                Some(format!("{status}: redirects are not followed. Give the final address.")),
                retry_after,
            ),
            Ok(Reply { status, body, retry_after }) => (Some(status), Some(format!("{status} {body}")), retry_after),
            Err(cause) => (None, Some(cause), Duration::ZERO),
        };
        let outcome = if error.is_none() { "delivered" } else { "failed" };
        metrics::counter!("taskyard_webhook_attempts_total", "outcome" => outcome).increment(1);
        let (error, milliseconds) = (error.map(|it| clip(&it, ERROR_BYTES)), began.elapsed().as_millis() as u64);
        Try { at, message_id: id, kind, status, error, milliseconds, retry_after }
    }
}
