//! The tools that tell what has happened, and what has gone wrong.

use super::{Effect::*, Tool};
use crate::{Service, auth::Access::*};

pub(super) fn tools() -> Vec<Tool> {
    let description = "What happened, oldest first; for a plan, as a stand-up. Pass next as after to go on.";
    vec![
        Tool::new("list_events", AnyRead, Reads, description, Service::list_events)
            .lean("What happened, as a stand-up."),
        Tool::new(
            "list_alerts",
            AnyRead,
            Reads,
            "List what has gone wrong or waits for a person, newest first. An alert stays until its work is done or \
             someone acknowledges it.",
            Service::list_alerts,
        ),
        Tool::new(
            "acknowledge_alert",
            AnyWrite,
            Ensures,
            "End an alert that someone has seen to. It changes no task, and the same cause raises no other.",
            Service::acknowledge_alert,
        ),
    ]
}
