//! Why contracted work is not owed.

use std::fmt;

use crate::{
    calendar::Day,
    ids::{ScheduleId, ZoneId},
    records::{Schedule, Task, Window},
    state::State,
};

#[derive(Clone, Copy)]
pub(crate) enum Excuse<'a> {
    ClosedDate,
    ZoneInactive,
    Closure(Option<&'a str>),
    DisplacedBy(ScheduleId),
    Withdrawn(&'static str),
}

impl fmt::Display for Excuse<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClosedDate => f.write_str("closed date"),
            Self::ZoneInactive => f.write_str("zone inactive"),
            Self::Closure(None) => f.write_str("closed"),
            Self::Closure(Some(reason)) => write!(f, "closed: {reason}"),
            Self::DisplacedBy(schedule) => write!(f, "displaced by schedule {schedule}"),
            Self::Withdrawn(change) => write!(f, "withdrawn: the schedule was {change}"),
        }
    }
}

impl State {
    /// Why a zone is closed on a date, if it is.
    pub(crate) fn closing(&self, zone: &ZoneId, day: Day) -> Option<Excuse<'_>> {
        let closure = self.closure_over(zone, day).map(|closure| Excuse::Closure(closure.reason.as_deref()));
        closure.or_else(|| self.settings.closed_dates.contains(&day).then_some(Excuse::ClosedDate))
    }

    /// Why one occurrence of a schedule is not to be worked, as things stand.
    pub(super) fn excuse_for(&self, zone: &ZoneId, id: ScheduleId, day: Day, window: Window) -> Option<Excuse<'_>> {
        if !self.is_zone_active(zone) {
            return Some(Excuse::ZoneInactive);
        }
        self.closing(zone, day).or_else(|| {
            let ids = (zone.clone(), ScheduleId::MIN)..=(zone.clone(), ScheduleId::MAX);
            let can_be_displaced = !self.overriding.is_empty() && !self.overriding.contains(&(zone.clone(), id));
            let mut others =
                can_be_displaced.then(|| self.overriding.range(ids))?.filter_map(|(_, id)| self.schedules.get(id));
            others.find(|other| self.displaces(other, id, window)).map(|other| Excuse::DisplacedBy(other.schedule_id))
        })
    }

    /// The same for an unfinished task. One that was made by hand has no excuse.
    pub(crate) fn excuse(&self, task: &Task) -> Option<Excuse<'_>> {
        self.excuse_for(&task.zone_id, task.schedule_id?, task.generated_for?, task.window()?)
    }

    fn displaces(&self, other: &Schedule, id: ScheduleId, window: Window) -> bool {
        let Some(since) = other.overrides_since else { return false };
        let day = |at| other.timing.timezone.day_of(at);
        // A slot that was over before it began to override takes the place of nothing.
        let takes_place = |theirs: Window| theirs.end > since || window.end <= since;
        let mut days = (day(window.start) - 1).through(day(window.end).min(day(window.start) + 2));
        other.is_active
            && days.any(|day| {
                other.timing.windows_in(day, window).any(takes_place) && self.closing(&other.zone_id, day).is_none()
            })
            && !self.are_ordered(other, id)
    }
}
