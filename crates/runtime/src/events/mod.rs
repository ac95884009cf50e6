//! The event log: the order of events, their stored form, cursors and filters. It never looks inside an event.

mod cursor;
mod filter;
mod stored;

pub use cursor::{Cursor, Place};
pub use filter::Filter;
pub use stored::{Area, Chunk, EventView, chunks};

taskyard_core::kinds!(pub KINDS: Chunk);
