//! The protocol on the wire: both generations of Tasks, subscriptions, sessions and stdio.

#[path = "../support/mod.rs"]
mod support;

mod approvals;
mod durability;
mod endpoint;
mod extension;
mod fixtures;
mod peer;
mod resources;
mod stdio;
mod subscriptions;
mod tasks;
mod transcript;
mod waiting;
mod work;
