//! The event log: the order of a tenant's events, how they are stored, and which of them a reader wants.
//!
//! The other parts' rules emit the events, and this one never looks inside their types.

mod cursor;
mod filter;
mod stored;

pub(crate) use cursor::{Cursor, Place};
pub(crate) use filter::Filter;
pub(crate) use stored::{Area, Chunk, EventView, chunks};
