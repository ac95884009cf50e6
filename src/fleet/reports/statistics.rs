//! Statistics over pieces of work: what is asked, what is answered, and the counting between.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::fleet::{Day, Facet, Measures, State, Task, TaskId, Tz};

const TOP_REASONS: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetStatistics {
    /// The first date, YYYY-MM-DD in the tenant's time zone, on which the work was first due. By default no bound.
    pub date_from: Option<Day>,
    /// The last date, inclusive.
    pub date_to: Option<Day>,
    /// Also give the figures for each of these.
    pub group_by: Option<GroupBy>,
    /// How many groups to return. By default a full page.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many groups to skip.
    pub offset: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupBy {
    #[serde(alias = "date")]
    Day,
    #[serde(alias = "zone_id")]
    Zone,
    #[serde(alias = "building_id")]
    Building,
    #[serde(alias = "robot_id")]
    Robot,
    #[serde(alias = "task_type")]
    Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    pub totals: Figures,
    /// By key. A day, zone or robot with no work has no group.
    pub groups: Vec<Group>,
    pub total_groups: usize,
    pub timezone: Tz,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// The date, id or type. Null for work with no robot or no building.
    pub key: Option<String>,
    /// A zone's name.
    pub name: Option<Arc<str>>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A task and its retries count once. A share is 0 to 1, and a figure with nothing to measure is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    pub total: u64,
    pub by_status: StatusCounts,
    /// Those of the cancelled that nobody took in time.
    pub missed: u64,
    /// Those with more than one attempt.
    pub retried: u64,
    /// Of the finished.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StatusCounts {
    pub pending: u64,
    pub assigned: u64,
    pub in_progress: u64,
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spread {
    pub median: Option<f64>,
    pub p95: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub reason: String,
    pub count: u64,
}

/// The running sums of one group.
#[derive(Default)]
struct Sums {
    /// In the order of `Status::ALL`.
    statuses: [u64; 6],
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
    fn add(&mut self, work: &Measures, grace_ms: i64) {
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

    fn merge(&mut self, other: Self) {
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

    fn figures(mut self) -> Figures {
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
            completed_share: mean(completed as f64, completed + failed + cancelled),
            mean_completion_rate: mean(self.rates, self.rated),
            on_time_share: mean(self.on_time as f64, self.waits.len() as u64),
            wait_seconds: spread(&mut self.waits),
            duration_seconds: spread(&mut self.durations),
            top_failure_reasons: reasons.into_iter().map(|(Reverse(count), reason)| Reason { reason, count }).collect(),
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

/// Counts the work that was first due in a span of time: the unfinished from memory, then the finished as the
/// database streams it.
pub struct Tally {
    state: State,
    timezone: Tz,
    span: Range<Timestamp>,
    group_by: Option<GroupBy>,
    /// The span before any split.
    asked: Range<Timestamp>,
    /// The first tasks of the retries counted as unfinished. Other unfinished work is found in `state`.
    retried: Arc<HashSet<TaskId>>,
    has_unfinished: bool,
    totals: Sums,
    groups: Vec<Sums>,
    places: BTreeMap<Option<String>, usize>,
    /// Shortcuts to `places`, by a facet's value and by the day last seen.
    known: HashMap<Box<str>, usize>,
    last_day: (Range<Timestamp>, usize),
}

impl Tally {
    fn empty(state: &State, timezone: Tz, span: Range<Timestamp>, group_by: Option<GroupBy>) -> Self {
        Self {
            state: state.clone(),
            timezone,
            asked: span.clone(),
            span,
            group_by,
            retried: Arc::default(),
            has_unfinished: false,
            totals: Sums::default(),
            groups: Vec::new(),
            places: BTreeMap::new(),
            known: HashMap::new(),
            last_day: Default::default(),
        }
    }

    pub fn of_unfinished(state: &State, timezone: Tz, span: Range<Timestamp>, group_by: Option<GroupBy>) -> Self {
        let mut tally = Self::empty(state, timezone, span, group_by);
        for task in state.tasks.values() {
            if let Some(work) = task.measures().filter(|work| tally.span.contains(&work.due_at)) {
                tally.has_unfinished = true;
                if let Some(retry) = &task.retry {
                    Arc::make_mut(&mut tally.retried).insert(retry.first.task_id);
                }
                tally.add(&work, tally.facet().and_then(|facet| task.facet(facet)));
            }
        }
        tally
    }

    /// Hands the later half of the span to a second tally, so that the two can be counted at once.
    pub fn split_off(&mut self) -> Self {
        let Range { start, end } = self.span;
        self.span.end = start + end.since(start) / 2;
        let later = Self::empty(&self.state, self.timezone.clone(), self.span.end..end, self.group_by);
        Self { asked: self.asked.clone(), retried: self.retried.clone(), has_unfinished: self.has_unfinished, ..later }
    }

    /// Takes back what was split off.
    pub fn merge(&mut self, mut later: Self) {
        self.span.end = later.span.end;
        self.totals.merge(later.totals);
        for (key, theirs) in later.places {
            let ours = self.place(key);
            self.groups[ours].merge(std::mem::take(&mut later.groups[theirs]));
        }
    }

    pub fn span(&self) -> Range<Timestamp> {
        self.span.clone()
    }

    /// Whose value `add` needs.
    pub fn facet(&self) -> Option<Facet> {
        match self.group_by? {
            GroupBy::Day => None,
            GroupBy::Zone | GroupBy::Building => Some(Facet::Zone),
            GroupBy::Robot => Some(Facet::Robot),
            GroupBy::Type => Some(Facet::TaskType),
        }
    }

    pub fn has_unfinished(&self) -> bool {
        self.has_unfinished
    }

    /// Whether the work that `first_task` began is in the tally already. It may have finished by the time that the
    /// database is read.
    pub fn counted_as_unfinished(&self, first_task: &str) -> bool {
        let counted = |task: &Arc<Task>| task.retry.is_none() && self.asked.contains(&task.due_at());
        first_task.parse().is_ok_and(|id| self.retried.contains(&id) || self.state.packed_task(id).is_some_and(counted))
    }

    pub fn add(&mut self, work: &Measures, facet: Option<&str>) {
        let grace_ms = i64::from(self.state.settings.grace_minutes) * 60_000;
        self.totals.add(work, grace_ms);
        let place = match (self.group_by, facet) {
            (None, _) => return,
            (Some(GroupBy::Day), _) => self.place_of_day(work.due_at),
            (_, Some(value)) => self.place_of_facet(value),
            (_, None) => self.place(None),
        };
        self.groups[place].add(work, grace_ms);
    }

    fn place(&mut self, key: Option<String>) -> usize {
        *self.places.entry(key).or_insert_with(|| {
            self.groups.push(Sums::default());
            self.groups.len() - 1
        })
    }

    fn place_of_day(&mut self, at: Timestamp) -> usize {
        if !self.last_day.0.contains(&at) {
            let day = self.timezone.day_of(at);
            self.last_day = (self.timezone.start_of(day)..self.timezone.end_of(day), self.place(Some(day.to_string())));
        }
        self.last_day.1
    }

    fn place_of_facet(&mut self, value: &str) -> usize {
        if let Some(place) = self.known.get(value) {
            return *place;
        }
        let key = match self.group_by {
            Some(GroupBy::Building) => {
                self.state.zones.get(value).and_then(|zone| zone.building_id.as_ref()).map(ToString::to_string)
            }
            _ => Some(value.to_owned()),
        };
        let place = self.place(key);
        self.known.insert(value.into(), place);
        place
    }

    /// The totals, and one page of the groups.
    pub fn finish(mut self, limit: usize, offset: usize) -> Statistics {
        let total_groups = self.places.len();
        let group = |(key, place): (Option<String>, usize)| {
            let zone = key.as_deref().filter(|_| self.group_by == Some(GroupBy::Zone));
            let name = zone.and_then(|id| self.state.zones.get(id)).map(|zone| zone.name.clone());
            Group { key, name, figures: std::mem::take(&mut self.groups[place]).figures() }
        };
        let groups = self.places.into_iter().skip(offset).take(limit).map(group).collect();
        Statistics { totals: self.totals.figures(), groups, total_groups, timezone: self.timezone }
    }
}
