//! A schedule as it is stored.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Record, Timestamp};

use crate::{Day, ScheduleId, TaskType, Tz, WallTime, Weekdays, ZoneId, calendar::MINUTES_A_DAY};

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
    pub(crate) fn minutes(&self) -> (i32, i32) {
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
    /// Whether it falls on whichever matching date is generated first.
    pub fn is_floating(&self) -> bool {
        self.frequency == Frequency::Once && self.start_date.is_none()
    }
}
