//! The steps of jobs and their offers.

use serde_json::Value;

use super::{Batch, Row, Step};
use crate::sql::DbResult;

pub(super) const STEPS: &[Step] = &[Step::each("job", name_tasks), Step::each("job_offer", rename_prizes)];

/// An approval's task was named only at the end of its message, in brackets.
fn name_tasks(batch: &mut Batch, rows: Vec<Row>) -> DbResult<()> {
    for row in rows.into_iter().filter(|row| row.live) {
        let mut job: Value = row.read()?;
        let name = || {
            let asked = job["stage"]["running"]["arguments"]["question"].as_str()?;
            let ending = job["questions"]["approval"]["message"].as_str()?.strip_prefix(asked)?;
            Some(ending.trim_start().strip_prefix('(')?.strip_suffix(')')?.to_owned())
        };
        if let Some(name) = name() {
            job["questions"]["approval"]["task_name"] = name.into();
            batch.replace("job", row, &job)?;
        }
    }
    Ok(())
}

fn rename_prizes(batch: &mut Batch, rows: Vec<Row>) -> DbResult<()> {
    for row in rows {
        let mut offer: serde_json::Map<String, Value> = row.read()?;
        if let Some(task) = offer.shift_remove("prize") {
            offer.insert("won".into(), task);
            batch.replace("job_offer", row, &offer)?;
        }
    }
    Ok(())
}
