//! What the service's background work reports of itself.

use std::time::Duration;

use metrics::{counter, gauge};
use taskyard_core::Timestamp;

/// Notes a pass of some background work, and how long what it dealt with had waited, if it can tell.
pub fn ran(work: &'static str, now: Timestamp, lag: Option<Duration>) {
    gauge!("taskyard_background_last_run_timestamp_seconds", "work" => work).set(now.millis() as f64 / 1000.0);
    if let Some(lag) = lag {
        gauge!("taskyard_background_lag_seconds", "work" => work).set(lag);
    }
}

pub fn failed(work: &'static str) {
    counter!("taskyard_background_failures_total", "work" => work).increment(1);
}
