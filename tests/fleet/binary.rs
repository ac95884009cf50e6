//! Against the built binary: the state table, races, a drain by real MCP clients, the log and the counter.

use std::collections::BTreeSet;

use futures::future::join_all;
use rmcp::{
    RoleClient, ServiceExt,
    model::CallToolRequestParams,
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Value, json};
use taskyard_fleet as fleet;
use taskyard_fleet::{Actor, Tz};

use crate::{
    fleet::helpers::*,
    support::{Client, Server, http_client},
};

const CALLERS: usize = 64;
const COMPLETE_EVERY: usize = 25;

async fn served() -> (Server, Client) {
    let server = Server::start().await;
    let acme = server.client("acme", "fleet:manage").await;
    acme.configure(json!({"auto_generate": false})).await;
    (server, acme)
}

#[tokio::test]
async fn all_36_pairs_of_states_behave_as_the_table_says() {
    let (_server, acme) = served().await;
    let table = [
        ("pending", "", &["assigned", "cancelled"][..]),
        ("assigned", "assigned", &["in_progress", "cancelled"]),
        ("in_progress", "assigned in_progress", &["completed", "failed"]),
        ("completed", "assigned in_progress completed", &[]),
        ("failed", "assigned in_progress failed", &[]),
        ("cancelled", "cancelled", &[]),
    ];
    for (from, way_there, allowed) in table {
        for (to, ..) in table {
            let id = acme.add_task("lobby", json!({})).await;
            acme.set_status(&id, way_there).await;
            let before = acme.task(&id).await;

            let outcome = acme.outcome("task_update_status", report(&id, to)).await;

            let after = acme.task(&id).await;
            if allowed.contains(&to) {
                assert_eq!((&outcome.unwrap()["task"]["status"], &after["status"]), (&json!(to), &json!(to)));
            } else {
                assert_refused(outcome.unwrap_err(), "INVALID_STATE", &format!("{from} → {to}"));
                assert_eq!(after, before);
            }
        }
    }
}

#[tokio::test]
async fn of_64_callers_assigning_one_task_one_wins() {
    let (_server, acme) = served().await;
    let id = acme.add_task("lobby", json!({})).await;
    let assign = |robot: usize| {
        acme.outcome(
            "task_update_status",
            json!({"task_id": id, "status": "assigned", "robot_id": format!("r{robot}")}),
        )
    };

    let (won, lost): (Vec<_>, Vec<_>) = join_all((0..CALLERS).map(assign)).await.into_iter().partition(Result::is_ok);

    let [Ok(winner)] = &won[..] else { panic!("{} won", won.len()) };
    assert!(lost.into_iter().all(|outcome| outcome.unwrap_err().code == "INVALID_STATE"));
    let task = acme.task(&id).await;
    assert_eq!(task["assigned_robot_id"], winner["task"]["assigned_robot_id"]);
    assert_eq!(each(&task["history"], "status"), json!(["pending", "assigned"]));
}

#[tokio::test]
async fn of_64_callers_generating_one_date_on_two_servers_each_task_is_made_once() {
    let (server, acme) = served().await;
    let second = Server::on(server.database().clone(), &[]).await;
    let callers = [acme.clone(), second.client("acme", "fleet:manage").await];
    for zone in 0..10 {
        acme.add_schedule("08:00-09:00 20:00-21:00", json!({"zone_id": zone})).await;
    }

    let replies = join_all((0..CALLERS).map(|place| callers[place % 2].generate("2099-01-19"))).await;

    let sum = |count: &str| replies.iter().map(|reply| reply[count].as_u64().unwrap()).sum::<u64>();
    assert_eq!((sum("generated_count"), sum("skipped_count")), (20, 63 * 20));
    let tasks = acme.tasks(json!({})).await.as_array().unwrap().clone();
    let slots: BTreeSet<_> =
        tasks.iter().map(|task| format!("{} {}", task["zone_id"], task["scheduled_start"])).collect();
    assert_eq!((tasks.len(), slots.len()), (20, 20));
}

/// A dispatcher with its own connection and rmcp client.
struct Dispatcher(RunningService<RoleClient, ()>);

impl Dispatcher {
    async fn connect(server: &Server, token: &str) -> Self {
        let config = StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", server.url())).auth_header(token);
        Self(().serve(StreamableHttpClientTransport::with_client(http_client(), config)).await.unwrap())
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let result = self.0.call_tool(CallToolRequestParams::new(tool).with_arguments(parsed(arguments))).await;
        let mut envelope = result.unwrap().structured_content.unwrap();
        assert_eq!(envelope["success"], true, "{tool}: {envelope}");
        envelope["data"].take()
    }

