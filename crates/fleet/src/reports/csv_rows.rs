//! Tasks and the service report as the rows of a spreadsheet.

use taskyard_core::{TenantId, Timestamp, fields_of};

use super::service_report::{Parts, ServiceReport};
use crate::{
    calendar::Tz,
    records::{Metadata, Task},
    state::State,
    task::TaskSummary,
};

/// Excel spills a longer cell into the next row, where its rest could start a formula.
const CELL_UNITS: usize = 32_000;
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

struct Source<'a> {
    state: &'a State,
    timezone: &'a Tz,
    task: &'a Task,
    view: TaskSummary,
}

impl Source<'_> {
    fn local(&self, instant: Option<Timestamp>) -> String {
        instant.map(|at| local(self.timezone, at)).unwrap_or_default()
    }
}

/// Spreadsheets read a date and time only without an offset.
fn local(timezone: &Tz, at: Timestamp) -> String {
    timezone.local(at).replace('T', " ").chars().take(19).collect()
}

type Column = (&'static str, fn(&Source) -> String);

const COLUMNS: [Column; 31] = [
    ("task_id", |row| row.view.task_id.to_string()),
    ("zone_id", |row| text(Some(&row.view.zone_id))),
    ("zone_name", |row| text(row.view.zone_name.as_ref())),
    ("building_id", |row| text(row.state.zone(&row.view.zone_id).and_then(|zone| zone.building_id.as_ref()))),
    ("task_type", |row| row.view.task_type.as_str().into()),
    ("status", |row| row.view.status.to_string()),
    ("outcome", |row| text(row.view.outcome)),
    ("priority", |row| row.view.priority.to_string()),
    ("scheduled_start", |row| row.local(row.view.scheduled_start)),
    ("scheduled_end", |row| row.local(row.view.scheduled_end)),
    ("actual_start", |row| row.local(row.view.actual_start)),
    ("actual_end", |row| row.local(row.view.actual_end)),
    ("duration_seconds", |row| {
        text(row.view.actual_start.zip(row.view.actual_end).map(|(start, end)| end.since(start).as_secs()))
    }),
    ("robot_id", |row| text(row.view.assigned_robot_id.as_ref())),
    ("robot_name", |row| text(row.view.assigned_robot_name.as_ref())),
    ("completion_rate", |row| text(row.view.completion_rate)),
    ("failure_reason", |row| text(row.view.failure_reason.as_ref())),
    ("attempt", |row| row.view.attempt.to_string()),
    ("first_task_id", |row| row.task.origin().task_id.to_string()),
    ("schedule_id", |row| text(row.view.schedule_id)),
    ("notes", |row| text(row.view.notes.as_ref())),
    ("metadata", |row| text(row.view.metadata.as_ref().map(Metadata::as_str))),
    ("created_by", |row| text(Some(&row.view.created_by))),
    ("created_at", |row| row.local(Some(row.view.created_at))),
    ("updated_at", |row| row.local(Some(row.view.updated_at))),
    ("timezone", |row| row.timezone.to_string()),
    ("excuse", |row| text(row.task.excuse())),
    ("area_m2", |row| text(row.task.evidence().and_then(|it| it.area_m2))),
    ("water_l", |row| text(row.task.evidence().and_then(|it| it.water_l))),
    ("report_url", |row| text(row.task.evidence().and_then(|it| it.report_url.as_ref()))),
    ("evidence_notes", |row| text(row.task.evidence().and_then(|it| it.notes.as_ref()))),
];

pub fn sheet_header() -> impl Iterator<Item = &'static str> {
    COLUMNS.iter().map(|(name, _)| *name)
}

impl State {
    pub fn sheet_row(&self, tenant: &TenantId, timezone: &Tz, task: &Task) -> Vec<String> {
        let source = Source { state: self, timezone, task, view: self.task_summary(tenant, task) };
        COLUMNS.iter().map(|(_, cell)| cell(&source)).collect()
    }
}

/// A header, a row for each zone, the total, and a row for each exception.
pub fn report_sheet(report: &ServiceReport) -> impl Iterator<Item = Vec<String>> {
    let counts = |parts: &Parts| fields_of(parts).into_iter().map(|(_, count)| count.to_string());
    let parts = Vec::from_iter(fields_of(&Parts::default()).into_iter().map(|(name, _)| name));
    let (front, back) =
        (["row", "zone_id", "zone_name", "area_m2"], ["due_at", "verdict", "cause", "robot_id", "task_id"]);
    let blank = |count| std::iter::repeat_n(String::new(), count);
    let (before, width) = (1 + parts.len(), front.len() + parts.len() + back.len());
    let header = front.map(String::from).into_iter().chain(parts).chain(back.map(String::from)).collect();
    let zones = report.zones.iter().map(move |zone| {
        let front = ["zone".into(), text(Some(&zone.zone_id)), text(zone.zone_name.as_ref()), text(zone.area_m2)];
        front.into_iter().chain(counts(&zone.parts)).collect()
    });
    let total = std::iter::once("total".into()).chain(blank(front.len() - 1)).chain(counts(&report.totals)).collect();
    let exceptions = report.exceptions.iter().map(move |one| {
        let zone = report.zones.binary_search_by_key(&&one.zone_id, |zone| &zone.zone_id).ok();
        let name = zone.and_then(|place| report.zones[place].zone_name.as_ref());
        let (due_at, cause) = (local(&report.timezone, one.due_at), text(Some(&one.cause)));
        let back = [due_at, one.verdict.to_string(), cause, text(one.robot_id.as_ref()), one.task_id.clone()];
        ["exception".into(), text(Some(&one.zone_id)), text(name)]
            .into_iter()
            .chain(blank(before))
            .chain(back)
            .collect()
    });
    [header].into_iter().chain(zones).chain([total]).chain(exceptions).map(move |mut row: Vec<String>| {
        row.resize(width, String::new());
        row
    })
}

/// A user's text, with an apostrophe before whatever could start a formula. That includes a sign after a semicolon,
/// a tab or a line break, where a spreadsheet set to another delimiter starts a cell.
fn text(value: Option<impl ToString>) -> String {
    let (mut cell, mut at_start, mut units) = (String::new(), true, 0);
    for c in value.map(|value| value.to_string()).unwrap_or_default().chars() {
        if units >= CELL_UNITS {
            cell.push('…');
            break;
        }
        let opens_blank = cell.is_empty() && matches!(c, '\t' | '\r' | '\n');
        if opens_blank || (at_start && FORMULA_SIGNS.contains(&c)) {
            cell.push('\'');
            units += 1;
        }
        cell.push(if c.is_control() && !c.is_whitespace() { char::REPLACEMENT_CHARACTER } else { c });
        units += c.len_utf16();
        at_start = matches!(c, ';' | '\t' | '\r' | '\n') || (at_start && (c.is_whitespace() || c == '"'));
    }
    cell
}
