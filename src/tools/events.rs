//! The tool that tells what has happened.

use super::{Effect, Tool};
use crate::service::{Service, operation as op};

pub(super) fn tools() -> Vec<Tool> {
    let description = "What happened, oldest first; for a plan, as a stand-up. Pass next as after to go on.";
    vec![Tool::of(op::LIST_EVENTS, description, Effect::Reads, Service::list_events)]
}
