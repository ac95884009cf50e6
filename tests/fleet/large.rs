//! Tenants that are large in one way or another get the same answers as small ones.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};
use taskyard_core::{Changes, Draft, Timestamp};
use taskyard_fleet as fleet;
use taskyard_fleet::{Actor, ClaimOutcome, State, Task, Tz};

use crate::{
    fleet::helpers::*,
    support::{Client, TestDatabase, TestYard, sample::task_count},
};

const GENERATE: &str = "task_generate_daily_tasks";
const SLOTS: usize = 96;
/// Enough for three steps.
const ZONES: usize = 24;

fn quarter_hours() -> Value {
    let time = |quarter: usize| format!("{:02}:{:02}", quarter / 4, quarter % 4 * 15);
    (0..SLOTS).map(|quarter| json!({"start": time(quarter), "end": time(quarter + 1)})).collect()
}

/// Gives the ids of the schedules.
async fn fill_the_days(client: &Client, zones: usize) -> Vec<Value> {
    client.ok("task_configure", json!({"auto_generate": false})).await;
    let mut ids = Vec::new();
    for zone in 0..zones {
        let daily = schedule("", json!({"zone_id": format!("zone-{zone}"), "time_slots": quarter_hours()}));
        ids.push(client.ok("task_create_schedule", daily).await["schedule"]["schedule_id"].clone());
    }
    ids
}

fn keyed(date: &str, key: &str) -> Value {
    json!({"date": date, "idempotency_key": key})
}

#[tokio::test]
async fn a_generation_in_steps_answers_as_one_commit_would() {
    let (yard, acme) = fleet().await;
    let schedules = fill_the_days(&acme, ZONES).await;
    let version = async || yard.service().read(&acme.caller()).await.unwrap().position.version;
    let (before, call) = (version().await, keyed("2026-03-03", "k"));

    let (first, twin) = tokio::join!(acme.ok(GENERATE, call.clone()), acme.ok(GENERATE, call.clone()));

    assert_eq!(version().await - before, 3 + 1, "three steps and the report");
    assert_has(&first, json!({"generated_count": ZONES * SLOTS, "skipped_count": 0}));
    let in_order: Value = schedules.iter().flat_map(|id| vec![id.clone(); SLOTS]).take(1000).collect();
    assert_eq!(each(&first["tasks"], "schedule_id"), in_order);
    assert!(first == twin && first == acme.ok(GENERATE, call).await);
    let again = acme.ok(GENERATE, json!({"date": "2026-03-03"})).await;
    assert_has(&again, json!({"generated_count": 0, "skipped_count": ZONES * SLOTS, "tasks": []}));
    assert_refused(acme.err(GENERATE, keyed("2026-03-04", "k")).await, "CONFLICT", "idempotency_key");
    assert_eq!(task_count(&acme).await as usize, ZONES * SLOTS);
}

#[tokio::test]
async fn a_generation_in_steps_is_a_job_that_ends_with_the_whole_result() {
    let (_yard, acme) = fleet().await;
    fill_the_days(&acme, ZONES).await;
    let call = json!({"name": GENERATE, "arguments": keyed("2026-03-03", "k"), "task": {}});

    let job = acme.rpc("tools/call", call.clone()).await["result"]["task"]["taskId"].clone();

    let result = acme.rpc("tasks/result", json!({"taskId": job})).await;
    assert_eq!(result["result"]["structuredContent"]["data"]["generated_count"], ZONES * SLOTS);
    assert_eq!(acme.rpc("tools/call", call).await["result"]["task"]["taskId"], job);
}

#[tokio::test]
async fn of_two_large_dates_with_room_for_one_the_other_is_refused_whole() {
    let (_yard, acme) = fleet_with("limits.unfinished_tasks", 2 * ZONES * SLOTS - 1).await;
    fill_the_days(&acme, ZONES).await;

    let outcomes =
        join_all(["2026-03-03", "2026-03-04"].map(|date| acme.outcome(GENERATE, json!({"date": date})))).await;

    let refusals: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|refusal| refusal.code).collect();
    assert_eq!(refusals, ["LIMIT_EXCEEDED"]);
    assert_eq!(task_count(&acme).await as usize, ZONES * SLOTS);
}

