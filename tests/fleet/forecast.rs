//! `task_forecast`

use serde_json::{Value, json};

use crate::{
    fleet::helpers::*,
    support::{Client, TestYard},
};

/// Each night has three tasks that take a robot each, and one that needs a scrubber afterwards.
async fn nights() -> (TestYard, Client) {
    let (yard, acme) = tower("priority", json!([{"robot_id": "r1"}, {"robot_id": "r2", "abilities": ["scrub"]}])).await;
    for (zone, priority) in [("z1", 2), ("z2", 7), ("z3", 4)] {
        acme.add_schedule("23:00-01:00", json!({"zone_id": zone, "estimated_duration": 100, "priority": priority}))
            .await;
    }
    acme.add_schedule("03:00-05:00", json!({"zone_id": "z4", "requires": ["scrub"]})).await;
    (yard, acme)
}

fn week(more: Value) -> Value {
    with(json!({"date_from": "2026-03-09", "date_to": "2026-03-15"}), more)
}

#[tokio::test]
async fn a_forecast_names_what_will_not_fit_and_how_many_robots_would_do_and_writes_nothing() {
    let (yard, acme) = nights().await;
    let before = yard.service().read(&acme.caller()).await.unwrap().position;

    let forecast = acme.ok("task_forecast", week(json!({}))).await;

    assert_has(
        &forecast,
        json!({"total": 28, "in_window": 21, "in_window_share": 0.75, "robots": 2, "robots_needed": 3}),
    );
    assert_eq!(each(&forecast["misses"], "zone_id"), json!(vec!["z2"; 7]));
    assert_has(&forecast["misses"][1], json!({"date": "2026-03-10", "wont_fit": "no_time"}));
    assert_eq!(acme.ok("task_forecast", week(json!({"building_id": "hq"}))).await, forecast);
    assert!(yard.service().read(&acme.caller()).await.unwrap().position == before);
}

#[tokio::test]
async fn a_forecast_can_leave_robots_out_and_knows_closures_and_spare_robots() {
    let (_yard, acme) = nights().await;
    let without = acme.ok("task_forecast", week(json!({"without_robots": ["r2"]}))).await;
    assert_has(&without, json!({"in_window": 7, "robots": 1, "robots_needed": 3}));
    assert_has(&without["misses"][0], json!({"zone_id": "z4", "wont_fit": "ability"}));

    for zone in ["z1", "z2"] {
        acme.ok("task_set_closure", week(json!({"closed": true, "zone_id": zone}))).await;
    }
    assert_has(
        &acme.ok("task_forecast", week(json!({}))).await,
        json!({"total": 14, "in_window": 14, "robots_needed": 1}),
    );
}

#[tokio::test]
async fn work_that_never_stops_is_forecast_across_days_and_against_the_battery() {
    let (_yard, acme) = tower("priority", json!([{"robot_id": "r1", "floor": 1}])).await;
    acme.add_schedule("00:00-12:00 12:00-24:00", json!({"zone_id": "z1", "estimated_duration": 300})).await;
    acme.add_schedule("06:00-18:00 18:00-06:00", json!({"zone_id": "z2", "estimated_duration": 300})).await;
    assert_has(
        &acme.ok("task_forecast", week(json!({}))).await,
        json!({"total": 28, "in_window": 28, "robots_needed": 1}),
    );

    acme.ok("task_put_robots", json!({"robots": [{"robot_id": "r1", "runtime_minutes": 400}]})).await;

    let forecast = acme.ok("task_forecast", week(json!({}))).await;
    assert!((14..=16).contains(&forecast["in_window"].as_u64().unwrap()), "{forecast}");
    assert_eq!(forecast["robots_needed"], 2);
}

#[tokio::test]
async fn a_forecast_refuses_what_it_cannot_mean() {
    let (_yard, acme) = nights().await;
    for (arguments, code, words) in [
        (json!({"date_to": "2026-05-01"}), "INVALID_PARAM", "Use 2026-03-09 to 2026-04-09"),
        (json!({"without_robots": ["r9"]}), "INVALID_PARAM", "\"r9\" is not registered"),
        (json!({"building_id": "annex"}), "NOT_FOUND", "annex"),
    ] {
        assert_refused(acme.err("task_forecast", week(arguments)).await, code, words);
    }
}

#[tokio::test]
async fn as_a_job_it_gives_the_same_answer_even_across_a_restart() {
    let (yard, acme) = nights().await;
    let expected = acme.ok("task_forecast", week(json!({}))).await;
    let job = start_job(&acme, "task_forecast", week(json!({}))).await;
    assert_eq!(job_result(&acme, &job).await, expected);

    // A process that is stopping takes the job, and does no work on it.
    yard.service().stopping().cancel();
    let job = start_job(&acme, "task_forecast", week(json!({}))).await;
    yard.restart().await;
    assert_eq!(acme.rpc("tasks/get", json!({"taskId": job})).await["result"]["status"], "working");
    yard.advance(seconds(30)).await;

    assert_eq!(job_result(&acme, &job).await, expected);
}
