//! Tasks: the record, its life from creation to its last retry, and what callers send and see.

mod args;
pub(super) mod life;
mod record;
mod replies;

pub use args::*;
pub use life::{Changed, create_task, update_status, update_task};
pub use record::{
    Actor, Ending, HistoryKind, HistoryLine, Metadata, Origin, Outcome, Retry, Run, Status, Task, TaskType,
};
pub(super) use record::{DEFAULT_ESTIMATE_MINUTES, DEFAULT_PRIORITY};
pub use replies::*;
