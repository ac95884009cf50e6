//! The figures of statistics, and the sums that they come from.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use super::verdict::{Verdict, Work};
use crate::calendar::Tz;

const TOP_REASONS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Statistics {
    pub totals: Figures,
    /// By key. A day, zone or robot with no work has no group.
    pub groups: Vec<Group>,
    pub total_groups: usize,
    pub timezone: Tz,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Group {
    /// The date, id or type. Null for work with no robot or no building.
    pub key: Option<String>,
    /// A zone's name.
    pub name: Option<Arc<str>>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A task and its retries count once. A share is 0 to 1, and a figure with nothing to measure is null.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Figures {
    pub total: u64,
    pub by_status: StatusCounts,
    /// Those of the cancelled that nobody took in time.
    pub missed: u64,
    /// Those with more than one attempt.
    pub retried: u64,
    /// Of the finished, the excused aside.
    pub completed_share: Option<f64>,
    /// Of the completed, 0 to 100.
    pub mean_completion_rate: Option<f64>,
    /// Of the started: before scheduled_end, or with none within grace_minutes of coming due.
    pub on_time_share: Option<f64>,
    /// From coming due to the first start.
    pub wait_seconds: Spread,
    /// Of the run that completed the work.
    pub duration_seconds: Spread,
    pub top_failure_reasons: Vec<Reason>,
    /// Closed, displaced or withdrawn. They are in no share.
    pub excused: u64,
    /// Completed inside its window, out of all that was owed: missed and failed work too.
    pub done_in_window_share: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct StatusCounts {
    pub pending: u64,
    pub assigned: u64,
    pub in_progress: u64,
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Spread {
    pub median: Option<f64>,
    pub p95: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Reason {
    pub reason: String,
    pub count: u64,
}

/// The running sums of one group.
#[derive(Default)]
pub(super) struct Sums {
    /// In the order of `Status::ALL`.
    statuses: [u64; 6],
    /// In the order of `Verdict`.
    verdicts: [u64; 8],
    /// The finished that are not excused.
    settled: u64,
    missed: u64,
    retried: u64,
    on_time: u64,
    rated: u64,
    rates: f64,
    waits: Vec<i64>,
    durations: Vec<i64>,
    failures: HashMap<String, u64>,
}

impl Sums {
    pub(crate) fn add(&mut self, Work { measures: work, verdict, .. }: &Work, grace_ms: i64) {
        self.verdicts[*verdict as usize] += 1;
        self.settled += u64::from(work.status.is_finished() && *verdict != Verdict::Excused);
        self.statuses[work.status as usize] += 1;
        self.missed += u64::from(work.missed);
        self.retried += u64::from(work.retried);
        self.on_time += u64::from(work.wait_ms.is_some_and(|wait| work.in_slot.unwrap_or(wait <= grace_ms)));
        self.rated += u64::from(work.completion_rate.is_some());
        self.rates += work.completion_rate.unwrap_or_default();
        self.waits.extend(work.wait_ms);
        self.durations.extend(work.duration_ms);
        if let Some(reason) = work.failure {
            *self.failures.entry(reason.to_owned()).or_default() += 1;
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.verdicts.iter_mut().zip(other.verdicts).for_each(|(sum, count)| *sum += count);
        self.settled += other.settled;
        self.statuses.iter_mut().zip(other.statuses).for_each(|(sum, count)| *sum += count);
        self.missed += other.missed;
        self.retried += other.retried;
        self.on_time += other.on_time;
        self.rated += other.rated;
        self.rates += other.rates;
        self.waits.extend(other.waits);
        self.durations.extend(other.durations);
        for (reason, count) in other.failures {
            *self.failures.entry(reason).or_default() += count;
        }
    }

    pub(crate) fn figures(mut self) -> Figures {
        let [in_window, late, partial, unfinished, missed, excused, _open, _dropped] = self.verdicts;
        let [pending, assigned, in_progress, completed, failed, cancelled] = self.statuses;
        let mean = |sum: f64, count: u64| (count > 0).then(|| rounded(sum / count as f64));
        let mut reasons: Vec<_> = self.failures.into_iter().map(|(reason, count)| (Reverse(count), reason)).collect();
        reasons.sort_unstable();
        reasons.truncate(TOP_REASONS);
        Figures {
            total: self.statuses.iter().sum(),
            by_status: StatusCounts { pending, assigned, in_progress, completed, failed, cancelled },
            missed: self.missed,
            retried: self.retried,
            completed_share: mean(completed as f64, self.settled),
            mean_completion_rate: mean(self.rates, self.rated),
            on_time_share: mean(self.on_time as f64, self.waits.len() as u64),
            wait_seconds: spread(&mut self.waits),
            duration_seconds: spread(&mut self.durations),
            top_failure_reasons: reasons.into_iter().map(|(Reverse(count), reason)| Reason { reason, count }).collect(),
            excused,
            done_in_window_share: mean(in_window as f64, in_window + late + partial + unfinished + missed),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

fn spread(millis: &mut [i64]) -> Spread {
    Spread { median: percentile(millis, 0.5), p95: percentile(millis, 0.95) }
}

/// In seconds, interpolated as a spreadsheet's PERCENTILE is.
fn percentile(millis: &mut [i64], share: f64) -> Option<f64> {
    let rank = millis.len().checked_sub(1)? as f64 * share;
    let (_, &mut below, rest) = millis.select_nth_unstable(rank as usize);
    let above = rest.iter().copied().min().unwrap_or(below);
    Some(rounded((below as f64 + (above - below) as f64 * rank.fract()) / 1e3))
}
