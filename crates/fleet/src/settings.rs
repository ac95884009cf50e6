//! What a tenant may set for its own fleet.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Indexes, Record, diff};

use super::{
    Day, Dispatching, FleetEvent, State, Tz, calendar::minutes, events::Nothing, schedule::turns, versions::note_edit,
};
use crate::With;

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

impl Indexes<Settings> for State {
    fn insert(&mut self, record: Arc<Settings>) {
        self.settings = record;
    }

    fn remove(&mut self, _: &str) {
        self.settings = Arc::default();
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Configure {
    /// The tenant's IANA time zone. Existing schedules keep their own.
    pub timezone: Option<Tz>,
    /// Replaces the dates on which nothing is generated and generated tasks are held.
    #[schemars(length(max = 1000))]
    pub closed_dates: Option<Vec<Day>>,
    /// Whether the timer generates each day's tasks. At first true.
    pub auto_generate: Option<bool>,
    /// Attempts at one piece of work, the first included. At first 3.
    #[schemars(range(min = 1, max = 100))]
    pub max_attempts: Option<u32>,
    /// Minutes after its slot at which a pending generated task is cancelled as missed. At first 30.
    #[schemars(range(max = 525600))]
    pub grace_minutes: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingsView {
    pub timezone: Tz,
    pub closed_dates: Vec<Day>,
    pub auto_generate: bool,
    pub max_attempts: u32,
    pub grace_minutes: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingsReply<T = SettingsView> {
    pub settings: T,
}

impl State {
    /// The settings, with `timezone` as the zone in force.
    pub fn show_settings(&self, timezone: Tz) -> SettingsView {
        let settings = self.settings();
        SettingsView {
            timezone,
            closed_dates: settings.closed_dates.iter().copied().collect(),
            auto_generate: settings.auto_generate,
            max_attempts: settings.max_attempts,
            grace_minutes: settings.grace_minutes,
        }
    }
}

/// All that an edit of the settings can change.
pub type SettingsFields = With<Settings, Dispatching>;

impl State {
    pub fn settings_fields(&self) -> SettingsFields {
        With { released: self.settings().clone(), added: self.dispatching() }
    }
}

impl SettingsFields {
    /// These, with the changes that are given.
    pub fn changed(self, With { released: args, added }: With<Configure, Dispatching>) -> Self {
        let old = self.released;
        let released = Settings {
            timezone: args.timezone.or(old.timezone),
            closed_dates: args.closed_dates.map_or(old.closed_dates, BTreeSet::from_iter),
            auto_generate: args.auto_generate.unwrap_or(old.auto_generate),
            max_attempts: args.max_attempts.unwrap_or(old.max_attempts),
            grace_minutes: args.grace_minutes.unwrap_or(old.grace_minutes),
        };
        Self { released, added: added.over(self.added) }
    }
}

/// Changes the settings that are given.
pub fn configure(draft: &mut Draft<State>, args: Configure) {
    replace_settings(draft, draft.settings_fields().changed(args.into()));
}

pub fn replace_settings(draft: &mut Draft<State>, fields: SettingsFields) {
    let (old, changes) = (draft.settings.clone(), diff(&draft.settings_fields(), &fields));
    if changes.is_empty() {
        return;
    }
    note_edit(draft, (&*old, &fields.released), changes, Nothing {}, FleetEvent::SettingsEdited);
    if fields.added != draft.dispatching() {
        draft.put(fields.added);
    }
    let new = draft.put(fields.released);
    if new.auto_generate && !old.auto_generate {
        turns::resume_generating(draft);
    }
    if !old.closed_dates.is_subset(&new.closed_dates) {
        let zones: BTreeSet<_> = draft.schedules().map(|schedule| schedule.zone_id.clone()).collect();
        zones.iter().for_each(|zone| turns::reopen(draft, zone));
    }
}
