//! Finished pieces of work. The last task of each repeats what statistics need, and one partial index covers that:
//! a month is read without touching a task's body, and an unfinished task costs it nothing.

use taskyard_core::{Result, TenantId};
use taskyard_fleet::{Facet, Facets, Tally};

use super::{
    Store,
    fleet_table::unpack,
    sql::{DbError, DbResult, Row, list},
};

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
