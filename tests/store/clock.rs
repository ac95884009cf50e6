//! A clock that is wrong: stepped either way, wrong from the start, or wrong on one replica.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use taskyard_core::{Clock, Timestamp};

use crate::support::{
    Client, TestDatabase, TestYard, postgres_url,
    sample::{create_task, task_count},
};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// At 08:00, a tenant with something for each sweep to destroy, and for each timer to get wrong.
struct Scene {
    yard: TestYard,
    acme: Client,
    start: Timestamp,
    keyed: Value,
    approval: Value,
}

fn keyed_call() -> Value {
    json!({"zone_id": "later", "task_type": "spot", "scheduled_start": "2026-04-01T08:00:00Z", "idempotency_key": "k"})
}

impl Scene {
    async fn new() -> Self {
        let yard = TestYard::builder().set("retention_days", 7).start().await;
        let (acme, start) = (yard.client("acme", "admin").await, yard.now());
        let slots = json!([{"start": "09:00", "end": "10:00"}]);
        let daily = json!({"zone_id": "hall", "task_type": "routine", "frequency": "daily", "time_slots": slots});
        acme.ok("task_create_schedule", daily).await;
        acme.ok("task_generate_daily_tasks", json!({"date": "2026-03-02"})).await;
        let finished = create_task(&acme, "done").await;
        acme.ok("task_update_status", json!({"task_id": finished, "status": "cancelled"})).await;
        acme.ok("task_pause", json!({"paused": true, "zone_id": "party", "until": start + HOUR})).await;
        let keyed = acme.ok("task_create_task", keyed_call()).await;
        let (risky, task) = (acme.in_project("risky"), json!({"name": "Drop", "description": "Drop the table."}));
        let id =
            risky.ok("split_tasks", json!({"updateMode": "append", "tasks": [task]})).await["tasks"][0]["id"].take();
        let ask = json!({"name": "request_approval", "arguments": {"taskId": id, "question": "May I?"}, "task": {}});
        let approval = risky.rpc("tools/call", ask).await["result"]["task"]["taskId"].take();
        assert!(approval.is_string());
        yard.advance(Duration::ZERO).await;
        Self { yard, acme, start, keyed, approval }
    }

    /// Stops the service, and starts it with the clock at `instant`.
    async fn restart_at(&self, instant: Timestamp) {
        self.yard.app().shutdown().await;
        self.yard.clock().step(instant);
        self.yard.restart().await;
    }

    /// For a clock that is right again, some seconds after the start.
    async fn assert_unharmed(&self) {
        let Self { yard, acme, .. } = self;
        assert_eq!(acme.ok("task_create_task", keyed_call()).await, self.keyed);
        assert_eq!(listed(acme, "done", "status").await, json!(["cancelled"]));
        assert_eq!(listed(acme, "hall", "status").await, json!(["pending"]));

        assert_eq!(
            task_count(acme).await,
            acme.ok("task_list_tasks", json!({})).await["tasks"].as_array().unwrap().len() as u64
        );
        let pauses = acme.ok("task_pause", json!({"paused": false, "zone_id": "none"})).await;
        assert_eq!(pauses["pauses"][0]["zone_id"], "party");
        let job = acme.rpc("tasks/get", json!({"taskId": self.approval})).await;
        assert_eq!(job["result"]["status"], "input_required", "{job}");
        assert_eq!(claim(acme, "later").await["task"], Value::Null);
        for tenant in ["acme", "newcomer"] {
            let client = yard.client(tenant, "admin").await;
            create_task(&client, "fresh").await;
            assert_eq!(claim(&client, "fresh").await["task"]["lease_expires_at"], json!(yard.now() + SECOND * 2));
        }

        yard.advance(SECOND * 2).await;
        assert_eq!(listed(acme, "fresh", "status").await, json!(["cancelled", "pending"]));
        yard.advance_to("2026-03-03T00:00:00Z").await;
        let starts = json!(["2026-03-02T09:00:00Z", "2026-03-03T09:00:00Z"]);
        assert_eq!(listed(acme, "hall", "scheduled_start").await, starts);
    }
}

async fn listed(client: &Client, zone: &str, field: &str) -> Value {
    let tasks = client.ok("task_list_tasks", json!({"zone_id": zone})).await;
    tasks["tasks"].as_array().unwrap().iter().map(|task| task[field].clone()).collect()
}

async fn claim(client: &Client, zone: &str) -> Value {
    client.ok("task_claim_next", json!({"robot_id": zone, "zone_ids": [zone], "lease_seconds": 2})).await
}

