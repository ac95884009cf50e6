//! Finished pieces of work. The last task of each repeats what statistics need, and one partial index covers that:
//! a month is read without touching a task's body, and an unfinished task costs it nothing.

use std::{fmt::Display, str::FromStr};

use super::{
    Store,
    sql::{DbError, DbResult, Row, Sql},
};
use crate::{
    base::{Result, TenantId, Timestamp},
    fleet::{Facet, Measures, Status, Tally, Task},
};

const MISSED: &str = "missed";

/// The values of the columns from `work_at` on.
pub(super) fn columns(task: &Task) -> [Sql<'_>; 5] {
    let Some(work) = task.measures().filter(|work| work.status.is_finished()) else {
        return [const { Sql::Null }; 5];
    };
    [
        work.due_at.into(),
        task.origin().task_id.to_string().into(),
        pack(&work).into(),
        task.facet(Facet::Robot).into(),
        task.facet(Facet::TaskType).into(),
    ]
}

/// The measures as one text, since fetching a column costs more than parsing a number. The reason comes last, so it
/// may hold commas.
fn pack(work: &Measures) -> String {
    fn shown(value: Option<impl Display>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let outcome = if work.missed { MISSED } else { work.status.as_str() };
    let (retried, in_slot) = (u8::from(work.retried), shown(work.in_slot.map(u8::from)));
    let (wait, duration, rate) = (shown(work.wait_ms), shown(work.duration_ms), shown(work.completion_rate));
    format!("{outcome},{retried},{in_slot},{wait},{duration},{rate},{}", shown(work.failure))
}

fn unpack(due_at: Timestamp, mut packed: &str) -> Option<Measures<'_>> {
    fn number<T: FromStr>(text: &str) -> Option<Option<T>> {
        if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) }
    }
    let mut next = || {
        let (field, rest) = packed.split_at(packed.bytes().position(|byte| byte == b',')?);
        packed = &rest[1..];
        Some(field)
    };
    let outcome = next()?;
    let status = match outcome {
        "completed" => Status::Completed,
        "failed" => Status::Failed,
        "cancelled" | MISSED => Status::Cancelled,
        _ => return None,
    };
    Some(Measures {
        due_at,
        status,
        missed: outcome == MISSED,
        retried: next()? == "1",
        in_slot: number::<u8>(next()?)?.map(|flag| flag == 1),
        wait_ms: number(next()?)?,
        duration_ms: number(next()?)?,
        completion_rate: number(next()?)?,
        failure: Some(packed).filter(|reason| status == Status::Failed && !reason.is_empty()),
    })
}

fn count(tally: &mut Tally, row: &dyn Row) -> DbResult<()> {
    let packed = row.text(1)?;
    let work = unpack(row.time(0)?, &packed).ok_or_else(|| DbError::Fault("a task's measures are damaged".into()))?;
    if !(tally.has_unfinished() && tally.counted_as_unfinished(&row.text(2)?)) {
        let facet = if tally.facet().is_some() { row.maybe_text(3)? } else { None };
        tally.add(&work, facet.as_deref());
    }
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
            "SELECT work_at, measures, work_id{facet}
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
