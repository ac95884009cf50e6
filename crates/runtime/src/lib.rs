//! What serves both the fleet and plans, as pure rules: jobs, the event log, alerts and webhooks.

pub mod events;
pub mod jobs;
