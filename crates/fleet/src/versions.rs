//! The versions of tasks, schedules and the settings. Each edit makes a new one, and a change of status does not.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Diff, Draft, FIRST_VERSION, Indexes, KeptEdit, Record};

use super::{
    HistoryKind, State, Task,
    events::{Edited, FleetEvent, emit},
};

/// What every edit of the fleet may say of versions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Revising {
    /// Refuse with CONFLICT unless it is still at this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub if_version: Option<u32>,
    /// Instead of other changes, bring back the values of this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub revert_to: Option<u32>,
}

/// A released view, with the version of what it shows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Versioned<T> {
    #[serde(flatten)]
    pub view: T,
    // A first reply that format 1 stored under an idempotency key has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
}

/// Stored only for what has been edited, and for a task only once its history has lost count.
#[derive(Serialize, Deserialize)]
pub(super) struct Version {
    of: String,
    number: u32,
}

impl Record for Version {
    const KIND: &'static str = "fleet_version";

    fn key(&self) -> String {
        self.of.clone()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Version> for State {
    fn insert(&mut self, version: Arc<Version>) {
        self.versions.insert(version.of.clone(), version.number);
    }

    fn remove(&mut self, key: &str) {
        self.versions.remove(key);
    }
}

/// A record that has versions.
pub trait Editable: Record {
    /// The version that the record itself tells of.
    fn evident_version(&self) -> u32 {
        FIRST_VERSION
    }
}

impl Editable for super::Schedule {}

impl Editable for super::Settings {}

impl Editable for Task {
    fn evident_version(&self) -> u32 {
        // The line of an update that changed nothing has no detail.
        let edits = self.history.iter().filter(|line| line.event == HistoryKind::Updated && line.detail.is_some());
        FIRST_VERSION + edits.count() as u32
    }
}

impl State {
    pub fn version(&self, of: &impl Editable) -> u32 {
        let stored = (!self.versions.is_empty()).then(|| self.versions.get(&KeptEdit::name_of(of))).flatten();
        stored.copied().unwrap_or_else(|| of.evident_version())
    }

    pub fn versioned<T>(&self, of: &impl Editable, view: T) -> Versioned<T> {
        Versioned { view, version: Some(self.version(of)) }
    }
}

/// If anything has changed, makes `new` the version after `old`, keeps what it replaces, and emits the event.
pub(super) fn note_edit<R: Editable, T>(
    draft: &mut Draft<State>,
    (old, new): (&R, &R),
    changes: Diff,
    of: T,
    event: fn(Edited<T>) -> FleetEvent,
) {
    let version = draft.version(old) + u32::from(!changes.is_empty());
    if version != new.evident_version() {
        draft.put(Version { of: KeptEdit::name_of(new), number: version });
    }
    if !changes.is_empty() {
        draft.keep_edit(new, version, &draft.author(), changes.clone());
        emit(draft, event(Edited { of, version, changes }));
    }
}

/// Forgets the version of a record that is being deleted.
pub(super) fn forget_version<R: Editable>(draft: &mut Draft<State>, key: &str) {
    let of = KeptEdit::name_under::<R>(key);
    if draft.versions.contains_key(&of) {
        draft.delete::<Version>(of);
    }
}