    /// Claims for one robot after another until no task is left, and says which tasks it got. It completes only a
    /// few, since the race is between claims and a debug build makes every call dear.
    async fn drain(self, name: usize) -> Vec<String> {
        let mut got = Vec::new();
        loop {
            let claim = json!({"robot_id": format!("r{name}-{}", got.len()), "lease_seconds": 3600});
            let claimed = self.call("task_claim_next", claim).await;
            let id = &claimed["task"]["task_id"];
            let Some(text) = id.as_str() else { return got };
            got.push(text.to_owned());
            if got.len() % COMPLETE_EVERY == 0 {
                self.call("task_update_status", report(id, "in_progress")).await;
                self.call("task_update_status", report(id, "completed")).await;
            }
        }
    }
}

#[tokio::test]
async fn sixty_four_real_clients_drain_10_000_tasks_and_none_is_claimed_twice() {
    const TASKS: usize = 10_000;
    let (yard, acme) = fleet().await;
    let limits = yard.service().limits().clone();
    let fill = move |tx: &mut taskyard_service::Tx| {
        (0..TASKS).try_for_each(|place| {
            let task = json!({"zone_id": place.to_string(), "task_type": "spot", "priority": place % 10 + 1});
            fleet::create_task(&mut tx.fleet(), &limits, &Tz::UTC, &Actor::system(), parsed(task)).map(drop)
        })
    };
    yard.service().write(&acme.caller(), fill).await.unwrap();
    let server = Server::on(yard.database().clone(), &[("rate_limit", "0")]).await;
    drop(yard);
    let acme = server.client("acme", "fleet:manage").await;
    let dispatchers = join_all((0..CALLERS).map(|_| Dispatcher::connect(&server, acme.token()))).await;

    let shares = join_all(dispatchers.into_iter().enumerate().map(|(name, dispatcher)| dispatcher.drain(name))).await;

    assert!(shares.iter().all(|share| !share.is_empty()));
    let got = shares.concat();
    assert_eq!((got.len(), BTreeSet::from_iter(&got).len()), (TASKS, TASKS));
    let completed: usize = shares.iter().map(|share| share.len() / COMPLETE_EVERY).sum();
    for (status, count) in [("pending", 0), ("assigned", TASKS - completed), ("completed", completed)] {
        // One total is from the counts, and the other from the rows.
        for filter in [json!({"status": status}), json!({"status": status, "date_from": "2026-01-01"})] {
            assert_eq!(acme.ok("task_list_tasks", filter).await["total"], count, "{status}");
        }
    }
}

#[tokio::test]
async fn every_change_and_refusal_is_logged_and_the_real_timer_counts_a_lapse() {
    let (server, acme) = served().await;
    let zone = "lobby\n{\"message\":\"forged\"}";
    let schedule = acme.add_schedule("08:00-09:00", json!({"zone_id": zone})).await;
    acme.edit_schedule(&schedule, json!({"priority": 2})).await.unwrap();
    let generated = acme.generate("2099-01-19").await["tasks"][0]["task_id"].take();
    acme.ok("task_delete_schedule", json!({"schedule_id": schedule})).await;
    acme.err("task_update_status", report(&generated, "completed")).await;
    let spill = acme.add_task("hall", json!({})).await;
    acme.claim("r1", json!({"lease_seconds": 1})).await;

    for expected in [
        json!({"message": "schedule created", "schedule_id": schedule, "zone_id": zone, "subject": "tester"}),
        json!({"message": "schedule updated", "schedule_id": schedule}),
        json!({"message": "schedule deleted", "schedule_id": schedule}),
        json!({"message": "daily tasks generated", "date": "2099-01-19", "generated": 1, "skipped": 0}),
        json!({"message": "task created", "task_id": generated}),
        json!({"message": "call refused", "code": "INVALID_STATE"}),
        json!({"message": "task created", "task_id": spill}),
        json!({"message": "task status changed", "task_id": spill, "from": "pending", "status": "assigned"}),
        json!({"message": "task status changed", "task_id": spill, "status": "cancelled", "cause": "lease lapsed"}),
    ] {
        let fields = expected.as_object().unwrap();
        let line = server.logged(|line| fields.iter().all(|(field, value)| line[field] == *value)).await;
        assert_eq!(line["tenant"], "acme");
    }
    let counted = async || {
        let metrics = server.request("GET", "/metrics").send().await.text().await;
        metrics.lines().any(|line| line == "taskyard_leases_lapsed_total 1").then_some(())
    };
    crate::support::eventually("the lapse to be counted", counted).await;
}
