//! How far an endpoint has come in the log. A sender leases it, sends some events one after another, and reports.
//!
//! A sender moves past an event only once that has been accepted. So first arrivals are in order even if a lease lapses
//! under a sender that is still at work: the lease only keeps repeats few.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, ProjectId, Stream, Timestamp};
use uuid::Uuid;

use super::State;
use crate::events::Place;

/// When any process's timer calls for a sender, if the process that made the events has not sent them.
const PICK_UP: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// An endpoint is disabled once it has failed for this long, and this often. An outage of ours is no long failure.
const PATIENCE: (Duration, u32) = (Duration::from_hours(24), 10);
const ATTEMPTS_KEPT: usize = 20;
const PROJECTS_KEPT: usize = 256;
const GONE: u16 = 410;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Try {
    pub at: Timestamp,
    /// The `webhook-id` that was sent.
    pub message_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// Of the reply, if there was one.
    pub status: Option<u16>,
    /// Why it failed, if it did.
    pub error: Option<String>,
    pub milliseconds: u64,
    /// What the reply asked for.
    #[serde(skip)]
    pub retry_after: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub id: Uuid,
    /// The key of the last place that has been dealt with.
    after: String,
    /// During a replay.
    pub since: Option<Timestamp>,
    /// Whether the log may hold events that no sender has looked for.
    is_owed: bool,
    /// The only plans that may have such events, if that is known. The others need not be read.
    #[serde(default)]
    pub projects: Option<BTreeSet<ProjectId>>,
    /// Its sender, and until when.
    lease: Option<(Uuid, Timestamp)>,
    /// When the timer calls for a sender.
    ring_at: Timestamp,
    /// In a row.
    pub failures: u32,
    failing_since: Option<Timestamp>,
    pub retry_at: Option<Timestamp>,
    /// The latest first.
    pub attempts: VecDeque<Try>,
}

/// What a sender has done.
#[derive(Clone, Default)]
pub struct Sent {
    pub reached: Place,
    /// Whether it has dealt with all that it found in the log.
    pub is_done: bool,
    pub attempts: Vec<Try>,
    /// From 0 to 1, so that endpoints which failed together do not come back together.
    pub jitter: f64,
}

/// What a sender does next.
pub enum Turn {
    Send(Delivery),
    /// The endpoint is to be disabled, for this reason.
    GiveUp(String),
}

impl Delivery {
    pub(super) fn starting(id: Uuid, after: Place, now: Timestamp) -> Self {
        let (since, lease, failures, failing_since, retry_at, attempts) = Default::default();
        Self {
            id,
            after: after.key(),
            is_owed: true,
            projects: Some(BTreeSet::new()),
            ring_at: now,
            since,
            lease,
            failures,
            failing_since,
            retry_at,
            attempts,
        }
    }

    pub fn after(&self) -> Place {
        Place::in_key(&self.after).unwrap_or_default()
    }

    pub(super) fn due_at(&self) -> Option<Timestamp> {
        self.lease.map(|(_, until)| until).or(self.is_owed.then_some(self.ring_at))
    }

    pub fn wants_a_sender(&self, now: Timestamp) -> bool {
        self.is_owed && self.lease.is_none() && self.retry_at.is_none_or(|at| at <= now)
    }

    fn note(&mut self, attempts: &[Try]) {
        attempts.iter().rev().take(ATTEMPTS_KEPT).rev().for_each(|attempt| self.attempts.push_front(attempt.clone()));
        self.attempts.truncate(ATTEMPTS_KEPT);
    }
}

impl State {
    pub fn delivery(&self, id: Uuid) -> Option<&Delivery> {
        self.deliveries.get(&id).map(|delivery| &**delivery)
    }
}

