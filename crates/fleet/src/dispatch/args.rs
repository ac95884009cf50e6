//! The arguments of claims, heartbeats and waits. Their comments are what a model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::Timestamp;

use crate::{RobotId, TaskId, TaskType, Telemetry, ZoneId};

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

/// What else a claim has. The service fills in the last two for one that waits.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Asking {
    #[serde(flatten)]
    pub told: Telemetry,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub waiting_since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub is_registered: bool,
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
