//! The tools that tell what has happened, and what has gone wrong.

use super::{Effect, Tool};
use crate::service::{Service, operation as op};

pub(super) fn tools() -> Vec<Tool> {
    let description = "What happened, oldest first; for a plan, as a stand-up. Pass next as after to go on.";
    vec![
        Tool::of(op::LIST_EVENTS, description, Effect::Reads, Service::list_events),
        Tool::of(
            op::LIST_ALERTS,
            "List what has gone wrong or waits for a person, newest first. An alert stays until its work is done or \
             someone acknowledges it.",
            Effect::Reads,
            Service::list_alerts,
        ),
        Tool::of(
            op::ACKNOWLEDGE_ALERT,
            "End an alert that someone has seen to. It changes no task, and the same cause raises no other.",
            Effect::Ensures,
            Service::acknowledge_alert,
        ),
    ]
}
