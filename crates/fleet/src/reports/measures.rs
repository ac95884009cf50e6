//! A piece of work: a task and its retries, as statistics see them. The last task of the chain stands for it.

use taskyard_core::Timestamp;

use crate::{
    ids::RobotId,
    records::{Outcome, Status, Task, TaskType},
};

/// Reasons are compared by their start, which keeps an index entry small.
const REASON_CHARS: usize = 120;

pub(super) fn shortened(reason: &str) -> &str {
    let text = reason.trim();
    text.char_indices().nth(REASON_CHARS).map_or(text, |(cut, _)| &text[..cut])
}

/// What is counted of one piece of work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measures<'a> {
    /// When its first task was due.
    pub due_at: Timestamp,
    pub status: Status,
    pub missed: bool,
    pub retried: bool,
    /// From `due_at` to the first start of any attempt.
    pub wait_ms: Option<i64>,
    /// Whether that start was before the end of its slot, if it has both.
    pub in_slot: Option<bool>,
    /// Of the run that completed it.
    pub duration_ms: Option<i64>,
    pub completion_rate: Option<f64>,
    /// Why its last attempt failed.
    pub failure: Option<&'a str>,
}

/// What a piece of work can be grouped by, besides its day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Zone,
    Robot,
    TaskType,
}

/// Those facts of a piece of work that a tally needs.
#[derive(Default)]
pub struct Facets<'a> {
    pub first_task: &'a str,
    pub zone: Option<&'a str>,
    pub robot: Option<&'a str>,
    pub task_type: Option<&'a str>,
}

impl Task {
    /// The piece of work that it stands for, unless a retry has taken its place.
    pub fn measures(&self) -> Option<Measures<'_>> {
        if self.retried_as().is_some() {
            return None;
        }
        let (first, outcome, ending) = (self.origin(), self.outcome(), self.ending.as_deref());
        let late = ending.and_then(|ending| ending.completed_late.as_ref());
        let done = late.or(self.run.as_deref()).filter(|_| outcome == Some(Outcome::Completed));
        let started = first.started_at.or(late.and_then(|run| run.actual_start));
        let between = |from: Timestamp, to: Timestamp| (to.millis() - from.millis()).max(0);
        let reason = ending.and_then(|ending| ending.reason.as_deref());
        Some(Measures {
            due_at: first.due_at,
            status: match outcome {
                None => self.status,
                Some(Outcome::Completed) => Status::Completed,
                Some(Outcome::Failed) => Status::Failed,
                Some(Outcome::Missed | Outcome::Cancelled) => Status::Cancelled,
            },
            missed: outcome == Some(Outcome::Missed),
            retried: self.retry.is_some(),
            wait_ms: started.map(|start| between(first.due_at, start)),
            in_slot: started.zip(self.scheduled_end).map(|(start, end)| start < end),
            duration_ms: done.and_then(|run| Some(between(run.actual_start?, run.actual_end?))),
            completion_rate: done.and_then(|run| run.completion_rate),
            failure: reason.filter(|_| outcome == Some(Outcome::Failed)).map(shortened),
        })
    }

    /// The robot is the one that completed the work, or else the one that has or had this attempt, or that failed the
    /// last.
    pub fn facet(&self, facet: Facet) -> Option<&str> {
        let late = self.ending.as_ref().and_then(|ending| ending.completed_late.as_ref());
        match facet {
            Facet::Zone => Some(self.zone_id.as_str()),
            Facet::Robot => late
                .map(|run| &run.robot_id)
                .or(self.robot_id())
                .or_else(|| self.earlier_robot().filter(|_| self.status.is_finished()))
                .map(RobotId::as_str),
            Facet::TaskType => Some(TaskType::as_str(self.task_type)),
        }
    }
}
