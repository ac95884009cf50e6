//! Plans from other trackers.
//!
//! Each format has a reader, which gets text and gives items. `batch` gives those their ids and finds what their
//! links mean, as `shrimp` does for its own. All then go through `merge`.

pub mod backlog;
mod batch;
pub mod beads;
pub mod checklist;
mod cycles;
mod fields;
mod format;
mod item;
mod json;
mod lines;
mod merge;
mod newcomer;
mod remark;
pub mod shrimp;
pub mod taskmaster;
mod telling;

use aws_lc_rs::digest;
pub use batch::{Batch, Outcome};
pub use format::Format;
pub use item::Reading;
pub use merge::Known;
pub use remark::Remark;
use serde_json::json;

use crate::task::TaskId;

/// An id that Shrimp's tools accept, and that is the same on every run, so that a second run adds nothing.
fn derived_id(from: &[&str]) -> TaskId {
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&digest::digest(&digest::SHA256, json!(from).to_string().as_bytes()).as_ref()[..16]);
    TaskId::from_uuid(uuid::Builder::from_random_bytes(bytes).into_uuid())
}
