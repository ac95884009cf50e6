//! The service report: what became of every contracted occurrence, by zone.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::Timestamp;

use super::{
    measures::Facets,
    verdict::{Verdict, Work},
};
use crate::{
    calendar::{Day, Tz},
    ids::BuildingId,
    records::Floor,
    state::State,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetReport {
    /// The building. By default all.
    pub building_id: Option<BuildingId>,
    /// The first date, YYYY-MM-DD in the tenant's time zone, on which the work was first due.
    pub date_from: Day,
    /// The last date, at most 366 days on.
    pub date_to: Day,
    /// Work with a lower completion_rate is partial. Default 100.
    #[schemars(range(min = 0, max = 100))]
    pub partial_below: Option<f64>,
    /// How many exceptions to return. Default 100.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many exceptions to skip.
    pub offset: Option<usize>,
}

/// The seven after contracted add up to it.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Parts {
    pub contracted: u64,
    pub done_in_window: u64,
    pub late: u64,
    pub partial: u64,
    pub failed: u64,
    pub missed: u64,
    pub excused: u64,
    /// Not yet finished, with its window still to end.
    pub open: u64,
    /// Beyond the contract: completed tasks that were made by hand.
    pub extra: u64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ZoneService {
    pub zone_id: String,
    pub zone_name: Option<Arc<str>>,
    /// Its area, in square metres.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 10_000_000))]
    pub area_m2: Option<f64>,
    /// Its floor: 0 is the ground, and -1 below it. B1 and 3F work too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<Floor>,
    #[serde(flatten)]
    pub parts: Parts,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Exception {
    /// When its window opened.
    pub due_at: Timestamp,
    pub zone_id: String,
    pub verdict: Verdict,
    pub cause: String,
    pub robot_id: Option<String>,
    /// The first attempt.
    pub task_id: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ServiceReport {
    pub building_id: Option<BuildingId>,
    pub date_from: Day,
    pub date_to: Day,
    pub timezone: Tz,
    pub totals: Parts,
    /// Those with any work, by id.
    pub zones: Vec<ZoneService>,
    /// What was late, partial, failed, missed or excused, oldest first.
    pub exceptions: Vec<Exception>,
    pub total_exceptions: usize,
}

/// The count of each verdict in the order of `Verdict`, with extra work in the place of `Dropped`.
type Counts = [u64; 8];

impl From<Counts> for Parts {
    fn from(counts: Counts) -> Self {
        let [done_in_window, late, partial, failed, missed, excused, open, extra] = counts;
        let contracted = counts.iter().sum::<u64>() - extra;
        Self { contracted, done_in_window, late, partial, failed, missed, excused, open, extra }
    }
}

/// A report while it is counted.
#[derive(Clone)]
pub struct Ledger {
    partial_below: f64,
    zones: BTreeMap<String, Counts>,
    exceptions: Vec<Exception>,
}

impl Ledger {
    pub fn new(args: &GetReport) -> Self {
        Self { partial_below: args.partial_below.unwrap_or(100.0), zones: BTreeMap::new(), exceptions: Vec::new() }
    }

    pub(super) fn emptied(&self) -> Self {
        Self { partial_below: self.partial_below, zones: BTreeMap::new(), exceptions: Vec::new() }
    }

    pub(super) fn add(&mut self, work: Work, facets: &Facets) {
        let short = work.measures.completion_rate.filter(|rate| *rate < self.partial_below);
        let verdict = match work.verdict {
            Verdict::DoneInWindow | Verdict::Late if work.contracted_for.is_none() => Verdict::Dropped,
            _ if work.contracted_for.is_none() => return,
            _ if short.is_some() => Verdict::Partial,
            verdict => verdict,
        };
        let zone = facets.zone.unwrap_or_default();
        match self.zones.get_mut(zone) {
            Some(counts) => counts[verdict as usize] += 1,
            None => self.zones.entry(zone.into()).or_default()[verdict as usize] += 1,
        }
        if matches!(verdict, Verdict::DoneInWindow | Verdict::Open | Verdict::Dropped) {
            return;
        }
        let cause = match short {
            Some(rate) if work.cause.is_empty() => format!("{rate}% done"),
            Some(rate) => format!("{rate}% done, and {}", work.cause),
            None => work.cause.into_owned(),
        };
        self.exceptions.push(Exception {
            due_at: work.measures.due_at,
            zone_id: zone.into(),
            verdict,
            cause,
            robot_id: facets.robot.map(str::to_owned),
            task_id: facets.first_task.into(),
        });
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.exceptions.extend(other.exceptions);
        for (zone, counts) in other.zones {
            add_to(self.zones.entry(zone).or_default(), counts);
        }
    }

    pub(super) fn finish(mut self, state: &State, timezone: Tz, args: GetReport, limit: usize) -> ServiceReport {
        let mut totals = Counts::default();
        let of_zone = |(zone_id, counts): (String, Counts)| {
            add_to(&mut totals, counts);
            let zone = state.zones.get(&*zone_id);
            let (area_m2, floor) = zone.map(|zone| (zone.area_m2, zone.floor)).unwrap_or_default();
            ZoneService { zone_id, zone_name: zone.map(|zone| zone.name.clone()), area_m2, floor, parts: counts.into() }
        };
        let zones = self.zones.into_iter().map(of_zone).collect();
        self.exceptions.sort_by(|a, b| (a.due_at, &a.zone_id, &a.task_id).cmp(&(b.due_at, &b.zone_id, &b.task_id)));
        ServiceReport {
            building_id: args.building_id,
            date_from: args.date_from,
            date_to: args.date_to,
            timezone,
            totals: totals.into(),
            zones,
            total_exceptions: self.exceptions.len(),
            exceptions: self.exceptions.into_iter().skip(args.offset.unwrap_or(0)).take(limit).collect(),
        }
    }
}

fn add_to(sums: &mut Counts, counts: Counts) {
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}
