//! The unit of storage, as the rules see it: a typed record under a key.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};

use super::Timestamp;

/// Something that is stored. Its JSON form and its key are the storage format: add fields with defaults, and
/// rename nothing.
pub trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Unique among all record types.
    const KIND: &'static str;

    /// Unique within the tenant and the kind. Stored records can be scanned in key order, by prefix.
    fn key(&self) -> String;

    /// Whether memory holds it. The database holds the rest.
    fn is_live(&self) -> bool;

    /// When the store may delete it, once it is not live.
    fn expires_at(&self) -> Option<Timestamp> {
        None
    }
}

/// A part's state, for each kind of live record that it holds and indexes.
pub trait Keeps<R: Record> {
    /// Adds a live record, or replaces the one with its key.
    fn insert(&mut self, record: Arc<R>);

    /// Forgets a record that was deleted or is no longer live. It may never have been held.
    fn remove(&mut self, key: &str);
}

/// A [`Record`] of any kind.
pub trait Stored: Any + Send + Sync {
    fn to_json(&self) -> serde_json::Result<String>;
    fn live(&self) -> bool;
    fn expiry(&self) -> Option<Timestamp>;
}

impl<R: Record> Stored for R {
    fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn live(&self) -> bool {
        self.is_live()
    }

    fn expiry(&self) -> Option<Timestamp> {
        self.expires_at()
    }
}

/// A record's kind and key.
pub type RecordKey = (&'static str, String);

/// What was written, with `None` for a deletion. The last write to a key wins.
pub type Changes = BTreeMap<RecordKey, Option<Arc<dyn Stored>>>;

/// A stored row on its way into memory, when a tenant is loaded or catches up with another process.
#[derive(Clone, Copy, Debug)]
pub struct Replay<'a> {
    pub kind: &'a str,
    pub key: &'a str,
    /// `None` if the record is deleted or not live.
    pub body: Option<&'a str>,
}

impl Replay<'_> {
    /// Applies the row to `state` if it is an `R`.
    pub fn apply<R: Record>(self, state: &mut impl Keeps<R>) -> serde_json::Result<()> {
        if self.kind == R::KIND {
            match self.body {
                Some(body) => state.insert(Arc::new(serde_json::from_str(body)?)),
                None => state.remove(self.key),
            }
        }
        Ok(())
    }
}
