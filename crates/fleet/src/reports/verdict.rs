//! How a piece of work counts towards the contract.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;
use taskyard_core::Timestamp;

use super::measures::{Measures, shortened};
use crate::{
    calendar::Day,
    records::{Outcome, Status, Task},
    state::State,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display, strum::FromRepr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    DoneInWindow,
    Late,
    Partial,
    Failed,
    Missed,
    Excused,
    Open,
    // Made by hand and cancelled, so never owed.
    #[schemars(skip)]
    Dropped,
}

/// A piece of work, judged.
pub struct Work<'a> {
    pub measures: Measures<'a>,
    /// The date that it was generated for. Work made by hand is not contracted.
    pub contracted_for: Option<Day>,
    /// Never `Partial`, since each report says how much is enough.
    pub verdict: Verdict,
    /// Empty if it was done in its window.
    pub cause: Cow<'a, str>,
}

impl Task {
    /// The piece of work that it stands for, unless a retry has taken its place.
    pub fn work(&self) -> Option<Work<'_>> {
        let (measures, reason) = (self.measures()?, self.ending.as_ref().and_then(|ending| ending.reason.as_deref()));
        let (verdict, cause) = match (self.outcome(), self.excuse(), self.earlier_failure()) {
            (None, ..) => (Verdict::Open, "".into()),
            (Some(Outcome::Completed), ..) => self.timeliness(),
            (Some(Outcome::Failed), ..) => (Verdict::Failed, measures.failure.unwrap_or_default().into()),
            (_, Some(excuse), _) => (Verdict::Excused, shortened(excuse).into()),
            (Some(Outcome::Missed), ..) => {
                (Verdict::Missed, shortened(self.cause_of_miss().unwrap_or("no robot took it in time")).into())
            }
            (_, _, Some(failure)) => (Verdict::Failed, shortened(failure).into()),
            _ if self.generated_for.is_none() => (Verdict::Dropped, "".into()),
            _ => (
                Verdict::Missed,
                reason.map_or("cancelled".into(), |it| format!("cancelled: {}", shortened(it)).into()),
            ),
        };
        Some(Work { measures, contracted_for: self.generated_for, verdict, cause })
    }

    /// Work with no end to its window is never late.
    fn timeliness(&self) -> (Verdict, Cow<'_, str>) {
        let run = self.ending.as_ref().and_then(|ending| ending.completed_late.as_ref()).or(self.run.as_deref());
        let at = run.and_then(|run| run.actual_end).unwrap_or(self.updated_at);
        let off = |by: std::time::Duration, side: &str| {
            (Verdict::Late, format!("finished {} min {side} its window", by.as_millis().div_ceil(60_000)).into())
        };
        match self.window() {
            Some(window) if at > window.end => off(at.since(window.end), "after"),
            Some(window) if at < window.start && self.scheduled_start.is_some() => {
                off(window.start.since(at), "before")
            }
            None if self.has_left_its_window() => (Verdict::Late, "queued again outside its window".into()),
            _ => (Verdict::DoneInWindow, "".into()),
        }
    }
}

impl State {
    /// An unfinished piece of work as it stands at `now`. It is open only while it can still be done in its window.
    pub(super) fn work_so_far<'a>(&self, task: &'a Task, now: Timestamp) -> Option<Work<'a>> {
        let work = task.work()?;
        let is_over = task.has_left_its_window() || task.window().is_some_and(|window| now >= window.end);
        let excuse = self.excuse(task).filter(|_| task.status == Status::Pending);
        let (verdict, cause) = match (task.earlier_failure(), excuse) {
            (Some(failure), _) if is_over => (Verdict::Failed, shortened(failure).into()),
            (None, Some(excuse)) => (Verdict::Excused, excuse.to_string().into()),
            _ if is_over => (Verdict::Missed, format!("still {} after its window", task.status).into()),
            _ => return Some(work),
        };
        Some(Work { verdict, cause, ..work })
    }
}
