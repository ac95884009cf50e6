//! Random work through two services on one database. Its events alone must lead to the stored statuses, and every
//! version must come back.

use std::{collections::BTreeMap, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::{
    events::{daily, follow},
    plans::steps::{check, split, task, with},
    support::{Client, TestYard, sample::all_tasks},
};

const SEEDS: u64 = 3;
const STEPS: usize = 350;
const PLAN_FIELDS: &[&str] = &["name", "description", "notes", "tags", "priority", "implementationGuide"];
const TASK_FIELDS: &[&str] = &["notes", "priority", "metadata"];
const SCHEDULE_FIELDS: &[&str] = &["priority", "except_dates", "is_active", "end_date"];
const SETTINGS_FIELDS: &[&str] = &["max_attempts", "grace_minutes"];

/// What the events have said of each task, by its area and id.
type Statuses = BTreeMap<(String, String), String>;

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn apply(statuses: &mut Statuses, event: &Value) {
    let Some(id) = event["task_id"].as_str() else { return };
    let (key, kind) = ((text(&event["area"]), id.to_owned()), text(&event["type"]));
    let before =
        if kind == "task.archived" { statuses.remove(&key) } else { statuses.insert(key, text(&event["status"])) };
    // A gap or a repeat would break one of these.
    match &*kind {
        "task.created" => assert_eq!(before, None, "{event}"),
        "task.restored" | "task.dependency_removed" => {}
        _ => assert!(
            before.as_ref().is_some_and(|before| event.get("from_status").is_none_or(|from| from == before)),
            "{before:?} {event}"
        ),
    }
}

async fn stored(client: &Client) -> Statuses {
    let planned = client.ok("list_tasks", json!({"pageSize": 1000})).await;
    let plans = planned["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| (("plans".into(), text(&task["id"])), text(&task["status"])));
    let fleet = all_tasks(client)
        .await
        .into_iter()
        .map(|task| (("fleet".into(), text(&task["task_id"])), text(&task["status"])));
    plans.chain(fleet).collect()
}

/// A call that may well be refused.
fn any_call(rng: &mut StdRng, statuses: &Statuses, schedule: &Value) -> (&'static str, Value) {
    let mut pick = |area: &str| {
        let unfinished = |status: &str| ["pending", "assigned", "in_progress"].contains(&status);
        let any = rng.random_bool(0.15);
        let of_area = statuses.iter().filter(|((of, _), status)| of == area && (any || unfinished(status)));
        let ids: Vec<_> = of_area.map(|((_, id), _)| id.clone()).collect();
        ids.choose(rng).cloned().unwrap_or_else(|| uuid::Uuid::nil().to_string())
    };
    let (spill, id, other) = (pick("fleet"), pick("plans"), pick("plans"));
    let n = rng.random_range(0..1000);
    let (agent, robot, priority) = (format!("a{}", n % 2), format!("r{}", n % 3), 1 + n % 10);
    let update = |more| ("update_task", with(json!({"taskId": id, "agent": agent}), more));
    let status = ["assigned", "in_progress", "in_progress", "completed", "failed", "cancelled"][n % 6];
    let mode = ["append", "append", "append", "append", "append", "selective", "selective", "overwrite"][n % 8];
    match rng.random_range(0..24) {
        0 | 1 => ("task_create_task", json!({"zone_id": format!("z{}", n % 9), "task_type": "spot"})),
        2 => ("task_claim_next", json!({"robot_id": robot, "lease_seconds": 900})),
        3 => ("task_heartbeat", json!({"task_id": spill, "robot_id": robot})),
        4..=6 => {
            let robot = (status == "assigned").then_some(robot);
            (
                "task_update_status",
                json!({"task_id": spill, "status": status, "robot_id": robot, "completion_rate": 90, "failure_reason": "Jam", "retry": n % 6 > 3}),
            )
        }
        7 => (
            "task_update_task",
            json!({"task_id": spill, "updates": {"notes": "n".repeat(n % 3), "priority": priority, "metadata": {"n": n}}}),
        ),
        8 => {
            let day = format!("2026-04-0{}", 1 + n % 9);
            let updates = [
                json!({"priority": priority}),
                json!({"add_except_dates": day}),
                json!({"end_date": day}),
                json!({"clear": "end_date"}),
            ];
            ("task_update_schedule", json!({"schedule_id": schedule, "updates": updates[n % 4]}))
        }
        9 => ("task_configure", json!({"max_attempts": 1 + n % 3, "grace_minutes": n % 40})),
        10 | 11 => (
            "split_tasks",
            with(
                split(mode, [with(task(&format!("T{}", n % 12), &[]), json!({"notes": format!("s{n}")}))]),
                json!({"force": true}),
            ),
        ),
        12 | 13 => ("next_task", json!({"agent": agent, "lease_seconds": 900})),
        14 => ("execute_task", json!({"taskId": id, "agent": agent})),
        15..=17 => ("verify_task", with(check(&id, if n % 3 == 0 { 20 } else { 90 }), json!({"agent": agent}))),
        18 => update(
            [json!({"release": true}), json!({"reopen": true}), json!({"blockedReason": "x".repeat(n % 2)})][n % 3]
                .clone(),
        ),
        19 => update(json!({"notes": "", "tags": [], "implementationGuide": format!("g{n}"), "comment": "c"})),
        20 => update(json!({"appendNotes": format!("m{n}"), "addTags": [format!("t{}", n % 4)], "priority": priority})),
        21 => update(json!({if n % 2 == 0 { "addDependencies" } else { "removeDependencies" }: [other]})),
        22 => ("delete_task", json!({"taskId": id, "force": true})),
        _ => ("restore_tasks", json!({})),
    }
}

/// The fields that each version of each thing was seen with, by the call that reverts it.
#[derive(Default)]
struct Versions(BTreeMap<(&'static str, String), BTreeMap<u64, Value>>);

impl Versions {
    /// The tool that edits what a reply shows, the arguments that name it, and its version and fields.
    fn shown(reply: &Value) -> Option<(&'static str, Value, u64, Value)> {
        let thing =
            ["task", "schedule", "settings"].iter().find_map(|name| reply.get(name)).or(reply["tasks"].get(0))?;
        let (tool, naming, fields) = match () {
            _ if thing["id"].is_string() => ("update_task", json!({"taskId": thing["id"]}), PLAN_FIELDS),
            _ if thing["task_id"].is_string() => {
                ("task_update_task", json!({"task_id": thing["task_id"]}), TASK_FIELDS)
            }
            _ if thing["schedule_id"].is_string() => {
                ("task_update_schedule", json!({"schedule_id": thing["schedule_id"]}), SCHEDULE_FIELDS)
            }
            _ => ("task_configure", json!({}), SETTINGS_FIELDS),
        };
        Some((tool, naming, thing["version"].as_u64()?, fields.iter().map(|field| thing[field].clone()).collect()))
    }

    fn note(&mut self, reply: &Value) {
        if let Some((tool, naming, version, fields)) = Self::shown(reply) {
            let earlier = self.0.entry((tool, naming.to_string())).or_default().insert(version, fields.clone());
            assert!(earlier.is_none_or(|earlier| earlier == fields), "version {version} has changed: {reply}");
        }
    }

    /// Brings each version of what can still be edited back in turn, and gives the tool of each revert.
    async fn revert_all(&self, client: &Client, statuses: &Statuses) -> Vec<&'static str> {
        let mut reverted = Vec::new();
        for ((tool, naming), versions) in self.0.iter().filter(|(_, versions)| versions.len() > 1) {
            let naming: Value = naming.parse().unwrap();
            let status = |area: &str, id: &str| statuses.get(&(area.into(), text(&naming[id]))).map(String::as_str);
            let argument = match *tool {
                "update_task" if matches!(status("plans", "taskId"), None | Some("completed")) => continue,
                "task_update_task" if status("fleet", "task_id") != Some("pending") => continue,
                "update_task" => "revertTo",
                _ => "revert_to",
            };
            for (version, fields) in versions {
                match client.outcome(tool, with(naming.clone(), json!({argument: version}))).await {
                    Ok(reply) => assert_eq!(&Self::shown(&reply).unwrap().3, fields, "{naming} at {version}"),
                    Err(refusal) => assert!(refusal.message.contains("cycle"), "{naming} at {version}: {refusal:?}"),
                }
                reverted.push(*tool);
            }
        }
        reverted
    }
}

#[tokio::test]
async fn the_events_of_random_work_lead_to_the_stored_statuses_and_every_edit_can_be_reverted() {
    let (mut kinds, mut reverted) = (BTreeMap::new(), Vec::new());
    for seed in 0..SEEDS {
        let (mut rng, first) = (StdRng::seed_from_u64(seed), TestYard::new().await);
        let yards = [first.replica().await, first];
        let clients = [yards[0].client("acme", "admin").await, yards[1].client("acme", "admin").await];
        let made = clients[0].ok("task_create_schedule", daily("lobby")).await;
        let (mut statuses, mut versions, mut heard, mut next) =
            (Statuses::new(), Versions::default(), Vec::new(), Value::Null);
        versions.note(&made);

        for step in 0..STEPS {
            let (tool, arguments) = any_call(&mut rng, &statuses, &made["schedule"]["schedule_id"]);
            match clients.choose(&mut rng).unwrap().outcome(tool, arguments).await {
                Ok(reply) => versions.note(&reply),
                Err(refusal) => assert_ne!(refusal.code, "INTERNAL_ERROR", "seed {seed}, step {step}: {tool}"),
            }
            match rng.random_range(0..100) {
                0..=1 => yards.choose(&mut rng).unwrap().restart().await,
                2..=7 => yards.choose(&mut rng).unwrap().advance(Duration::from_secs(rng.random_range(1..1500))).await,
                _ => {}
            }
            let page = json!({"after": next, "limit": rng.random_range(1..4)});
            let (events, cursor) = follow(clients.choose(&mut rng).unwrap(), page).await;
            events.iter().for_each(|event| apply(&mut statuses, event));
            (heard, next) = ([heard, events].concat(), cursor);
            if step % 50 == 49 {
                assert_eq!(statuses, stored(&clients[0]).await, "seed {seed}, step {step}");
            }
        }

        for client in &clients {
            assert_eq!(follow(client, json!({})).await.0, heard, "seed {seed}");
        }
        reverted.extend(versions.revert_all(&clients[1], &statuses).await);
        kinds.extend(heard.iter().map(|event| (format!("{} {}", event["area"], event["type"]), ())));
    }
    // Or the work was too tame to prove anything.
    assert!(kinds.len() >= 24, "{:?}", kinds.keys());
    for tool in ["update_task", "task_update_task", "task_update_schedule", "task_configure"] {
        assert!(reverted.contains(&tool), "{tool}");
    }
}
