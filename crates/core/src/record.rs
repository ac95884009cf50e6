//! The unit of storage, as the rules see it: a typed record under a key.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};

use super::{BoardArea, Timestamp, TopicKind};

/// Something that is stored. Its JSON form and its key are the storage format, so a change to either needs a step in
/// the store's upgrader.
pub trait Record: Listed + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Unique among all record types.
    const KIND: &'static str;

    /// The topics whose waits and jobs are looked at again when one is written or deleted.
    const WAKES: &'static [TopicKind] = &[];

    /// The topics that may then read differently, whose subscribers are told.
    const CHANGES: &'static [TopicKind] = &[];

    /// What the board then reads again. By default, `fleet_*` is shown with the fleet and `plan_*` with plans.
    const SHOWN_IN: &'static [BoardArea] = BoardArea::of_part(Self::KIND);

    /// Unique within the tenant and the kind. Stored records can be scanned in key order, by prefix.
    fn key(&self) -> String;

    /// Whether memory holds it. The database holds the rest.
    fn is_live(&self) -> bool;

    /// When the store may delete it, once it is not live.
    fn expires_at(&self) -> Option<Timestamp> {
        None
    }

    /// The bytes of memory that it takes while it is live, with its entries in the indexes, given those of its JSON.
    fn weight(&self, json: usize) -> usize {
        2 * json + 500
    }

    /// Whether it is unfinished work. A tenant that is full may have less of that, and no more.
    fn is_work(&self) -> bool {
        false
    }
}

/// What [`kinds!`](crate::kinds) and [`records!`](crate::records) give a type, so that no record can be left out of them.
pub trait Listed {}

/// What is known of a kind of record from its name alone. [`Record`] explains each field.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub wakes: &'static [TopicKind],
    pub changes: &'static [TopicKind],
    pub shown_in: &'static [BoardArea],
    /// Reads a stored body as the kind's type, and drops it.
    pub read: fn(&str) -> serde_json::Result<()>,
}

impl Kind {
    pub const fn of<R: Record>() -> Self {
        Self {
            name: R::KIND,
            wakes: R::WAKES,
            changes: R::CHANGES,
            shown_in: R::SHOWN_IN,
            read: |body| serde_json::from_str::<R>(body).map(drop),
        }
    }
}

/// Declares `KINDS`, a list of kinds of record.
#[macro_export]
macro_rules! kinds {
    ($visible:vis KINDS: $($record:ty),+ $(,)?) => {
        $(impl $crate::Listed for $record {})+

        $visible const KINDS: &[$crate::Kind] = &[$($crate::Kind::of::<$record>()),+];
    };
}

/// A [`Record`] of any kind.
pub trait Stored: Any + Send + Sync {
    fn to_json(&self) -> serde_json::Result<String>;
    fn live(&self) -> bool;
    fn expiry(&self) -> Option<Timestamp>;
    fn weighs(&self, json: usize) -> usize;
    fn is_unfinished_work(&self) -> bool;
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

    fn weighs(&self, json: usize) -> usize {
        self.weight(json)
    }

    fn is_unfinished_work(&self) -> bool {
        self.is_live() && self.is_work()
    }
}

/// A record's kind and key.
pub type RecordKey = (&'static str, String);

/// What was written, with `None` for a deletion. The last write to a key wins.
pub type Changes = BTreeMap<RecordKey, Option<Arc<dyn Stored>>>;
