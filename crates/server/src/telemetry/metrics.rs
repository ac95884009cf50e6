//! The Prometheus recorder behind the `metrics` macros. No label ever holds a tenant's data.

use std::sync::OnceLock;

use metrics::{counter, describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};

const SECONDS: [f64; 14] = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1., 5., 60.];
const SIZES: [f64; 10] = [1., 2., 4., 8., 16., 32., 64., 128., 256., 1024.];

static HANDLE: OnceLock<PrometheusHandle> = OnceLock::new();

/// Starts recording, once for the process.
pub fn init() -> &'static PrometheusHandle {
    HANDLE.get_or_init(|| {
        let recorder = PrometheusBuilder::new()
            .set_buckets(&SECONDS)
            .and_then(|builder| builder.set_buckets_for_metric(Matcher::Suffix("_size".into()), &SIZES))
            .expect("the lists of buckets are not empty")
            .build_recorder();
        let handle = recorder.handle();
        // A program that embeds the library may have a recorder of its own, which then gets the figures.
        let _ = metrics::set_global_recorder(recorder);
        describe();
        handle
    })
}

/// Folds recorded samples into their buckets, so that memory does not grow between scrapes.
pub(crate) fn upkeep() {
    init().run_upkeep();
}

pub fn render() -> String {
    counter!("taskyard_log_lines_dropped_total").absolute(super::logs::dropped_lines() as u64);
    init().render()
}

fn describe() {
    describe_gauge!("taskyard_background_last_run_timestamp_seconds", "When background work last succeeded.");
    describe_gauge!("taskyard_background_lag_seconds", "How long what it then dealt with had waited.");
    describe_counter!("taskyard_background_failures_total", "Passes of background work that failed.");
    describe_histogram!("taskyard_plan_seconds", "Time that making and storing a building's plan took.");
    describe_counter!("taskyard_webhook_attempts_total", "Messages sent to webhooks.");
    describe_counter!("taskyard_calls_total", "Tool calls.");
    describe_histogram!("taskyard_call_seconds", "Time that a tool call took.");
    describe_histogram!("taskyard_commit_seconds", "Time that a transaction took.");
    describe_histogram!("taskyard_commit_batch_size", "Commands in one transaction.");
    describe_gauge!("taskyard_write_queue_depth", "Commands waiting for a transaction.");
    describe_counter!("taskyard_leases_lapsed_total", "Leases that ran out.");
    describe_counter!("taskyard_clock_steps_total", "Jumps of the clock.");
    describe_gauge!("taskyard_clock_offset_seconds", "How far this machine's clock is ahead of PostgreSQL's.");
    describe_counter!("taskyard_refusals_total", "Requests refused before they reached a tool.");
    describe_gauge!("taskyard_requests_in_flight", "Requests being worked on.");
    describe_gauge!("taskyard_tenants_loaded", "Tenants in memory.");
    describe_gauge!("taskyard_live_bytes", "Memory that their live work takes.");
    describe_counter!("taskyard_steps_total", "Steps of work, of about 25 ns each.");
    describe_counter!("taskyard_reply_waits_total", "Large replies that waited for memory.");
    describe_gauge!("taskyard_streams", "Open event streams.");
    describe_gauge!("taskyard_connections", "Open connections.");
    describe_counter!("taskyard_key_fetch_failures_total", "Failed fetches of the identity provider's keys.");
    describe_counter!("taskyard_log_lines_dropped_total", "Log lines lost because standard error was too slow.");
    // Present from the start, so that a rate over it is zero and not missing.
    counter!("taskyard_leases_lapsed_total").increment(0);
    counter!("taskyard_database_damage_total").increment(0);
    for work in ["timers", "planner", "senders"] {
        counter!("taskyard_background_failures_total", "work" => work).increment(0);
    }
    for direction in ["forward", "back"] {
        counter!("taskyard_clock_steps_total", "direction" => direction).increment(0);
    }
}
