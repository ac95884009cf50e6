//! What a session has subscribed to. It is stored, since one replica may take the request and another hold the stream.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use taskyard_core::{Record, Timestamp};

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
