//! The arguments of the fleet's use cases. Their comments are what a model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BuildingId, Day, Frequency, Metadata, RobotId, ScheduleId, Slot, Status, TaskId, TaskType, Tz, When, ZoneId,
};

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
    /// How often it repeats.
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
pub struct Preview {
    /// The first date, YYYY-MM-DD.
    pub date_from: Day,
    /// The last date, at most 366 days on.
    pub date_to: Day,
    /// Only this zone's schedules.
    pub zone_id: Option<ZoneId>,
    /// Only this schedule.
    pub schedule_id: Option<ScheduleId>,
    /// Show this unsaved schedule instead. With schedule_id, it stands for an edit of that one.
    pub draft: Option<CreateSchedule>,
    /// How many to return. By default a full page.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTasks {
    /// Only this zone's.
    pub zone_id: Option<ZoneId>,
    /// Only those assigned to this robot.
    pub robot_id: Option<RobotId>,
    /// Only those with this status.
    pub status: Option<Status>,
    /// The first date, YYYY-MM-DD in the tenant's time zone, of scheduled_start or else created_at.
    pub date_from: Option<Day>,
    /// The last date, inclusive.
    pub date_to: Option<Day>,
    /// List the latest first. By default the earliest come first.
    pub newest_first: Option<bool>,
    /// How many to return. Default 50.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneTask {
    /// The task's id.
    pub task_id: TaskId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateTask {
    /// The zone to clean.
    pub zone_id: ZoneId,
    /// The kind of cleaning.
    pub task_type: TaskType,
    /// 1 is the most urgent. Default 5; an emergency is always 1.
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    /// When it becomes due; by default at once. RFC 3339; with no offset, in the tenant's time zone.
    pub scheduled_start: Option<When>,
    /// When it should be done by.
    pub scheduled_end: Option<When>,
    /// Minutes that it takes. It is not claimed once that no longer fits before scheduled_end.
    #[schemars(range(min = 1, max = 10080))]
    pub estimated_duration: Option<u32>,
    /// A schedule to link it to.
    pub schedule_id: Option<ScheduleId>,
    /// Who asked for it. Default "system".
    #[schemars(length(max = 256))]
    pub created_by: Option<String>,
    /// Free text for whoever does it.
    #[schemars(extend("x-text" = true))]
    pub notes: Option<String>,
    /// Your own data, returned as given.
    pub metadata: Option<Metadata>,
    /// While a task with this key is unfinished, that task is returned and none is made.
    #[schemars(length(max = 256))]
    pub dedupe_key: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateTask {
    /// A pending task.
    pub task_id: TaskId,
    /// The fields to change.
    pub updates: TaskUpdates,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskUpdates {
    /// When it becomes due. RFC 3339; with no offset, in the tenant's time zone.
    pub scheduled_start: Option<When>,
    /// When it should be done by.
    pub scheduled_end: Option<When>,
    /// 1 is the most urgent.
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    /// Replaces the notes; "" clears them.
    #[schemars(extend("x-text" = true))]
    pub notes: Option<String>,
    /// Replaces the metadata.
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateStatus {
    /// The task's id.
    pub task_id: TaskId,
    /// The new status.
    pub status: Status,
    /// Required for assigned. Later, if given, it must be the robot that holds the task.
    pub robot_id: Option<RobotId>,
    /// For assigned: the robot's name, for display.
    #[schemars(length(max = 256))]
    pub robot_name: Option<String>,
    /// For in_progress; by default now. RFC 3339; with no offset, in the tenant's time zone.
    pub actual_start: Option<When>,
    /// For completed and failed; by default now.
    pub actual_end: Option<When>,
    /// The percentage done. Required for completed.
    #[schemars(range(min = 0, max = 100))]
    pub completion_rate: Option<f64>,
    /// Required for failed, and optional for cancelled.
    #[schemars(extend("x-text" = true))]
    pub failure_reason: Option<String>,
    /// With failed or cancelled: queue a new attempt, if any are left.
    pub retry: Option<bool>,
    /// Who made the change, for the history. Default "system".
    #[schemars(length(max = 256))]
    pub updated_by: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PendingTasks {
    /// Only these zones. By default all.
    #[schemars(length(max = 1000))]
    pub zone_ids: Option<Vec<ZoneId>>,
    /// How many to return. Default 20.
    #[schemars(range(min = 1))]
    pub max_count: Option<usize>,
    /// Leave out tasks whose scheduled_start is still to come.
    pub due_only: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimNext {
    /// The robot that will do the task.
    pub robot_id: RobotId,
    /// Its name, for display.
    #[schemars(length(max = 256))]
    pub robot_name: Option<String>,
    /// Only these zones. By default all.
    #[schemars(length(max = 1000))]
    pub zone_ids: Option<Vec<ZoneId>>,
    /// Only these kinds of cleaning. By default all.
    #[schemars(length(max = 16))]
    pub task_types: Option<Vec<TaskType>>,
    /// How long the robot keeps the task without a heartbeat. Default 300.
    #[schemars(range(min = 1, max = 86400))]
    pub lease_seconds: Option<u32>,
    /// How long to wait for a task if there is none. Default 0.
    pub wait_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    /// The task that task_claim_next returned.
    pub task_id: TaskId,
    /// The robot that holds it.
    pub robot_id: RobotId,
    /// The percentage done so far.
    #[schemars(range(min = 0, max = 100))]
    pub completion_rate: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitForTask {
    /// The task's id.
    pub task_id: TaskId,
    /// How long to wait. By default as long as the call or the job may.
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutZones {
    /// The zones to add or change.
    #[schemars(length(min = 1))]
    pub zones: Vec<ZoneInput>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ZoneInput {
    /// An id of your choice.
    pub zone_id: ZoneId,
    /// Its name, for display.
    #[schemars(length(min = 1, max = 256))]
    pub name: String,
    /// The building that it is in. Left out, it stays as it was.
    pub building_id: Option<BuildingId>,
    /// An inactive zone gets no generated tasks and no robots. A new zone is active by default.
    pub is_active: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListZones {
    /// Only this building's.
    pub building_id: Option<BuildingId>,
    /// How many to return. By default a full page.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Configure {
    /// The tenant's IANA time zone. Existing schedules keep their own.
    pub timezone: Option<Tz>,
    /// Replaces the dates on which nothing is generated and generated tasks are held.
    #[schemars(length(max = 1000))]
    pub closed_dates: Option<Vec<Day>>,
    /// Whether the timer generates each day's tasks. At first true.
    pub auto_generate: Option<bool>,
    /// Attempts at one piece of work, the first included. At first 3.
    #[schemars(range(min = 1, max = 100))]
    pub max_attempts: Option<u32>,
    /// Minutes after its slot at which a pending generated task is cancelled as missed. At first 30.
    #[schemars(range(max = 525600))]
    pub grace_minutes: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetPause {
    /// True pauses. False lifts the pause with the same zone_id or building_id, or with neither.
    pub paused: bool,
    /// Only this zone.
    pub zone_id: Option<ZoneId>,
    /// Only this building.
    pub building_id: Option<BuildingId>,
    /// When it lifts by itself. RFC 3339; with no offset, in the tenant's time zone.
    pub until: Option<When>,
    /// Why. Robots see it in their heartbeats.
    #[schemars(length(max = 1000), extend("x-text" = true))]
    pub reason: Option<String>,
}
