//! Tasks: the record, its life from creation to its last retry, and what callers send and see.

mod args;
mod editing;
pub(super) mod life;
mod packed;
mod record;
mod replies;

pub use args::*;
pub use editing::update_task;
pub(crate) use editing::{TaskEdit, set_task_fields};
pub use life::{Changed, create_task, update_status};
pub(crate) use packed::PackedTask;
pub use record::{
    Actor, Ending, HistoryKind, HistoryLine, Metadata, Origin, Outcome, Retry, Run, Status, Task, TaskType,
};
pub(super) use record::{DEFAULT_ESTIMATE_MINUTES, DEFAULT_PRIORITY};
pub use replies::*;
