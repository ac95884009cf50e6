//! What a claim, a heartbeat and a wait answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::Timestamp;

use crate::{Hindrance, NoClaim, TaskView};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claimed<T = TaskView> {
    pub task: Option<T>,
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
pub struct Pulse<T = TaskView> {
    pub task: T,
    /// True while the robot must stand still. It keeps the task by sending heartbeats.
    pub stop: bool,
    /// Why it must stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What a claim or a heartbeat says of the robot itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// With no task: what keeps this robot from those that there are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Hindrance>,
    /// When it should go and charge: now, or at the end of its task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charge_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waited<T = TaskView> {
    pub task: T,
    pub finished: bool,
}

impl<T> Claimed<T> {
    pub fn of(task: Option<T>) -> Self {
        Self { task, reason: None, next_due_at: None, resumed: false, stop: false }
    }
}

impl Default for Claimed {
    fn default() -> Self {
        Self::of(None)
    }
}
