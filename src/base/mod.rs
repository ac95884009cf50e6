//! The vocabulary that every layer shares. It imports nothing else from this crate.

mod clock;
mod course;
mod draft;
mod edit;
mod error;
mod event;
mod gauge;
pub(crate) mod key;
mod lease;
mod limits;
mod names;
mod page;
mod record;
mod room;
mod text_file;
mod timestamp;
mod with;
mod written_as_text;

pub use clock::Clock;
pub(crate) use course::report_step;
pub use draft::{Draft, Outage};
pub(crate) use edit::{Diff, Edit, FIRST_VERSION, KeptEdit, diff, fields_of};
pub use error::{Code, Error, Result};
pub(crate) use event::{Author, Emitted, Event, FactsSchema, Journal, Logged, Stream, event_types};
pub(crate) use gauge::Gauge;
pub use lease::Lease;
pub use limits::Limits;
pub use names::{InvalidName, ProjectId, Subject, TenantId, canonical_name, clip, excerpt, nearest};
pub(crate) use names::{name_type, near};
pub(crate) use page::Page;
pub use record::{Changes, Keeps, Record, RecordKey, Replay, Stored};
pub(crate) use record::{Indexes, live_records};
pub(crate) use room::{Held, ReplyBudget, Room};
pub(crate) use text_file::{BYTE_ORDER_MARK, read_text, text_stream, trim_unseen, without_mark};
pub use text_file::{NotText, decode_text};
pub use timestamp::Timestamp;
pub(crate) use with::{With, located};
pub(crate) use written_as_text::written_as_text;
// A released name.
pub use self::Keeps as Holds;
