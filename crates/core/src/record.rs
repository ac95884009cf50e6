//! The unit of storage, as the rules see it: a typed record under a key.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};

use super::{BoardArea, Draft, Listed, Timestamp, TopicKind, Weight};

/// Something that is stored. Its JSON form and its key are the storage format, so a change to either needs a step in
/// the store's upgrader.
pub trait Record: Listed + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Unique among all record types.
    const KIND: &'static str;

    const WEIGHT: Weight = Weight::USUAL;

    /// Whether a new one is new work, which a tenant whose memory is full is refused.
    const IS_WORK: bool = false;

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
}

/// A part's state, for each kind of live record that it holds and indexes.
pub trait Keeps<R: Record> {
    /// Adds a live record, or replaces the one with its key.
    fn insert(&mut self, record: Arc<R>);

    /// Forgets a record that was deleted or is no longer live. It may never have been held.
    fn remove(&mut self, key: &str);

    #[doc(hidden)]
    fn before_write(_: &mut Draft<Self>, _key: &str)
    where
        Self: Sized,
    {
    }
}

/// How a part's state indexes one kind of live record. [`records!`](crate::records) makes it a [`Keeps`].
pub trait Indexes<R: Record> {
    fn insert(&mut self, record: Arc<R>);

    fn remove(&mut self, key: &str);

    /// Deletes the records that a write or a deletion of this one makes obsolete.
    fn before_write(_: &mut Draft<Self>, _key: &str)
    where
        Self: Sized,
    {
    }
}

/// Lists a part's kinds of record as `KINDS`: those that its state keeps in memory, and those that it never does. The one
/// list lets a draft write each live kind and replays each from the database, so code that writes a kind which is not
/// replayed does not compile.
#[macro_export]
macro_rules! records {
    ($state:ty; live: $($record:ty),+ $(; cold: $($cold:ty),+)? $(;)?) => {
        $crate::kinds!(pub KINDS: $($record,)+ $($($cold),+)?);

        $(impl $crate::Keeps<$record> for $state {
            fn insert(&mut self, record: std::sync::Arc<$record>) {
                $crate::Indexes::<$record>::insert(self, record);
            }

            fn remove(&mut self, key: &str) {
                $crate::Indexes::<$record>::remove(self, key);
            }

            fn before_write(draft: &mut $crate::Draft<Self>, key: &str) {
                <Self as $crate::Indexes<$record>>::before_write(draft, key);
            }
        })+

        impl $state {
            /// Takes in a stored row, if it belongs to this part.
            pub fn replay(&mut self, row: $crate::Replay<'_>) -> serde_json::Result<()> {
                $(row.apply::<$record>(self)?;)+
                Ok(())
            }
        }
    };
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
