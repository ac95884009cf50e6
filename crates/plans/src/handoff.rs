//! What the next holder of a task is told of the last one.

use serde::Serialize;
use taskyard_core::Timestamp;

use super::{HistoryKind, Task};

impl Task {
    /// Who had the task before its present holder or, if it has none, last, and how that ended.
    pub(super) fn previous(&self) -> Option<Previous<'_>> {
        let is_start = |kind: &HistoryKind| matches!(kind, HistoryKind::Started | HistoryKind::TakenOver { .. });
        let ended = |kind: &HistoryKind| match kind {
            HistoryKind::Lapsed => Some("lapsed"),
            HistoryKind::Released | HistoryKind::Restored => Some("released"),
            HistoryKind::Blocked { .. } => Some("blocked"),
            HistoryKind::Reopened { .. } => Some("reopened"),
            _ => None,
        };
        let last_end = self.history.iter().rposition(|line| ended(&line.kind).is_some())?;
        let start = self.history[..last_end].iter().rposition(|line| is_start(&line.kind))?;
        let end = self.history[start..].iter().find(|line| ended(&line.kind).is_some())?;
        let summary = self.history.iter().rev().find_map(|line| match &line.kind {
            HistoryKind::Reopened { summary } => summary.as_deref(),
            _ => None,
        });
        Some(Previous { by: &self.history[start].by, ended: ended(&end.kind)?, at: end.at, summary })
    }
}

#[derive(Serialize)]
pub(super) struct Previous<'a> {
    by: &'a str,
    ended: &'static str,
    at: Timestamp,
    /// Of the work that was completed before the task was reopened.
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a str>,
}
