//! Rules for doing the work: taking, checking, reviewing, dropping and reopening tasks.

pub(crate) mod blocking;
pub mod deferrals;
pub mod dropping;
pub mod execution;
pub mod leases;
pub mod news;
pub mod notes;
pub mod reopening;
pub mod review;
mod saving;
pub mod tree;
