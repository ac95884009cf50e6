//! The tool that asks a person.

use super::{Effect, Tool};
use crate::service::{jobs::AskApproval, operation as op};

pub(super) fn tools() -> Vec<Tool> {
    let description = "Ask a person to approve a step of a task, and wait. If it is pending, repeat the call.";
    vec![Tool::of_wait::<AskApproval>(op::REQUEST_APPROVAL, description, Effect::Writes)]
}
