//! The bounds on what callers may store or ask for.

use std::time::Duration;

use serde::Deserialize;

/// The `[limits]` table of the settings. `config/default.toml` gives the defaults and explains each.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub body_bytes: usize,
    pub json_depth: usize,
    pub text_bytes: usize,
    pub page_size: usize,
    pub slots_per_schedule: usize,
    pub schedules: usize,
    pub zones: usize,
    pub unfinished_tasks: usize,
    pub project_tasks: usize,
    pub task_comments: usize,
    pub projects: usize,
    pub running_jobs: usize,
    pub job_ttl_seconds: u64,
    pub job_max_ttl_seconds: u64,
    pub wait_seconds: u64,
    pub queued_writes: usize,
    pub streams: usize,
    pub sessions: usize,
}

impl Limits {
    /// The longest that a plain call waits.
    pub fn wait(&self) -> Duration {
        Duration::from_secs(self.wait_seconds)
    }
}
