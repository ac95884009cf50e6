//! Work that a wait has won, for a worker who may never learn of it.

use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, Timestamp};
use uuid::Uuid;

/// A task, by its id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OfferedTask {
    Fleet(String),
    Plan(ProjectId, String),
}

/// What any call about a held task moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub updated_at: Timestamp,
    pub lease_until: Timestamp,
}

/// If the task still has its mark at `until`, and the job's result has not been fetched, the task goes back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    /// The job's, if it was a job that won.
    pub id: Uuid,
    /// That job's key.
    pub job: Option<String>,
    pub won: OfferedTask,
    pub mark: Mark,
    pub until: Timestamp,
}

impl Record for Offer {
    const KIND: &'static str = "job_offer";

    fn key(&self) -> String {
        self.id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }
}
