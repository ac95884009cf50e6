//! The vocabulary that every layer shares.

mod clock;
mod draft;
mod edit;
mod error;
mod event;
mod gauge;
pub mod key;
mod lease;
mod limits;
mod names;
mod page;
mod properties;
mod record;
mod room;
mod steady;
mod text_file;
mod timestamp;
mod written_as_text;

pub use clock::Clock;
pub use draft::{Draft, Indexes, Keeps, Outage, Replay};
pub use edit::{Diff, Edit, FIRST_VERSION, KINDS, KeptEdit, Version, diff, fields_of};
pub use error::{Code, Error, Result, located};
pub use event::{Author, Emitted, Event, FactsSchema, Journal, Stream};
pub use gauge::Gauge;
pub use lease::Lease;
pub use limits::Limits;
pub use names::{InvalidName, ProjectId, Subject, TenantId, canonical_name, clip, excerpt, near, nearest};
pub use page::Page;
pub use properties::{BoardArea, TopicKind, Weight};
pub use record::{Changes, Kind, Listed, Record, RecordKey, Stored};
pub use room::{Held, ReplyBudget, Room};
pub use steady::report_step;
pub use text_file::{BYTE_ORDER_MARK, NotText, decode_text, read_text, text_stream, trim_unseen, without_mark};
pub use timestamp::Timestamp;
