//! A schedule, and the dates and instants on which it falls.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Record, Timestamp};
use crate::fleet::{Day, ScheduleId, TaskType, Tz, WallTime, Weekdays, ZoneId, calendar::MINUTES_A_DAY};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Frequency {
    Once,
    Daily,
    Weekly,
    Monthly,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    /// HH:MM, in the schedule's time zone.
    pub start: WallTime,
    /// HH:MM, up to 24:00. Before start, the slot runs past midnight.
    pub end: WallTime,
    /// The weekdays on which it starts: 1 is Monday and 7 Sunday. By default all, or for weekly that of start_date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days: Option<Weekdays>,
}

impl Slot {
    /// Its start and end on the wall clock, in minutes from the midnight that starts its day.
    pub(in crate::fleet) fn minutes(&self) -> (i32, i32) {
        let (start, end) = (self.start.minute_of_day(), self.end.minute_of_day());
        (start, if end < start { end + MINUTES_A_DAY } else { end })
    }
}

/// When a slot is open on one date. The end is not part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

/// The part of a schedule that says when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub frequency: Frequency,
    pub time_slots: Vec<Slot>,
    pub timezone: Tz,
    pub start_date: Option<Day>,
    pub end_date: Option<Day>,
    pub except_dates: BTreeSet<Day>,
    pub day_of_month: Option<i8>,
    /// The anchor, when there is no `start_date`.
    pub created_on: Day,
    /// The dates on which a `once` schedule has been generated.
    pub used_on: BTreeSet<Day>,
    /// Whether a `once` schedule falls on no date but those.
    pub spent: bool,
}

/// The timer's next visit to a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub day: Day,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub schedule_id: ScheduleId,
    pub zone_id: ZoneId,
    pub task_type: TaskType,
    pub timing: Timing,
    pub priority: u8,
    /// In minutes.
    pub estimated_duration: u32,
    pub is_active: bool,
    pub next_turn: Option<Turn>,
    pub created_by: Arc<str>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Record for Schedule {
    const KIND: &'static str = "fleet_schedule";

    fn key(&self) -> String {
        self.schedule_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Timing {
    fn anchor(&self) -> Day {
        self.start_date.unwrap_or(self.created_on)
    }

    /// Whether it falls on whichever matching date is generated first.
    pub fn is_floating(&self) -> bool {
        self.frequency == Frequency::Once && self.start_date.is_none()
    }

    pub(in crate::fleet) fn weekdays(&self, slot: &Slot) -> Weekdays {
        let weekly = self.frequency == Frequency::Weekly;
        slot.days.unwrap_or(if weekly { Weekdays::of(self.anchor()) } else { Weekdays::ALL })
    }

    /// The first and last date on which it can fall, where it has them.
    pub(in crate::fleet) fn bounds(&self) -> (Option<Day>, Option<Day>) {
        match (self.frequency, self.start_date) {
            (Frequency::Once, _) if self.spent => (self.used_on.first().copied(), self.used_on.last().copied()),
            (Frequency::Once, Some(start)) => (Some(start), Some((start + 6).min(self.end_date.unwrap_or(Day::MAX)))),
            _ => (self.start_date, self.end_date),
        }
    }

    /// Whether `slot` starts on `day`.
    pub(in crate::fleet) fn falls_on(&self, slot: &Slot, day: Day) -> bool {
        let weekdays = self.weekdays(slot);
        if !weekdays.contains(day)
            || self.start_date.is_some_and(|start| day < start)
            || self.end_date.is_some_and(|end| day > end)
            || self.except_dates.contains(&day)
        {
            return false;
        }
        // The dates that move forward to `day`: itself, and those just before it that the slot's days leave out.
        let before = (1..7).map(|back| day - back).take_while(|earlier| !weekdays.contains(*earlier));
        let mut moved_here = std::iter::once(day).chain(before);
        match self.frequency {
            Frequency::Daily | Frequency::Weekly => true,
            Frequency::Monthly => {
                let wanted = self.day_of_month.unwrap_or_else(|| self.anchor().day_of_month());
                moved_here.any(|date| date.is_day_of_month(wanted))
            }
            Frequency::Once if self.spent => self.used_on.contains(&day),
            Frequency::Once => self.start_date.is_none_or(|start| moved_here.any(|date| date == start)),
        }
    }

    /// A test of whether any slot starts on a date. Slots with the same weekdays have the same dates, so it asks one.
    pub(in crate::fleet) fn dates(&self) -> impl Fn(Day) -> bool {
        let mut distinct: Vec<&Slot> = Vec::new();
        for slot in &self.time_slots {
            if distinct.iter().all(|other| other.days != slot.days) {
                distinct.push(slot);
            }
        }
        move |day| distinct.iter().any(|slot| self.falls_on(slot, day))
    }

    /// The slots that start on `day`, as instants.
    pub fn windows(&self, day: Day) -> impl Iterator<Item = Window> {
        self.time_slots.iter().filter(move |slot| self.falls_on(slot, day)).map(move |slot| {
            let (opens, closes) = slot.minutes();
            let (start, end) = (self.timezone.at(day, opens), self.timezone.at(day, closes));
            let nominal = crate::fleet::calendar::minutes(closes.abs_diff(opens));
            Window { start, end: if end > start { end } else { start + nominal } }
        })
    }

    /// The timer's first visit to a schedule that was made or changed at `now`: when the day's next slot opens, or
    /// else the start of its next date.
    pub(in crate::fleet) fn first_turn(&self, now: Timestamp) -> Option<Turn> {
        let today = self.timezone.day_of(now);
        let opening = self.windows(today).map(|window| window.start).filter(|start| *start > now).min();
        opening.map(|at| Turn { day: today, at }).or_else(|| self.turn_after(today))
    }

    /// The start of the first date after `day` on which it falls.
    pub(in crate::fleet) fn turn_after(&self, day: Day) -> Option<Turn> {
        let (first, last) = self.bounds();
        let mut days = first.unwrap_or(day).max(day).through(last.unwrap_or(Day::MAX)).filter(|next| *next > day);
        let day = days.find(|day| self.time_slots.iter().any(|slot| self.falls_on(slot, *day)))?;
        Some(Turn { day, at: self.timezone.start_of(day) })
    }
}
