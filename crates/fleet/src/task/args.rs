//! The arguments of the use cases on tasks. Their comments are what a model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Day, Metadata, RobotId, ScheduleId, Status, TaskId, TaskType, When, ZoneId};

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
