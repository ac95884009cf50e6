//! A project's archive as it is stored.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, Timestamp};
use uuid::Uuid;

use crate::{
    keys::key,
    task::{Task, TaskId},
};

/// What removed some tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Overwrite,
    Clear,
    Delete,
    /// They were in one of Shrimp's backups, or in another tracker's archive.
    Import,
}

/// The tasks that one call removed and that are still in the archive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    pub project: ProjectId,
    /// Sorts by time.
    pub id: Uuid,
    pub at: Timestamp,
    pub by: String,
    pub cause: Cause,
    pub task_ids: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Record for Removal {
    const KIND: &'static str = "plan_removal";

    fn key(&self) -> String {
        key(&self.project, self.id)
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

/// A task in the archive, under the key that it had in the plan. It is in one of the two, never both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Archived {
    pub removal: Uuid,
    pub removed_at: Timestamp,
    pub cause: Cause,
    pub task: Arc<Task>,
    /// The finished tasks that stayed in the plan and lost their link to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_dependents: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_children: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Record for Archived {
    const KIND: &'static str = "plan_archived";

    fn key(&self) -> String {
        self.task.key()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}
