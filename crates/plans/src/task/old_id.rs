//! What an imported task was called in the tracker that it came from.
//!
//! Trackers reuse their ids, and two in one project have the same ones, so an old id works as a second name.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Task, position_in};

/// The task's field that has its [`Origin`].
const FIELD: &str = "importedFrom";

#[derive(Serialize)]
pub(crate) struct Origin<'a> {
    /// As `taskyard import` calls it.
    pub tracker: &'a str,
    pub id: &'a str,
    /// A fuller or plainer form of the id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<&'a str>,
    /// Those that mean nothing here.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
}

pub(crate) fn fold(id: &str) -> String {
    id.trim().to_lowercase()
}

/// How an old id is given here. One that looks like a key has its tracker before it, since a key means only its task.
pub(crate) fn usable(tracker: &str, id: &str) -> String {
    if position_in(id).is_some() { format!("{tracker}:{id}") } else { id.to_owned() }
}

impl Task {
    pub(crate) fn set_origin(&mut self, origin: Origin<'_>) {
        self.extra.insert(FIELD.to_owned(), json!(origin));
    }

    fn origin(&self, field: &str) -> Option<&str> {
        self.extra.get(FIELD)?.get(field)?.as_str()
    }

    pub(crate) fn tracker(&self) -> Option<&str> {
        self.origin("tracker")
    }

    /// As its tracker wrote it.
    pub(crate) fn old_id(&self) -> Option<&str> {
        self.origin("id")
    }

    /// Its old id in each form that names it.
    pub(crate) fn old_id_forms(&self) -> Vec<String> {
        let Some(tracker) = self.tracker() else { return Vec::new() };
        self.old_id().into_iter().chain(self.origin("alias")).map(|id| usable(tracker, id)).collect()
    }

    /// The same for an index.
    pub(crate) fn old_ids(&self) -> Vec<String> {
        self.old_id_forms().iter().map(|id| fold(id)).collect()
    }

    pub(crate) fn had_id(&self, given: &str) -> bool {
        self.old_ids().iter().any(|id| *id == fold(given))
    }

    /// Whether that is its name or its old id.
    pub fn is_called(&self, given: &str) -> bool {
        self.name.trim() == given || self.had_id(given)
    }
}
