//! What a claim, a heartbeat and a wait answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::fleet::{NoClaim, TaskView};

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
