//! What callers see of the fleet. Stored records stay free to differ from it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BuildingId, Day, Event, Frequency, Metadata, NoClaim, Outcome, Pause, RobotId, Schedule, ScheduleId, Slot, State,
    Status, Task, TaskId, TaskType, Tz, Window, Zone, ZoneId,
};
use crate::base::{TenantId, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskView {
    pub task_id: TaskId,
    pub tenant_id: TenantId,
    pub zone_id: ZoneId,
    pub zone_name: Option<Arc<str>>,
    pub task_type: TaskType,
    pub status: Status,
    pub priority: u8,
    pub scheduled_start: Option<Timestamp>,
    pub scheduled_end: Option<Timestamp>,
    pub actual_start: Option<Timestamp>,
    pub actual_end: Option<Timestamp>,
    pub assigned_robot_id: Option<RobotId>,
    pub assigned_robot_name: Option<Arc<str>>,
    pub completion_rate: Option<f64>,
    pub failure_reason: Option<Arc<str>>,
    pub schedule_id: Option<ScheduleId>,
    pub notes: Option<Arc<str>>,
    pub metadata: Option<Arc<Metadata>>,
    pub attempt: u32,
    pub retry_of: Option<TaskId>,
    /// In minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_duration: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dedupe_key: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_expires_at: Option<Timestamp>,
    /// The retry that took its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retried_as: Option<TaskId>,
    /// How the piece of work ended. Of a task and its retries, only the last has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// True if a retry was wanted and max_attempts forbade it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_attempts: Option<bool>,
    pub created_by: Arc<str>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Oldest first. Only task_get_task gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Event>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleView {
    pub schedule_id: ScheduleId,
    pub tenant_id: TenantId,
    pub zone_id: ZoneId,
    pub zone_name: Option<Arc<str>>,
    pub building_id: Option<BuildingId>,
    pub task_type: TaskType,
    pub frequency: Frequency,
    pub time_slots: Vec<Slot>,
    pub priority: u8,
    /// In minutes.
    pub estimated_duration: u32,
    pub timezone: Tz,
    pub start_date: Option<Day>,
    pub end_date: Option<Day>,
    pub except_dates: Vec<Day>,
    pub day_of_month: Option<i8>,
    pub is_active: bool,
    pub created_by: Arc<str>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// A task that generation would make.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Occurrence {
    pub schedule_id: ScheduleId,
    pub zone_id: ZoneId,
    pub zone_name: Option<Arc<str>>,
    pub task_type: TaskType,
    pub priority: u8,
    pub date: Day,
    pub timezone: Tz,
    /// In the schedule's time zone, with its offset.
    pub local_start: String,
    pub local_end: String,
    pub scheduled_start: Timestamp,
    pub scheduled_end: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingsView {
    pub timezone: Tz,
    pub closed_dates: Vec<Day>,
    pub auto_generate: bool,
    pub max_attempts: u32,
    pub grace_minutes: u32,
}

impl State {
    fn zone_name(&self, id: &ZoneId) -> Option<Arc<str>> {
        self.zone(id).map(|zone| zone.name.clone())
    }

    /// A task without its history.
    pub fn show_task(&self, tenant: &TenantId, task: &Task) -> TaskView {
        let (run, ending) = (task.run.as_deref(), task.ending.as_deref());
        TaskView {
            task_id: task.task_id,
            tenant_id: tenant.clone(),
            zone_id: task.zone_id.clone(),
            zone_name: self.zone_name(&task.zone_id),
            task_type: task.task_type,
            status: task.status,
            priority: task.priority,
            scheduled_start: task.scheduled_start,
            scheduled_end: task.scheduled_end,
            actual_start: run.and_then(|run| run.actual_start),
            actual_end: run.and_then(|run| run.actual_end),
            assigned_robot_id: task.robot_id().cloned(),
            assigned_robot_name: run.and_then(|run| run.robot_name.clone()),
            completion_rate: run.and_then(|run| run.completion_rate),
            failure_reason: ending.and_then(|ending| ending.reason.clone()),
            schedule_id: task.schedule_id,
            notes: task.notes.clone(),
            metadata: task.metadata.clone(),
            attempt: task.attempt(),
            retry_of: task.retry.as_ref().map(|retry| retry.of),
            estimated_duration: task.estimated_duration,
            dedupe_key: task.dedupe_key.clone(),
            lease_expires_at: task.lease().map(|lease| lease.until),
            retried_as: task.retried_as(),
            outcome: task.outcome(),
            out_of_attempts: ending.is_some_and(|ending| ending.out_of_attempts).then_some(true),
            created_by: task.created_by.clone(),
            created_at: task.created_at,
            updated_at: task.updated_at,
            history: None,
        }
    }

    pub fn show_schedule(&self, tenant: &TenantId, schedule: &Schedule) -> ScheduleView {
        let timing = &schedule.timing;
        ScheduleView {
            schedule_id: schedule.schedule_id,
            tenant_id: tenant.clone(),
            zone_id: schedule.zone_id.clone(),
            zone_name: self.zone_name(&schedule.zone_id),
            building_id: self.zone(&schedule.zone_id).and_then(|zone| zone.building_id.clone()),
            task_type: schedule.task_type,
            frequency: timing.frequency,
            time_slots: timing.time_slots.clone(),
            priority: schedule.priority,
            estimated_duration: schedule.estimated_duration,
            timezone: timing.timezone.clone(),
            start_date: timing.start_date,
            end_date: timing.end_date,
            except_dates: timing.except_dates.iter().copied().collect(),
            day_of_month: timing.day_of_month,
            is_active: schedule.is_active,
            created_by: schedule.created_by.clone(),
            created_at: schedule.created_at,
            updated_at: schedule.updated_at,
        }
    }

    pub fn show_occurrence(&self, schedule: &Schedule, date: Day, window: Window) -> Occurrence {
        let timezone = &schedule.timing.timezone;
        Occurrence {
            schedule_id: schedule.schedule_id,
            zone_id: schedule.zone_id.clone(),
            zone_name: self.zone_name(&schedule.zone_id),
            task_type: schedule.task_type,
            priority: schedule.priority,
            date,
            timezone: timezone.clone(),
            local_start: timezone.local(window.start),
            local_end: timezone.local(window.end),
            scheduled_start: window.start,
            scheduled_end: window.end,
        }
    }

    /// The settings, with `timezone` as the zone in force.
    pub fn show_settings(&self, timezone: Tz) -> SettingsView {
        let settings = self.settings();
        SettingsView {
            timezone,
            closed_dates: settings.closed_dates.iter().copied().collect(),
            auto_generate: settings.auto_generate,
            max_attempts: settings.max_attempts,
            grace_minutes: settings.grace_minutes,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleList {
    pub schedules: Vec<ScheduleView>,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleReply {
    pub schedule: ScheduleView,
    /// Its zone, if that is registered.
    pub zone: Option<Arc<Zone>>,
    /// How many of its tasks are pending. Changing or deleting a schedule leaves them.
    pub pending_tasks: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Generation {
    pub generated_count: usize,
    /// Tasks that had already been generated for the date.
    pub skipped_count: usize,
    /// The new tasks, up to one page.
    pub tasks: Vec<TaskView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Occurrences {
    /// By date, then start.
    pub occurrences: Vec<Occurrence>,
    /// The offset of the next page, if there is one.
    pub next_offset: Option<usize>,
    /// Why the draft would be refused as an overlap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskList {
    pub tasks: Vec<TaskView>,
    pub total: u64,
    pub limit: usize,
    pub offset: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PendingList {
    pub tasks: Vec<TaskView>,
    pub count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskReply {
    pub task: TaskView,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    pub task: TaskView,
    /// True if dedupe_key matched, so that this is an earlier task.
    pub deduplicated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StatusReply {
    pub task: TaskView,
    /// The new attempt, if one was queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<TaskView>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Claimed {
    pub task: Option<TaskView>,
    /// Why there is no task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<NoClaim>,
    /// With no task: when the next one comes due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_due_at: Option<Timestamp>,
    /// True if the robot already held this task.
    pub resumed: bool,
    /// True if the zone of the task that it already held is paused or inactive.
    pub stop: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pulse {
    pub task: TaskView,
    /// True while the robot must stand still. It keeps the task by sending heartbeats.
    pub stop: bool,
    /// Why it must stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waited {
    pub task: TaskView,
    pub finished: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ZoneList {
    pub zones: Vec<Arc<Zone>>,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingsReply {
    pub settings: SettingsView,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PauseList {
    /// Every pause now in force.
    pub pauses: Vec<Arc<Pause>>,
}
