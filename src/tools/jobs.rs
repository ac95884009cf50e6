//! The tool that exists only as a job.

use super::{Effect, Tool};
use crate::{auth::Access, service::jobs::RequestApproval};

pub(super) fn tools() -> Vec<Tool> {
    let description = "Ask a person to approve a step of a task, and wait. Needs MCP Tasks.";
    vec![Tool::waiting::<RequestApproval>(description, Access::PlansWrite, Effect::Writes).only_as_job()]
}
