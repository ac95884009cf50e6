//! Statistics over pieces of work: what is asked, and the counting, which the service report shares.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::Timestamp;

use super::{
    figures::{Group, Statistics, Sums},
    measures::{Facet, Facets},
    service_report::{GetReport, Ledger, ServiceReport},
    verdict::{Verdict, Work},
};
use crate::{
    calendar::{Day, Tz},
    ids::{BuildingId, TaskId, ZoneId},
    records::{Status, Task},
    state::State,
};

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
    /// Only the zones that are now in this building.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub building_id: Option<BuildingId>,
    /// Only this zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ZoneId>,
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

/// Counts the work that was first due in a span of time: the unfinished from memory, then the finished as the
/// database streams it.
pub struct Tally {
    state: State,
    timezone: Tz,
    span: Range<Timestamp>,
    group_by: Option<GroupBy>,
    /// With none, all.
    zones: Option<Arc<HashSet<ZoneId>>>,
    /// If it is for a service report, that is counted instead of the sums.
    ledger: Option<Ledger>,
    /// The span before any split.
    asked: Range<Timestamp>,
    /// The first tasks of the retries counted as unfinished, and those on standby. Other such work is found in `state`.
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
    pub fn empty(state: &State, timezone: Tz, span: Range<Timestamp>, group_by: Option<GroupBy>) -> Self {
        Self {
            state: state.clone(),
            timezone,
            asked: span.clone(),
            span,
            group_by,
            zones: None,
            ledger: None,
            retried: Arc::default(),
            has_unfinished: false,
            totals: Sums::default(),
            groups: Vec::new(),
            places: BTreeMap::new(),
            known: HashMap::new(),
            last_day: Default::default(),
        }
    }

    pub fn only(self, building_id: Option<BuildingId>, zone_id: Option<ZoneId>, ledger: Option<Ledger>) -> Self {
        let in_building =
            building_id.map(|id| self.state.zones(Some(&id)).into_iter().map(|zone| zone.zone_id.clone()));
        let zones = match (in_building, zone_id) {
            (Some(zones), one) => Some(zones.filter(|id| one.as_ref().is_none_or(|one| one == id)).collect()),
            (None, one) => one.map(|one| HashSet::from([one])),
        };
        Self { zones: zones.map(Arc::new), ledger, ..self }
    }

    /// Counts what memory holds, as it stands at `now`.
    pub fn with_unfinished(mut self, now: Timestamp) -> Self {
        let state = self.state.clone();
        for task in state.first_due_in(self.span()) {
            self.add_unfinished(task, state.work_so_far(task, now));
        }
        for task in state.standby.values().map(|standby| standby.excused(now)) {
            self.add_unfinished(&task, task.work());
        }
        self
    }

    fn add_unfinished(&mut self, task: &Task, work: Option<Work>) {
        let Some(work) = work.filter(|work| self.span.contains(&work.measures.due_at)) else { return };
        self.has_unfinished = true;
        if task.retry.is_some() || task.status.is_finished() {
            Arc::make_mut(&mut self.retried).insert(task.origin().task_id);
        }

        let first_task = if self.ledger.is_some() { task.origin().task_id.to_string() } else { String::new() };
        let [zone, robot, task_type] = [Facet::Zone, Facet::Robot, Facet::TaskType].map(|facet| task.facet(facet));
        self.add_work(work, &Facets { first_task: &first_task, zone, robot, task_type });
    }

    /// Hands the later half of the span to a second tally, so that the two can be counted at once.
    pub fn split_off(&mut self) -> Self {
        let Range { start, end } = self.span;
        self.span.end = start + end.since(start) / 2;
        let later = Self::empty(&self.state, self.timezone.clone(), self.span.end..end, self.group_by);
        let (zones, ledger) = (self.zones.clone(), self.ledger.as_ref().map(Ledger::emptied));
        Self {
            zones,
            ledger,
            asked: self.asked.clone(),
            retried: self.retried.clone(),
            has_unfinished: self.has_unfinished,
            ..later
        }
    }

    /// Takes back what was split off.
    pub fn merge(&mut self, mut later: Self) {
        self.span.end = later.span.end;
        self.totals.merge(later.totals);
        self.ledger.as_mut().zip(later.ledger).into_iter().for_each(|(ours, theirs)| ours.merge(theirs));
        for (key, theirs) in later.places {
            let ours = self.place(key);
            self.groups[ours].merge(std::mem::take(&mut later.groups[theirs]));
        }
    }

    pub fn span(&self) -> Range<Timestamp> {
        self.span.clone()
    }

    /// What it groups by.
    fn facet(&self) -> Option<Facet> {
        match self.group_by? {
            GroupBy::Day => None,
            GroupBy::Zone | GroupBy::Building => Some(Facet::Zone),
            GroupBy::Robot => Some(Facet::Robot),
            GroupBy::Type => Some(Facet::TaskType),
        }
    }

    /// Whether it looks at a facet. A column that it does not look at is not fetched.
    pub fn needs(&self, facet: Facet) -> bool {
        let has_closings = !(self.state.closures.is_empty() && self.state.settings.closed_dates.is_empty());
        self.facet() == Some(facet)
            || (facet != Facet::TaskType && self.ledger.is_some())
            || (facet == Facet::Zone && (self.zones.is_some() || has_closings))
    }

    pub fn needs_first_task(&self) -> bool {
        self.has_unfinished || self.ledger.is_some()
    }

    pub fn has_unfinished(&self) -> bool {
        self.has_unfinished
    }

    /// Whether the work that `first_task` began is in the tally already. It may have finished by the time that the
    /// database is read.
    pub fn counted_as_unfinished(&self, first_task: &str) -> bool {
        let counted = |task: &Arc<Task>| task.retry.is_none() && self.asked.contains(&task.due_at());
        first_task.parse().is_ok_and(|id| self.retried.contains(&id) || self.state.task(id).is_some_and(counted))
    }

    pub fn add_work(&mut self, mut work: Work, facets: &Facets) {
        if self.zones.as_ref().zip(facets.zone).is_some_and(|(zones, zone)| !zones.contains(zone)) {
            return;
        }
        // A closure that is entered afterwards still excuses what was missed.
        if let (Verdict::Missed, Status::Cancelled, Some(day)) =
            (work.verdict, work.measures.status, work.contracted_for)
            && let Some(excuse) = facets.zone.and_then(|zone| self.state.closing(&zone.parse().ok()?, day))
        {
            (work.verdict, work.cause, work.measures.missed) = (Verdict::Excused, excuse.to_string().into(), false);
        }
        if let Some(ledger) = &mut self.ledger {
            return ledger.add(work, facets);
        }
        let grace_ms = i64::from(self.state.settings.grace_minutes) * 60_000;
        self.totals.add(&work, grace_ms);
        let facet = match self.facet() {
            Some(Facet::Zone) => facets.zone,
            Some(Facet::Robot) => facets.robot,
            Some(Facet::TaskType) | None => facets.task_type,
        };
        let place = match (self.group_by, facet) {
            (None, _) => return,
            (Some(GroupBy::Day), _) => self.place_of_day(work.measures.due_at),
            (_, Some(value)) => self.place_of_facet(value),
            (_, None) => self.place(None),
        };
        self.groups[place].add(&work, grace_ms);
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

    pub fn report(self, args: GetReport, limit: usize) -> ServiceReport {
        self.ledger.unwrap_or_else(|| Ledger::new(&args)).finish(&self.state, self.timezone, args, limit)
    }

    pub fn statistics(mut self, limit: usize, offset: usize) -> Statistics {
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
