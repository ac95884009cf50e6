//! The arguments of claims, heartbeats and waits. Their comments are what a model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fleet::{RobotId, TaskId, TaskType, ZoneId};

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
