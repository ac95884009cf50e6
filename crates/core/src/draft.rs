//! What a rule works on: a private copy of one part's state, the time, and a list of changes.

use std::{ops::Deref, sync::Arc};

use uuid::Uuid;

use super::{Author, Changes, Diff, Edit, Emitted, Event, Journal, KeptEdit, Record, Stream, Timestamp};
use crate::{Stored, Version, effort::spend};

/// The steps that it takes to write a record to the database.
const WRITE: usize = 600;

/// A stretch in which no process served, so that nobody could renew a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outage {
    pub from: Timestamp,
    pub until: Timestamp,
}

/// A rule reads the state through `Deref` and changes it only by writing records, so memory and the database
/// cannot drift apart. If the rule fails, the draft is dropped with all that it wrote.
pub struct Draft<'a, S> {
    state: &'a mut S,
    changes: &'a mut Changes,
    /// A draft that is no part of a commit has none.
    journal: Option<&'a mut Journal>,
    now: Timestamp,
}

impl<'a, S> Draft<'a, S> {
    pub fn new(state: &'a mut S, changes: &'a mut Changes, now: Timestamp) -> Self {
        Self { state, changes, journal: None, now }
    }

    pub fn with_journal(self, journal: &'a mut Journal) -> Self {
        Self { journal: Some(journal), ..self }
    }

    /// Whose command this is.
    pub fn author(&self) -> Author {
        self.journal.as_ref().map(|journal| journal.author.clone()).unwrap_or_default()
    }

    /// Says what the rule did. Like a write, it stands or falls with the command.
    pub fn emit(&mut self, stream: Stream, by: Author, event: impl Event + 'static) {
        if let Some(journal) = &mut self.journal {
            journal.events.push(Emitted { stream, by, event: Arc::new(event) });
        }
    }

    /// Keeps what was replaced by the edit that made `version` of a record.
    pub fn keep_edit(&mut self, of: &impl Record, Version(version): Version, by: &Author, changes: Diff) {
        let expires_at = self.journal.as_ref().and_then(|journal| journal.edits_kept).map(|kept| self.now + kept);
        let edit = Edit { version, at: self.now, by: by.to_string(), changes };
        self.put_cold(KeptEdit { of: KeptEdit::name_of(of), edit, expires_at });
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// A new id that sorts after those made before it.
    pub fn ordered_id(&mut self) -> Uuid {
        Uuid::now_v7()
    }

    /// A new id that cannot be guessed.
    pub fn random_id(&mut self) -> Uuid {
        Uuid::new_v4()
    }

    /// Writes a record. Memory keeps it while it is live.
    pub fn put<R: Record>(&mut self, record: R) -> Arc<R>
    where
        S: Keeps<R>,
    {
        spend(WRITE);
        let (key, record) = (record.key(), Arc::new(record));
        S::before_write(self, &key);
        if record.is_live() {
            self.state.insert(record.clone());
        } else {
            self.state.remove(&key);
        }
        self.changes.insert((R::KIND, key), Some(record.clone()));
        record
    }

    pub fn delete<R: Record>(&mut self, key: String)
    where
        S: Keeps<R>,
    {
        spend(WRITE);
        S::before_write(self, &key);
        self.state.remove(&key);
        self.changes.insert((R::KIND, key), None);
    }

    /// Writes a record of a kind that memory never holds.
    pub fn put_cold<R: Record>(&mut self, record: R) {
        debug_assert!(!record.is_live(), "a live {} must be written with put", R::KIND);
        spend(WRITE);
        self.changes.insert((R::KIND, record.key()), Some(Arc::new(record)));
    }

    /// Deletes a record that memory does not hold.
    pub fn delete_cold<R: Record>(&mut self, key: String) {
        spend(WRITE);
        self.changes.insert((R::KIND, key), None);
    }
}

impl<S> Deref for Draft<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.state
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
            /// Takes in a stored row, if it belongs to this part, and gives the record that memory then holds.
            pub fn replay(&mut self, row: $crate::Replay<'_>) -> $crate::Replayed {
                $(if row.kind == <$record as $crate::Record>::KIND {
                    return row.apply::<$record>(self);
                })+
                Ok(None)
            }
        }
    };
}

/// A stored row on its way into memory, when a tenant is loaded or catches up with another process.
#[derive(Clone, Copy, Debug)]
pub struct Replay<'a> {
    pub kind: &'a str,
    pub key: &'a str,
    /// `None` if the record is deleted or not live.
    pub body: Option<&'a str>,
}

pub type Replayed = serde_json::Result<Option<Arc<dyn Stored>>>;

impl Replay<'_> {
    /// Applies the row, which is an `R`, to `state`.
    pub fn apply<R: Record>(self, state: &mut impl Keeps<R>) -> Replayed {
        let Some(body) = self.body else {
            state.remove(self.key);
            return Ok(None);
        };
        let record = Arc::new(serde_json::from_str(body)?);
        state.insert(Arc::clone(&record));
        Ok(Some(record))
    }
}
