//! What a rule knows of the call that it serves.

use std::time::Duration;

use taskyard_core::{Code, Error, Limits, ProjectId};

use crate::task::Holder;

/// The tasks that one call may drop, reopen, delete or unlink together, which bounds its time on the writer.
pub const MOST_AT_ONCE: usize = 4000;

/// Refuses a call that `does` something to more than [`MOST_AT_ONCE`] tasks.
pub fn too_many(does: &str, advice: &str) -> Error {
    let problem =
        format_args!("This would {does} more than {MOST_AT_ONCE} tasks at once. Nothing was changed. {advice}");
    Error::new(Code::LimitExceeded, problem)
}

/// Who changes which plan, and within what bounds.
pub struct Context<'a> {
    pub project: &'a ProjectId,
    pub by: &'a Holder,
    /// Whether the caller has the scope `plans:plan`.
    pub planner: bool,
    pub limits: &'a Limits,
    /// How long the archive keeps a task, if not for ever.
    pub retention: Option<Duration>,
}
