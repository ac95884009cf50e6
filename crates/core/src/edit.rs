//! What an edit replaced. Each edit of a task, a schedule or the fleet's settings makes a new version, and keeps the
//! old values, so that any version can be brought back.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Record, Timestamp, key};

// How often something has been edited, counted from 1. A doc comment would show in every schema that has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Version(pub u32);

impl Version {
    pub const FIRST: Self = Self(1);

    pub fn is_first(&self) -> bool {
        *self == Self::FIRST
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Default for Version {
    fn default() -> Self {
        Self::FIRST
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub from: Value,
    pub to: Value,
}

impl Change {
    /// Whether it left nothing where there was something.
    pub fn clears(&self) -> bool {
        let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        is_empty(&self.to) && !is_empty(&self.from)
    }
}

/// The fields that differ, by name.
pub type Diff = BTreeMap<String, Change>;

/// The fields of a struct.
pub fn fields_of(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

/// Compares two values of a struct that writes all of its fields.
pub fn diff<T: Serialize>(old: &T, new: &T) -> Diff {
    let pairs = fields_of(old).into_iter().zip(fields_of(new).into_values());
    pairs.filter(|((_, from), to)| from != to).map(|((name, from), to)| (name, Change { from, to })).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// The version that it made.
    pub version: u32,
    pub at: Timestamp,
    pub by: String,
    pub changes: Diff,
}

#[derive(Serialize, Deserialize)]
pub struct KeptEdit {
    /// What was edited: see [`KeptEdit::name_of`].
    pub of: String,
    pub edit: Edit,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl KeptEdit {
    /// Names a record among those of every kind.
    pub fn name_of<R: Record>(record: &R) -> String {
        Self::name_under::<R>(&record.key())
    }

    pub(crate) fn name_under<R: Record>(key: &str) -> String {
        format!("{}/{key}", R::KIND)
    }

    pub fn key_of(of: &str, version: u32) -> String {
        key::under(of, format_args!("{version:010}"))
    }
}

crate::kinds!(pub KINDS: KeptEdit);

impl Record for KeptEdit {
    const KIND: &'static str = "edit";

    fn key(&self) -> String {
        Self::key_of(&self.of, self.edit.version)
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}