#[tokio::test]
async fn a_date_of_which_only_some_steps_fit_in_memory_is_refused_whole() {
    let (_yard, acme) = fleet_with("memory.tenant_bytes", 1_500_000).await;
    fill_the_days(&acme, ZONES).await;

    assert_refused(acme.err(GENERATE, json!({"date": "2026-03-03"})).await, "LIMIT_EXCEEDED", "memory.tenant_bytes");
    assert_eq!(task_count(&acme).await, 0);
}

#[tokio::test]
async fn after_a_crash_between_steps_the_same_call_makes_the_rest_and_reports_all() {
    let yard = TestYard::builder().database(Arc::new(TestDatabase::sqlite())).start().await;
    let acme = yard.client("acme", "admin").await;
    fill_the_days(&acme, ZONES).await;
    let file = rusqlite::Connection::open(yard.database().data_dir().join("taskyard.db")).unwrap();
    let crash = "CREATE TRIGGER crash AFTER INSERT ON fleet_tasks WHEN new.zone_id = 'zone-15'
                 BEGIN SELECT RAISE(ABORT, 'crash'); END";
    file.execute_batch(crash).unwrap();
    let call = keyed("2026-03-03", "k");

    assert_refused(acme.err(GENERATE, call.clone()).await, "INTERNAL_ERROR", "the same call again makes the rest");
    file.execute_batch("DROP TRIGGER crash").unwrap();
    yard.restart().await;

    assert_eq!(task_count(&acme).await as usize, 11 * SLOTS, "the first step, in whole schedules");
    let reply = acme.ok(GENERATE, call).await;
    assert_has(&reply, json!({"generated_count": ZONES * SLOTS, "skipped_count": 0}));
    assert_eq!(reply["tasks"][0]["zone_id"], "zone-0");
    assert_eq!(task_count(&acme).await as usize, ZONES * SLOTS);
}

#[tokio::test]
async fn statistics_that_take_turns_all_get_the_same_figures() {
    let (_yard, acme) = fleet().await;
    fill_the_days(&acme, 210).await;
    acme.ok(GENERATE, json!({"date": "2026-03-03"})).await;

    let all = join_all((0..4).map(|_| acme.ok("task_get_statistics", json!({"group_by": "zone"})))).await;

    assert!(all.iter().all(|one| one["totals"]["total"] == 210 * SLOTS && one["total_groups"] == 210));
}

#[tokio::test]
async fn monthly_schedules_that_fill_their_days_meet_only_on_the_same_day() {
    let (_yard, acme) = fleet().await;
    let monthly = |day: i32| {
        let timing = json!({"frequency": "monthly", "day_of_month": day, "timezone": "Europe/Berlin"});
        schedule("", with(timing, json!({"time_slots": quarter_hours()})))
    };
    let mut last = Value::Null;
    for day in [1, 2, 28] {
        last = acme.ok("task_create_schedule", monthly(day)).await["schedule"]["schedule_id"].clone();
    }

    assert_refused(acme.err("task_create_schedule", monthly(-1)).await, "CONFLICT", "2027-02-28");
    let moved = json!({"schedule_id": last, "updates": {"day_of_month": 2}});
    assert_refused(acme.err("task_update_schedule", moved).await, "CONFLICT", "2026-03-02");
    // Neither sees the other when it is rehearsed.
    let twins = join_all([10, 10].map(|day| acme.outcome("task_create_schedule", monthly(day)))).await;
    assert_eq!(twins.iter().filter(|outcome| outcome.is_ok()).count(), 1);
}

