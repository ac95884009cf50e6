//! Finished pieces of work. The last task of each repeats what statistics need in narrow columns, and one partial
//! index covers them: a month is read without touching a task's body, and an unfinished task costs it nothing.

use super::{
    Store,
    sql::{DbError, DbResult, Row, Sql},
};
use crate::{
    base::{Result, TenantId},
    fleet::{Facet, Measures, Status, Tally, Task},
};

const MISSED: &str = "missed";

/// The values of the columns from `work_at` on.
pub(super) fn columns(task: &Task) -> [Sql<'_>; 11] {
    let Some(work) = task.measures().filter(|work| work.status.is_finished()) else {
        return [const { Sql::Null }; 11];
    };
    [
        work.due_at.into(),
        task.origin().task_id.to_string().into(),
        if work.missed { MISSED } else { work.status.as_str() }.into(),
        work.retried.into(),
        work.wait_ms.into(),
        work.in_slot.into(),
        work.duration_ms.into(),
        work.completion_rate.into(),
        work.failure.into(),
        task.facet(Facet::Robot).into(),
        task.facet(Facet::TaskType).into(),
    ]
}

fn count(tally: &mut Tally, row: &dyn Row) -> DbResult<()> {
    let outcome = row.text(2)?;
    let status = match &*outcome {
        "completed" => Status::Completed,
        "failed" => Status::Failed,
        "cancelled" | MISSED => Status::Cancelled,
        other => return Err(DbError::Fault(format!("{other} is not an outcome"))),
    };
    let failure = if status == Status::Failed { row.maybe_text(8)? } else { None };
    let work = Measures {
        due_at: row.time(0)?,
        status,
        missed: outcome == MISSED,
        retried: row.int(3)? == 1,
        wait_ms: row.maybe_int(4)?,
        in_slot: row.maybe_int(5)?.map(|flag| flag == 1),
        duration_ms: row.maybe_int(6)?,
        completion_rate: if let Sql::Real(rate) = row.get(7)? { Some(rate) } else { None },
        failure: failure.as_deref(),
    };
    let facet = if tally.facet().is_some() { row.maybe_text(9)? } else { None };
    tally.add_finished(&row.text(1)?, &work, facet.as_deref());
    Ok(())
}

impl Store {
    /// Adds the finished work of its span to a tally.
    pub async fn tally_finished_work(&self, id: &TenantId, mut tally: Tally) -> Result<Tally> {
        let facet = match tally.facet() {
            None => "",
            Some(Facet::Zone) => ", zone_id",
            Some(Facet::Robot) => ", worker",
            Some(Facet::TaskType) => ", task_type",
        };
        let sql = format!(
            "SELECT work_at, work_id, outcome, retried, wait_ms, in_slot, duration_ms, rate, failure{facet}
             FROM fleet_tasks WHERE tenant = $1 AND work_at >= $2 AND work_at < $3 ORDER BY work_at"
        );
        self.query(id, move |db, id| {
            let span = tally.span();
            db.query(&sql, &[id.into(), span.start.into(), span.end.into()], &mut |row| count(&mut tally, row))?;
            Ok(tally)
        })
        .await
    }
}
