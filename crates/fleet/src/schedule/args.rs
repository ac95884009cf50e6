//! The arguments of the use cases on schedules. Their comments are what a model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BuildingId, Day, Frequency, ScheduleId, Slot, TaskType, Tz, ZoneId};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSchedules {
    /// Only this zone's.
    pub zone_id: Option<ZoneId>,
    /// Only this building's.
    pub building_id: Option<BuildingId>,
    /// True (the default) lists active schedules, false inactive ones.
    pub is_active: Option<bool>,
    /// List both active and inactive schedules.
    pub include_inactive: Option<bool>,
    /// How many to return. By default a full page.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneSchedule {
    /// The schedule's id.
    pub schedule_id: ScheduleId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateSchedule {
    /// The zone to clean.
    pub zone_id: ZoneId,
    /// The kind of cleaning.
    pub task_type: TaskType,
    /// How often it repeats. Give this or rrule.
    pub frequency: Frequency,
    /// The times of day. Each makes one task.
    #[schemars(length(min = 1))]
    pub time_slots: Vec<Slot>,
    /// 1 is the most urgent. Default 5; an emergency is always 1.
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    /// Minutes that one task takes. Default 30.
    #[schemars(range(min = 1, max = 10080))]
    pub estimated_duration: Option<u32>,
    /// The IANA zone of its times and dates. By default the tenant's.
    pub timezone: Option<Tz>,
    /// Its first date, YYYY-MM-DD. For once, the date.
    pub start_date: Option<Day>,
    /// Its last date, YYYY-MM-DD.
    pub end_date: Option<Day>,
    /// Dates to leave out.
    #[schemars(length(max = 1000))]
    pub except_dates: Option<Vec<Day>>,
    /// For monthly: 1 to 31, or -1 for the last. By default that of start_date, or of today.
    #[schemars(range(min = -1, max = 31))]
    pub day_of_month: Option<i8>,
    /// Default true. An inactive schedule makes no tasks.
    pub is_active: Option<bool>,
    /// Who asked for it. Default "system".
    #[schemars(length(max = 256))]
    pub created_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateSchedule {
    /// The schedule's id.
    pub schedule_id: ScheduleId,
    /// The fields to change.
    pub updates: ScheduleUpdates,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleUpdates {
    /// False stops it from making tasks.
    pub is_active: Option<bool>,
    /// 1 is the most urgent.
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    /// Replaces all its slots.
    #[schemars(length(min = 1))]
    pub time_slots: Option<Vec<Slot>>,
    /// How often it repeats.
    pub frequency: Option<Frequency>,
    /// Minutes that one task takes.
    #[schemars(range(min = 1, max = 10080))]
    pub estimated_duration: Option<u32>,
    /// The IANA zone of its times and dates.
    pub timezone: Option<Tz>,
    /// Its first date, YYYY-MM-DD.
    pub start_date: Option<Day>,
    /// Its last date, YYYY-MM-DD.
    pub end_date: Option<Day>,
    /// Replaces the dates to leave out.
    #[schemars(length(max = 1000))]
    pub except_dates: Option<Vec<Day>>,
    /// For monthly: 1 to 31, or -1 for the last.
    #[schemars(range(min = -1, max = 31))]
    pub day_of_month: Option<i8>,
    /// Fields to unset.
    pub clear: Option<Vec<ScheduleField>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleField {
    StartDate,
    EndDate,
    DayOfMonth,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GenerateTasks {
    /// YYYY-MM-DD, in each schedule's time zone.
    pub date: Day,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preview<T = CreateSchedule> {
    /// The first date, YYYY-MM-DD.
    pub date_from: Day,
    /// The last date, at most 366 days on.
    pub date_to: Day,
    /// Only this zone's schedules.
    pub zone_id: Option<ZoneId>,
    /// Only this schedule.
    pub schedule_id: Option<ScheduleId>,
    /// Show this unsaved schedule instead. With schedule_id, it stands for an edit of that one.
    pub draft: Option<T>,
    /// How many to return. By default a full page.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}
