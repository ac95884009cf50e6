//! What a tenant may set for its own fleet.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Configure, Day, State, Tz, calendar::minutes};
use crate::base::{Draft, Holds, Record};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// With none, the service's own.
    pub timezone: Option<Tz>,
    pub closed_dates: BTreeSet<Day>,
    pub auto_generate: bool,
    pub max_attempts: u32,
    pub grace_minutes: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timezone: None, closed_dates: BTreeSet::new(), auto_generate: true, max_attempts: 3, grace_minutes: 30 }
    }
}

impl Settings {
    pub(super) fn grace(&self) -> Duration {
        minutes(self.grace_minutes)
    }
}

impl Record for Settings {
    const KIND: &'static str = "fleet_settings";

    fn key(&self) -> String {
        "settings".into()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Holds<Settings> for State {
    fn insert(&mut self, record: Arc<Settings>) {
        self.settings = record;
    }

    fn remove(&mut self, _: &str) {
        self.settings = Arc::default();
    }
}

/// Changes the settings that are given.
pub fn configure(draft: &mut Draft<State>, args: Configure) {
    let old = draft.settings();
    let new = Settings {
        timezone: args.timezone.or_else(|| old.timezone.clone()),
        closed_dates: args.closed_dates.map_or_else(|| old.closed_dates.clone(), BTreeSet::from_iter),
        auto_generate: args.auto_generate.unwrap_or(old.auto_generate),
        max_attempts: args.max_attempts.unwrap_or(old.max_attempts),
        grace_minutes: args.grace_minutes.unwrap_or(old.grace_minutes),
    };
    if new != *old {
        draft.put(new);
    }
}
