//! Tasks and the service report as CSV.

use std::{io::Write, pin::pin};

use futures::{Stream, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;
use taskyard_core::{BYTE_ORDER_MARK, Error, Result, Timestamp};
use taskyard_fleet::{BuildingId, Day, GetReport, Task, report_sheet, sheet_header};

use super::date_range;
use crate::{
    Scan, Service,
    auth::{Access, Caller},
};

/// Which tasks to export: those that were due between two dates.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportQuery {
    building_id: Option<BuildingId>,
    date_from: Option<Day>,
    date_to: Option<Day>,
}

/// Part of a file, and how many tasks it has.
pub(crate) type Chunk = (Vec<u8>, u64);

fn written(start: &str, rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<[u8]>>>) -> Result<Vec<u8>> {
    let mut sheet = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::from(start));
    rows.into_iter().try_for_each(|row| sheet.write_record(row)).map_err(Error::internal)?;
    sheet.into_inner().map_err(Error::internal)
}

/// Without the mark, Excel reads a file in the system's legacy encoding.
const START: &str = BYTE_ORDER_MARK;

impl Service {
    /// Streams the tasks that were due between two dates to `out`, oldest first, and says how many that was.
    pub async fn export_csv(
        &self,
        caller: &Caller,
        (date_from, date_to): (Option<Day>, Option<Day>),
        mut out: impl Write,
    ) -> anyhow::Result<u64> {
        let mut chunks = pin!(self.tasks_csv(caller, ExportQuery { building_id: None, date_from, date_to }).await?);
        let mut count = 0;
        while let Some((bytes, tasks)) = chunks.try_next().await? {
            out.write_all(&bytes)?;
            count += tasks;
        }
        out.flush()?;
        Ok(count)
    }

    /// It holds one page at a time and no transaction, so a slow reader costs the database nothing.
    pub async fn tasks_csv(
        &self,
        caller: &Caller,
        query: ExportQuery,
    ) -> Result<impl Stream<Item = Result<Chunk>> + use<>> {
        caller.require(Access::FleetRead)?;
        let (service, caller, state) = (self.clone(), caller.clone(), self.read(caller).await?.fleet.clone());
        state.require_building(query.building_id.as_ref())?;
        let timezone = self.timezone(&state);
        let (from, until) = date_range(&timezone, query.date_from, query.date_to)?;
        let span = from.unwrap_or(Timestamp::MIN)..until.unwrap_or(Timestamp::MAX);
        Ok(async_stream::try_stream! {
            yield (written(START, [sheet_header()])?, 0);
            let mut scan = Scan::prefix("", service.limits().page_size);
            loop {
                let page = service.scan_page::<Task>(&caller, scan.clone()).await?;
                let building_of = |task: &Task| state.zone(&task.zone_id).and_then(|zone| zone.building_id.as_ref());
                let is_there = |task: &Task| query.building_id.as_ref().is_none_or(|id| building_of(task) == Some(id));
                let mut tasks = page.items;
                tasks.retain(|task| span.contains(&task.due_at()) && is_there(task));
                let count = tasks.len() as u64;
                let row = |task| state.sheet_row(caller.tenant(), &timezone, &state.up_to_date(task));
                let rows = tasks.into_iter().map(row);
                yield (written("", rows)?, count);
                scan.after = page.next;
                if scan.after.is_none() {
                    break;
                }
            }
        })
    }

    /// The service report, with every exception.
    pub async fn report_csv(&self, caller: &Caller, args: GetReport) -> Result<Vec<u8>> {
        self.report_as(caller, args, usize::MAX, |report| written(START, report_sheet(&report))).await?
    }
}
