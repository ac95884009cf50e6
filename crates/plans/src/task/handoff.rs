//! What the next holder of a task is told of the last one.

use serde::Serialize;
use taskyard_core::Timestamp;

use super::{HistoryKind, Task};

impl Task {
    /// Who had the task before its present holder or, if it has none, last, and how that ended.
    pub(crate) fn previous(&self) -> Option<Previous> {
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
            HistoryKind::Reopened { summary } => summary.clone(),
            _ => None,
        });
        Some(Previous { by: self.history[start].by.clone(), ended: ended(&end.kind)?, at: end.at, summary })
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Previous {
    by: String,
    ended: &'static str,
    at: Timestamp,
    /// Of the work that was completed before the task was reopened.
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
}
