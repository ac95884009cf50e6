//! What a session has subscribed to. It is stored, since one replica may take the request and another hold the stream.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Limits, Record, Timestamp};

use super::{JobError, State};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subscriptions {
    pub session: String,
    pub uris: BTreeSet<String>,
    pub lapses_at: Timestamp,
}

impl Subscriptions {
    /// How long they outlast their last change. An open stream renews them.
    pub const LIFE: Duration = Duration::from_secs(3600);
}

impl Record for Subscriptions {
    const KIND: &'static str = "subscriptions";

    fn key(&self) -> String {
        self.session.clone()
    }

    fn is_live(&self) -> bool {
        true
    }
}

/// Edits a session's subscriptions and renews them.
pub fn change_subscriptions(
    draft: &mut Draft<State>,
    limits: &Limits,
    session: &str,
    edit: impl FnOnce(&mut BTreeSet<String>),
) -> Result<(), JobError> {
    let known = draft.subscriptions(session).cloned();
    let mut uris = known.as_ref().map(|known| known.uris.clone()).unwrap_or_default();
    edit(&mut uris);
    if uris.is_empty() {
        if known.is_some() {
            draft.delete::<Subscriptions>(session.to_owned());
        }
        return Ok(());
    }
    if uris.len() > limits.page_size {
        return Err(JobError::TooManySubscriptions(limits.page_size));
    }
    if known.is_none() && draft.session_count() >= limits.sessions {
        return Err(JobError::TooManySessions(limits.sessions));
    }
    let lapses_at = draft.now() + Subscriptions::LIFE;
    draft.put(Subscriptions { session: session.to_owned(), uris, lapses_at });
    Ok(())
}

/// Deletes the subscriptions of up to `most` sessions that have not renewed them.
pub fn lapse_subscriptions(draft: &mut Draft<State>, most: usize) {
    for session in Vec::from_iter(draft.lapsed_sessions(draft.now()).take(most).cloned()) {
        draft.delete::<Subscriptions>(session);
    }
}