#[tokio::test]
async fn tasks_past_their_window_are_listed_counted_and_movable_and_never_claimed() {
    let (yard, acme) = fleet().await;
    let window = json!({"task_type": "spot", "scheduled_end": "2026-03-02T09:00:00Z", "estimated_duration": 10});
    let mut ids = Vec::new();
    for number in 0..100 {
        let task = with(window.clone(), json!({"zone_id": format!("zone-{}", number % 3)}));
        ids.push(acme.ok("task_create_task", task).await["task"]["task_id"].clone());
    }
    yard.advance(minutes(55)).await;
    let open = acme.ok("task_create_task", json!({"zone_id": "zone-0", "task_type": "spot", "priority": 9})).await;
    let claim = async |robot: &str, zones: Value| {
        acme.ok("task_claim_next", json!({"robot_id": robot, "zone_ids": zones})).await
    };

    for _ in 0..2 {
        let pending = acme.ok("task_get_pending_tasks", json!({"max_count": 100})).await;
        assert_eq!(each(&pending["tasks"], "task_id"), json!(ids));
        assert_eq!(acme.ok("task_list_tasks", json!({"status": "pending"})).await["total"], 101);
        assert_eq!(claim("r1", json!(["zone-1"])).await["reason"], "too_late");
        yard.restart().await;
    }
    assert_eq!(claim("r1", json!([])).await["task"]["task_id"], open["task"]["task_id"]);
    assert_eq!(claim("r2", json!(["zone-0"])).await["reason"], "zone_busy");
    let later = json!({"task_id": ids[1], "updates": {"scheduled_end": "2026-03-02T12:00:00Z"}});
    acme.ok("task_update_task", later).await;
    assert_eq!(claim("r2", json!([])).await["task"]["task_id"], ids[1]);
}

fn start() -> Timestamp {
    Timestamp::from_millis(1 << 40)
}

fn create(state: &mut State, changes: &mut Changes, more: Value) -> Arc<Task> {
    let (draft, limits) = (&mut Draft::new(state, changes, start()), taskyard::settings::with(&[]).unwrap().limits);
    let task = parsed(with(json!({"zone_id": "lobby", "task_type": "spot"}), more));
    fleet::create_task(draft, &limits, &Tz::UTC, &Actor::system(), task).unwrap()
}

#[test]
fn a_window_that_had_passed_opens_again_when_the_clock_goes_back() {
    let (mut state, mut changes) = (State::default(), Changes::new());
    for _ in 0..100 {
        create(&mut state, &mut changes, json!({"scheduled_end": start() + minutes(60), "estimated_duration": 10}));
    }
    fleet::expire(&mut Draft::new(&mut state, &mut changes, start() + minutes(90)));
    let claim = parsed(json!({"robot_id": "r1"}));

    assert!(!state.search(&claim, start() + minutes(90)).found());
    assert!(state.search(&claim, start() + minutes(50)).found());
    let claimed = fleet::claim(&mut Draft::new(&mut state, &mut changes, start()), &Actor::system(), &claim);
    assert!(matches!(claimed, ClaimOutcome::New(_)));
}

fn track() -> Value {
    json!({"z": [[1.5, -2], [3e300, u64::MAX]], "a": {"\"": null}})
}

#[tokio::test]
async fn metadata_comes_back_to_the_letter_after_a_lapse_a_retry_and_a_restart() {
    let (yard, acme) = fleet().await;
    acme.ok("task_create_task", json!({"zone_id": "lobby", "task_type": "spot", "metadata": track()})).await;
    let claimed = acme.ok("task_claim_next", json!({"robot_id": "r1"})).await;
    yard.advance(minutes(10)).await;
    yard.restart().await;

    let pending = acme.ok("task_get_pending_tasks", json!({})).await;
    let listed = acme.ok("task_list_tasks", json!({})).await;
    for task in [&claimed["task"], &pending["tasks"][0], &listed["tasks"][0], &listed["tasks"][1]] {
        assert_eq!(task["metadata"].to_string(), track().to_string());
    }
}
