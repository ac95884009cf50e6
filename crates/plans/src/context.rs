//! What a rule knows of the call that it serves.

use std::time::Duration;

use taskyard_core::{Limits, ProjectId};

use crate::task::Holder;

/// Who changes which plan, and within what bounds.
pub struct Context<'a> {
    pub project: &'a ProjectId,
    pub by: &'a Holder,
    pub limits: &'a Limits,
    /// How long the archive keeps a task, if not for ever.
    pub retention: Option<Duration>,
}
