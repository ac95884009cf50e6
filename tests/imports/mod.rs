//! `taskyard import` from other trackers, and `export markdown`, on the built binary.

mod backlog;
mod beads;
mod checklist;
mod desk;
mod markdown;
mod merging;
mod old_ids;
mod refusals;
mod taskmaster;
