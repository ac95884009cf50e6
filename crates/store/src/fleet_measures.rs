//! Finished pieces of work. The last task of each repeats what statistics need, and one partial index covers that:
//! a month is read without touching a task's body, and an unfinished task costs it nothing.

use std::{fmt::Display, str::FromStr};

use taskyard_core::{Result, TenantId, Timestamp};
use taskyard_fleet::{Day, Facet, Facets, Measures, Status, Tally, Task, Verdict, Work};

use super::{
    Store,
    sql::{DbError, DbResult, Row, Sql, list},
};

const MISSED: &str = "missed";

/// The values of the columns from `work_at` on.
pub(super) fn columns(task: &Task) -> [Sql<'_>; 5] {
    let Some(work) = task.work().filter(|work| work.measures.status.is_finished()) else {
        return [const { Sql::Null }; 5];
    };
    [
        work.measures.due_at.into(),
        task.origin().task_id.to_string().into(),
        pack(&work).into(),
        task.facet(Facet::Robot).into(),
        task.facet(Facet::TaskType).into(),
    ]
}

/// The measures as one text, since fetching a column costs more than parsing a number. The cause comes last, so it
/// may hold commas.
fn pack(Work { measures: work, contracted_for, verdict, cause }: &Work) -> String {
    fn shown(value: Option<impl Display>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let outcome = if work.missed { MISSED } else { work.status.as_str() };
    let (retried, in_slot) = (u8::from(work.retried), shown(work.in_slot.map(u8::from)));
    let (wait, duration, rate) = (shown(work.wait_ms), shown(work.duration_ms), shown(work.completion_rate));
    let (verdict, date) = (*verdict as u8, shown(contracted_for.map(|day| day.days_since(Day::MIN))));
    format!("{verdict},{date},{outcome},{retried},{in_slot},{wait},{duration},{rate},{cause}")
}

fn unpack(due_at: Timestamp, mut packed: &str) -> Option<Work<'_>> {
    fn number<T: FromStr>(text: &str) -> Option<Option<T>> {
        if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) }
    }
    let mut next = || {
        let (field, rest) = packed.split_at(packed.bytes().position(|byte| byte == b',')?);
        packed = &rest[1..];
        Some(field)
    };
    let verdict = Verdict::from_repr(number(next()?)??)?;
    let contracted_for = number::<i32>(next()?)?.map(|days| Day::MIN + days);
    let outcome = next()?;
    let status = match outcome {
        "completed" => Status::Completed,
        "failed" => Status::Failed,
        "cancelled" | MISSED => Status::Cancelled,
        _ => return None,
    };
    let measures = Measures {
        due_at,
        status,
        missed: outcome == MISSED,
        retried: next()? == "1",
        in_slot: number::<u8>(next()?)?.map(|flag| flag == 1),
        wait_ms: number(next()?)?,
        duration_ms: number(next()?)?,
        completion_rate: number(next()?)?,
        failure: Some(packed).filter(|reason| status == Status::Failed && !reason.is_empty()),
    };
    Some(Work { measures, contracted_for, verdict, cause: packed.into() })
}

/// What is fetched of each row after its time and its measures.
#[derive(Clone, Copy)]
struct Wanted {
    first_task: bool,
    facets: [bool; 3],
}

impl Wanted {
    const FACETS: [(Facet, &str); 3] =
        [(Facet::Zone, "zone_id"), (Facet::Robot, "worker"), (Facet::TaskType, "task_type")];

    fn by(tally: &Tally) -> Self {
        Self { first_task: tally.needs_first_task(), facets: Self::FACETS.map(|(facet, _)| tally.needs(facet)) }
    }

    fn columns(self) -> String {
        let facets = self.facets.into_iter().zip(Self::FACETS.map(|(_, column)| column));
        list(
            [(self.first_task, "work_id")]
                .into_iter()
                .chain(facets)
                .map(|(is, column)| if is { column } else { "NULL" }.to_owned()),
        )
    }
}

fn count(tally: &mut Tally, wanted: Wanted, row: &dyn Row) -> DbResult<()> {
    let packed = row.text(1)?;
    let work = unpack(row.time(0)?, &packed).ok_or_else(|| DbError::Fault("a task's measures are damaged".into()))?;
    let text = |is_wanted: bool, column| if is_wanted { row.maybe_text(column) } else { Ok(None) };
    let first_task = text(wanted.first_task, 2)?.unwrap_or_default();
    if !(tally.has_unfinished() && tally.counted_as_unfinished(&first_task)) {
        let (zone, robot, task_type) =
            (text(wanted.facets[0], 3)?, text(wanted.facets[1], 4)?, text(wanted.facets[2], 5)?);
        let (zone, robot, task_type) = (zone.as_deref(), robot.as_deref(), task_type.as_deref());
        tally.add_work(work, &Facets { first_task: &first_task, zone, robot, task_type });
    }
    Ok(())
}

impl Store {
    /// Adds the finished work of its span to a tally.
    pub async fn tally_finished_work(&self, id: &TenantId, mut tally: Tally) -> Result<Tally> {
        let wanted = Wanted::by(&tally);
        let sql = format!(
            "SELECT work_at, measures, {} FROM fleet_tasks WHERE tenant = $1 AND work_at >= $2 AND work_at < $3
             ORDER BY work_at",
            wanted.columns()
        );
        self.query(id, move |db, id| {
            let span = tally.span();
            let params = [id.into(), span.start.into(), span.end.into()];
            db.query(&sql, &params, &mut |row| count(&mut tally, wanted, row))?;
            Ok(tally)
        })
        .await
    }
}
