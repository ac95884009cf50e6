//! The tool that exists only as a job.

use super::{Effect, Tool};
use crate::service::{jobs::RequestApproval, operation as op};

pub(super) fn tools() -> Vec<Tool> {
    let description = "Ask a person to approve a step of a task, and wait. Needs MCP Tasks.";
    vec![Tool::of_wait::<RequestApproval>(op::REQUEST_APPROVAL, description, Effect::Writes).only_as_job()]
}
