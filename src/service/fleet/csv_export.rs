//! Exporting tasks as CSV.

use std::io::Write;

use super::date_range;
use crate::{
    auth::{Access, Caller},
    base::{BYTE_ORDER_MARK, Timestamp},
    fleet::{Day, PackedTask, Task, sheet_header},
    service::{Scan, Service},
};

impl Service {
    /// Streams the tasks that were due between two dates to `out`, oldest first, and says how many that was. It holds
    /// one page at a time and no transaction, so a slow reader costs the database nothing.
    pub async fn export_csv(
        &self,
        caller: &Caller,
        (from, to): (Option<Day>, Option<Day>),
        mut out: impl Write,
    ) -> anyhow::Result<u64> {
        caller.require(Access::FleetRead)?;
        let state = &self.read(caller).await?.fleet;
        let timezone = self.timezone(state);
        let (from, until) = date_range(&timezone, from, to)?;
        let span = from.unwrap_or(Timestamp::MIN)..until.unwrap_or(Timestamp::MAX);
        // Without the mark, Excel reads the file in the system's legacy encoding.
        out.write_all(BYTE_ORDER_MARK.as_bytes())?;
        let mut sheet = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
        sheet.write_record(sheet_header())?;
        let (mut scan, mut count) = (Scan::prefix("", self.limits().page_size), 0);
        loop {
            let page = self.scan_page::<PackedTask>(caller, scan.clone()).await?;
            for task in page.items.into_iter().map(Task::from).filter(|task| span.contains(&task.due_at())) {
                sheet.write_record(state.sheet_row(caller.tenant(), &timezone, &state.up_to_date(task)))?;
                count += 1;
            }
            scan.after = page.next;
            if scan.after.is_none() {
                break;
            }
        }
        sheet.flush()?;
        Ok(count)
    }
}
