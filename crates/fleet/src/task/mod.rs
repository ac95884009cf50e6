//! Tasks: the record, its life from creation to its last retry, and what callers send and see.

mod args;
mod editing;
mod evidence;
pub(super) mod life;
pub(super) mod packed;
mod record;
mod replies;
mod reported_times;
mod retries;
pub(super) mod unworked;

pub use args::*;
pub use editing::{TaskEdit, edit_task, set_task_fields, update_task};
pub use evidence::{Evidence, KeptEvidence, Proof};
pub use life::{Changed, create_task, update_status};
pub use packed::PackedTask;
pub use record::{
    Actor, Ending, HistoryKind, HistoryLine, Metadata, Origin, Outcome, Retry, Run, Status, Task, TaskType,
};
pub(super) use record::{DEFAULT_ESTIMATE_MINUTES, DEFAULT_PRIORITY};
pub use replies::*;
pub use retries::{Again, queue_again};
