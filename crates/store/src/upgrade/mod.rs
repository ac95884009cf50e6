//! Brings records of formats 1 and 2 to format 3. No other code knows an old shape.
//!
//! The work is a list of steps, each of which walks one kind of record in key order. A transaction does a few thousand
//! records and notes how far it came, so a step sees each record exactly once, whoever is killed and however many
//! processes take turns. A process serves only once nothing is left.

mod batch;
mod fleet;
mod plans;
mod run;
mod runtime;

use batch::{Batch, Row};
pub use run::LOG_TARGET;
pub(crate) use run::finish;

use crate::sql::DbResult;

/// What is done to each tenant's records of one kind.
struct Step {
    kind: &'static str,
    /// With none, the records are deleted.
    change: Option<Change>,
}

type Change = fn(&mut Batch, Vec<Row>) -> DbResult<()>;

impl Step {
    /// Gives `change` the records of a kind, some at a time and expired ones too. It goes by their shape, since a
    /// database of format 2 may hold records that format 1 wrote.
    const fn each(kind: &'static str, change: Change) -> Self {
        Self { kind, change: Some(change) }
    }

    /// Deletes what is left of a kind that format 3 does not have.
    const fn delete(kind: &'static str) -> Self {
        Self { kind, change: None }
    }
}

fn steps() -> impl Iterator<Item = &'static Step> {
    [fleet::STEPS, plans::STEPS, runtime::STEPS].into_iter().flatten()
}

/// Whether an older format may have stored this kind in another shape.
pub(crate) fn changes(kind: &str) -> bool {
    steps().any(|step| step.kind == kind)
}
