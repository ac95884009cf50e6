//! The arguments of claims, heartbeats and waits. Their comments are what a model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::Timestamp;

use crate::{
    ids::{RobotId, TaskId, ZoneId},
    records::TaskType,
};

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
    /// A registered robot's charge, in percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    pub battery: Option<f64>,
    /// The zone that it is in now. By default that of its last task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ZoneId>,
    // The service fills in these two for a claim that waits.
    #[serde(skip_serializing_if = "Option::is_none")]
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
    /// A registered robot's charge, in percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    pub battery: Option<f64>,
    /// The zone that it is in now. By default that of its last task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ZoneId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitForTask {
    /// The task's id.
    pub task_id: TaskId,
    /// How long to wait. By default as long as the call or the job may.
    pub timeout_seconds: Option<u32>,
}