/// Other tests of this process count too, so it only ever gives a least figure.
async fn steps(yard: &TestYard, direction: &str) -> u64 {
    let text = yard.request("GET", "/metrics").send().await.text().await;
    let name = format!("taskyard_clock_steps_total{{direction=\"{direction}\"}} ");
    text.lines().find_map(|line| line.strip_prefix(&name)).unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_short_step_either_way_is_counted_and_not_followed() {
    for direction in ["forward", "back"] {
        let scene = Scene::new().await;
        let (yard, start, before) = (&scene.yard, scene.start, steps(&scene.yard, direction).await);

        yard.clock().step(if direction == "forward" { start + YEAR } else { start - YEAR });
        yard.advance(SECOND * 8).await;

        assert_eq!(yard.service().now(), start + SECOND * 8);
        assert_eq!(claim(&scene.acme, "later").await["task"], Value::Null);
        assert!(steps(yard, direction).await > before);
        scene.restart_at(start + SECOND * 8).await;
        scene.assert_unharmed().await;
    }
}

#[tokio::test]
async fn a_step_that_lasts_is_followed_and_destroys_nothing() {
    for wrong in [YEAR, HOUR * 8] {
        let scene = Scene::new().await;
        let (yard, start) = (&scene.yard, scene.start);

        yard.clock().step(start + wrong);
        yard.advance(SECOND * 60).await;
        yard.advance(SECOND * 60).await;
        assert_eq!(yard.service().now(), start + wrong + SECOND * 120);

        yard.clock().step(start + SECOND * 120);
        yard.advance(Duration::ZERO).await;
        scene.assert_unharmed().await;
    }
}

#[tokio::test]
async fn a_start_with_the_clock_ahead_is_mended_once_it_is_right() {
    for restarts in [false, true] {
        let scene = Scene::new().await;
        let (yard, acme, start) = (&scene.yard, &scene.acme, scene.start);
        scene.restart_at(start + YEAR).await;
        yard.advance(SECOND * 8).await;
        // A restart does not vouch for the wrong clock.
        yard.restart_after(SECOND * 30).await;
        yard.advance(HOUR).await;
        create_task(acme, "held").await;
        create_task(acme, "made").await;
        claim(acme, "held").await;
        let plan = json!({"updateMode": "append", "tasks": [{"name": "Lexer", "description": "Read the tokens."}]});
        acme.ok("split_tasks", plan).await;
        acme.ok("next_task", json!({"agent": "first", "lease_seconds": 60})).await;

        if restarts {
            scene.restart_at(start + SECOND * 8).await;
        } else {
            yard.clock().step(start + SECOND * 8);
            yard.tick().await;
        }

        assert_eq!(listed(acme, "held", "lease_expires_at").await, json!([start + SECOND * 10]));
        assert!(claim(acme, "made").await["task"].is_object());
        scene.assert_unharmed().await;
        assert_eq!(acme.ok("next_task", json!({"agent": "second"})).await["task"]["name"], "Lexer");
    }
}

#[tokio::test]
async fn a_start_with_the_clock_behind_loses_nothing_and_follows_its_correction_at_once() {
    let scene = Scene::new().await;
    let (yard, acme, start) = (&scene.yard, &scene.acme, scene.start);
    create_task(acme, "held").await;
    claim(acme, "held").await;

    scene.restart_at(Timestamp::default() + HOUR * 12).await;
    yard.advance(SECOND).await;
    yard.clock().step(start + SECOND);
    yard.advance(Duration::ZERO).await;

    assert_eq!(listed(acme, "held", "lease_expires_at").await, json!([start + SECOND * 3]));
    scene.assert_unharmed().await;
}

#[tokio::test]
async fn after_a_real_outage_deletion_only_waits() {
    let Scene { yard, acme, .. } = Scene::new().await;

    yard.restart_after(DAY * 30).await;
    yard.advance(HOUR * 5).await;
    assert_eq!(listed(&acme, "done", "status").await, json!(["cancelled"]));
    assert_eq!(listed(&acme, "hall", "outcome").await[0], "missed");

    yard.advance(HOUR).await;
    assert_eq!(listed(&acme, "done", "status").await, json!([]));
}

#[tokio::test]
async fn a_replica_whose_clock_is_ahead_does_no_lasting_harm() {
    let scene = Scene::new().await;
    let wrong = scene.yard.replica_builder().clock(scene.yard.clock().ahead_by(YEAR)).start().await;

    for _ in 0..3 {
        wrong.advance(SECOND).await;
        scene.yard.advance(SECOND).await;
    }

    scene.assert_unharmed().await;
}

#[tokio::test]
async fn a_replica_whose_clock_is_behind_ends_no_lease() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    create_task(&acme, "held").await;
    claim(&acme, "held").await;
    let wrong = yard.replica_builder().clock(Clock::manual(yard.now() - YEAR)).start().await;

    create_task(&wrong.client("acme", "admin").await, "other").await;
    yard.advance(SECOND).await;

    assert_eq!(listed(&acme, "held", "status").await, json!(["assigned"]));
}

#[tokio::test]
async fn on_postgresql_a_replica_goes_by_the_databases_clock() {
    if postgres_url().is_none() {
        return;
    }
    let (right, database) = (Clock::system(), Arc::new(TestDatabase::new().await));
    let yard = TestYard::builder().database(database).clock(right.ahead_by(YEAR)).start().await;

    let now = yard.service().now();

    assert!((right.now() - HOUR..right.now() + HOUR).contains(&now), "{now}");
    assert!(steps(&yard, "back").await > 0);
}
