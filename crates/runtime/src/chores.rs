//! The timer's chores that have failed, and how long each rests before its next try.
//!
//! That is stored, so that every process keeps the same pause, and a tenant is not due during it.

use std::{fmt::Display, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Indexes, OrdMap, Record, Timestamp, key, records};

const LONGEST_PAUSE: Duration = Duration::from_secs(256);

/// How long to rest after so many failures in a row: a second after the first, and then twice as long each time.
pub fn pause_after(failures: u32) -> Duration {
    Duration::from_secs(2_u64.saturating_pow(failures.saturating_sub(1))).min(LONGEST_PAUSE)
}

#[derive(Serialize, Deserialize)]
pub struct Backoff {
    /// The chore's name and its subject.
    key: String,
    failures: u32,
    until: Timestamp,
}

impl Record for Backoff {
    const KIND: &'static str = "chore_backoff";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn is_live(&self) -> bool {
        true
    }
}

#[derive(Clone, Default)]
pub struct State(OrdMap<String, Arc<Backoff>>);

records!(State; live: Backoff);

impl Indexes<Backoff> for State {
    fn insert(&mut self, backoff: Arc<Backoff>) {
        self.0.insert(backoff.key(), backoff);
    }

    fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }
}

impl State {
    fn backoff(&self, chore: &str, subject: &dyn Display) -> Option<&Arc<Backoff>> {
        if self.0.is_empty() { None } else { self.0.get(&key::under(chore, subject)) }
    }

    /// When a chore's pause ends, if it is in one. A pause that a wrong clock dated in the far future is none.
    pub fn rests_until(&self, chore: &str, subject: &dyn Display, now: Timestamp) -> Option<Timestamp> {
        Some(self.backoff(chore, subject)?.until).filter(|until| now < *until && *until <= now + LONGEST_PAUSE)
    }

    /// When a chore can next run, given when it is `due` for each subject, the earliest first.
    pub fn next_run(
        &self,
        chore: &str,
        due: impl IntoIterator<Item = (Timestamp, impl Display)>,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let mut first = None;
        for (at, subject) in due {
            let pause = self.rests_until(chore, &subject, now);
            first = Some(pause.unwrap_or(at).max(at).min(first.unwrap_or(Timestamp::MAX)));
            if pause.is_none() {
                break;
            }
        }
        first
    }
}

/// Begins a chore's next pause, and says when that ends.
pub fn failed(draft: &mut Draft<State>, chore: &str, subject: &dyn Display) -> Timestamp {
    let failures = draft.backoff(chore, subject).map_or(1, |earlier| earlier.failures.saturating_add(1));
    let until = draft.now() + pause_after(failures);
    draft.put(Backoff { key: key::under(chore, subject), failures, until }).until
}

pub fn succeeded(draft: &mut Draft<State>, chore: &str, subject: &dyn Display) {
    if let Some(key) = draft.backoff(chore, subject).map(|backoff| backoff.key()) {
        draft.delete::<Backoff>(key);
    }
}

/// Forgets the failures that were never tried again, since their subject has gone or no longer needs the chore.
pub fn forget_old(draft: &mut Draft<State>) {
    let old = draft.0.values().filter(|backoff| backoff.until + LONGEST_PAUSE < draft.now());
    for key in Vec::from_iter(old.map(|backoff| backoff.key())) {
        draft.delete::<Backoff>(key);
    }
}