/// Notes that a stream has something new for an endpoint.
pub fn owe(draft: &mut Draft<State>, id: Uuid, stream: Stream) {
    let Some(old) = draft.delivery(id) else { return };
    let more = match (stream, &old.projects) {
        (Stream::Plan(project), Some(known)) if !known.contains(&project) => Some(project),
        _ => None,
    };
    if !old.is_owed || more.is_some() {
        let ring_at = if old.is_owed { old.ring_at } else { draft.now() + PICK_UP };
        let mut delivery = Delivery { is_owed: true, ring_at, ..old.clone() };
        delivery.projects.iter_mut().for_each(|known| known.extend(more.clone()));
        delivery.projects.take_if(|known| known.len() > PROJECTS_KEPT);
        draft.put(delivery);
    }
}

/// The timer's share: it takes back lapsed leases, and writes each delivery that is due, which calls for a sender.
pub fn ring(draft: &mut Draft<State>) {
    let now = draft.now();
    let due = draft.working().map(|(_, delivery)| delivery).filter(|it| it.due_at().is_some_and(|at| at <= now));
    for old in Vec::from_iter(due.cloned()) {
        draft.put(Delivery { is_owed: true, lease: None, ring_at: now + PICK_UP, ..Delivery::clone(&old) });
    }
}

/// Forgets an endpoint's failures and its sender. With `since`, it goes back or on to that time.
pub fn start_afresh(draft: &mut Draft<State>, id: Uuid, since: Option<Timestamp>) {
    let Some(old) = draft.delivery(id) else { return };
    let fresh = Delivery::starting(id, since.map_or(old.after(), |_| Place::default()), draft.now());
    draft.put(Delivery { since: since.or(old.since), attempts: old.attempts.clone(), projects: None, ..fresh });
}

/// Keeps an attempt that was no part of the order, such as a test.
pub fn note_attempt(draft: &mut Draft<State>, id: Uuid, attempt: &Try) {
    let Some(mut delivery) = draft.delivery(id).cloned() else { return };
    delivery.note(std::slice::from_ref(attempt));
    draft.put(delivery);
}

/// Takes in what a sender has done, if anything, and leases the endpoint to it if there is more to look for. Whatever
/// is committed from now on makes it owed again, and whatever was committed before, the sender is about to read.
pub fn take_turn(
    draft: &mut Draft<State>,
    (id, sender, lease): (Uuid, Uuid, Duration),
    sent: Option<&Sent>,
) -> Option<Turn> {
    let (now, mut delivery, mut hopeless) = (draft.now(), draft.delivery(id)?.clone(), None);
    if let Some(sent) = sent {
        delivery.lease.take().filter(|(holder, _)| *holder == sender)?;
        delivery.note(&sent.attempts);
        delivery.after = sent.reached.key();
        delivery.since.take_if(|_| sent.is_done);
        delivery.is_owed |= !sent.is_done;
        if !delivery.is_owed {
            delivery.projects = Some(BTreeSet::new());
        }
        if sent.attempts.first().is_none_or(|first| first.error.is_none()) {
            (delivery.failures, delivery.failing_since, delivery.retry_at) = (0, None, None);
        }
        if let Some((failed, error)) = sent.attempts.last().and_then(|last| Some((last, last.error.as_ref()?))) {
            let pause = Duration::from_secs(1 << delivery.failures.min(12)).mul_f64(1.0 + sent.jitter / 5.0);
            delivery.ring_at = now + pause.max(failed.retry_after).min(LONGEST_PAUSE);
            (delivery.retry_at, delivery.failures) = (Some(delivery.ring_at), delivery.failures + 1);
            let since = *delivery.failing_since.get_or_insert(now);
            if failed.status == Some(GONE) {
                hopeless = Some("It answered 410 Gone.".into());
            } else if since + PATIENCE.0 <= now && delivery.failures >= PATIENCE.1 {
                hopeless = Some(format!("It has failed since {since}, last with: {error}"));
            }
        }
    }
    let goes_on = delivery.wants_a_sender(now) && draft.working().any(|(working, _)| working.id == id);
    if goes_on {
        (delivery.is_owed, delivery.lease) = (false, Some((sender, now + lease)));
    }
    if goes_on || sent.is_some() {
        draft.put(delivery.clone());
    }
    hopeless.map(Turn::GiveUp).or(goes_on.then_some(Turn::Send(delivery)))
}
