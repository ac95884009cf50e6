//! What a release stored must open in every later one. `tests/fixtures/format-N` is never edited.

use std::{fs, path::PathBuf, sync::Arc};

use serde_json::{Value, json};

use crate::support::{
    Client, TestDatabase, TestYard,
    sample::{Sample, first_spill, populate, survey},
};

const FORMATS: [&str; 2] = ["format-1", "format-2"];

fn fixture(format: &str, file: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "fixtures", format, file].iter().collect()
}

/// Later releases may add fields and reword their guidance.
fn assert_includes(now: &Value, then: &Value, path: &str) {
    match then {
        Value::Object(fields) => {
            for (name, value) in fields.iter().filter(|(name, _)| *name != "guidance") {
                assert_includes(&now[name], value, &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{path}");
            items.iter().enumerate().for_each(|(i, item)| assert_includes(&now[i], item, &format!("{path}[{i}]")));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

async fn assert_whole(acme: &Client, format: &str) {
    let then: Value = serde_json::from_slice(&fs::read(fixture(format, "replies.json")).unwrap()).unwrap();
    assert_includes(&survey(acme).await.into(), &then["survey"], format);

    for read in then["reads"].as_array().into_iter().flatten() {
        assert_includes(
            &acme.ok(read[0].as_str().unwrap(), read[1].clone()).await,
            &read[2],
            &format!("{format} {}", read[0]),
        );
    }

    // What no reading tool shows: generated dates, leases, the archive, idempotency keys and jobs.
    assert_eq!(acme.ok("task_generate_daily_tasks", json!({"date": "2090-01-02"})).await["generated_count"], 0);
    acme.ok("task_heartbeat", json!({"task_id": then["claimed"], "robot_id": "r1"})).await;
    assert_eq!(acme.ok("restore_tasks", json!({})).await["tasks"][0]["name"], "Dropped");
    let spill = acme.ok("task_create_task", first_spill()).await;
    assert_eq!((&spill["deduplicated"], &spill["task"]["notes"]), (&json!(false), &json!("Confidential spill")));
    assert_eq!(acme.err("task_configure", json!({"idempotency_key": "first spill"})).await.code, "CONFLICT");
    acme.ok("task_update_status", json!({"task_id": then["claimed"], "status": "cancelled"})).await;
    let job = acme.rpc("tasks/result", json!({"taskId": then["job"]})).await;
    assert_eq!(job["result"]["structuredContent"]["data"]["finished"], true, "{job}");
}

#[tokio::test]
async fn every_released_sqlite_file_opens_whole() {
    for format in FORMATS {
        let database = Arc::new(TestDatabase::sqlite());
        fs::copy(fixture(format, "taskyard.db"), database.data_dir().join("taskyard.db")).unwrap();

        let yard = TestYard::builder().database(database).start().await;

        assert_whole(&yard.client("acme", "admin").await, format).await;
    }
}

#[tokio::test]
async fn every_released_archive_imports_whole() {
    for format in FORMATS {
        let yard = TestYard::new().await;
        let acme = yard.client("acme", "admin").await;

        let archive = fs::File::open(fixture(format, "archive.jsonl")).unwrap();
        yard.service().import_archive(&acme.caller(), archive, false, Box::new(|_, _| {})).await.unwrap();

        assert_whole(&acme, format).await;
    }
}

/// The release made each of these calls under a key, and stored its reply. A new argument that shows in a call which
/// does not give it would make the retry another call.
#[tokio::test]
async fn a_retry_under_a_key_that_the_release_stored_gets_its_first_reply() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let archive = fs::File::open(fixture("format-1-keys", "archive.jsonl")).unwrap();
    yard.service().import_archive(&acme.caller(), archive, false, Box::new(|_, _| {})).await.unwrap();

    let calls = fs::read_to_string(fixture("format-1-keys", "calls.jsonl")).unwrap();
    for call in calls.lines().map(|line| line.parse::<Value>().unwrap()) {
        let tool = call["tool"].as_str().unwrap();
        assert_eq!(acme.ok(tool, call["arguments"].clone()).await, call["reply"], "{tool}");
    }
    assert_eq!((calls.lines().count(), &acme.ok("list_events", json!({})).await["events"]), (23, &json!([])));
}

/// Format 1 commits only while this query gives 2, and reads only archives of version 1.
#[tokio::test]
async fn a_process_of_format_1_can_neither_write_to_an_opened_database_nor_import_its_archive() {
    let database = Arc::new(TestDatabase::sqlite());
    let file = database.data_dir().join("taskyard.db");
    fs::copy(fixture("format-1", "taskyard.db"), &file).unwrap();
    let older = rusqlite::Connection::open(file).unwrap();
    let version = || older.query_row("SELECT MAX(version) FROM migrations", [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(version(), 2);

    let yard = TestYard::builder().database(database).start().await;
    assert!(version() > 2);
    let archive = tempfile::NamedTempFile::new().unwrap();
    let caller = yard.client("acme", "admin").await.caller();
    yard.service().export_archive(&caller, archive.reopen().unwrap(), Box::new(|_, _| {})).await.unwrap();
    assert!(fs::read_to_string(archive).unwrap().starts_with(r#"{"format":"taskyard-archive","version":3,"#));
}

/// Add the new format to `FORMATS`, then run this once.
#[tokio::test]
#[ignore = "writes the fixture of a new storage format"]
async fn record_the_newest_format() {
    let path = |file| fixture(FORMATS[FORMATS.len() - 1], file);
    fs::create_dir_all(path("")).unwrap();
    let yard = TestYard::builder().database(Arc::new(TestDatabase::sqlite())).start().await;
    let acme = yard.client("acme", "admin").await;
    let Sample { claimed, schedule, plan_task, .. } = populate(&acme).await;

    acme.ok("task_update_schedule", json!({"schedule_id": schedule, "updates": {"priority": 2}})).await;
    acme.ok("update_task", json!({"taskId": plan_task, "notes": "Edited"})).await;
    acme.ok("next_task", json!({"agent": "ann", "lease_seconds": 600})).await;
    acme.ok("task_heartbeat", json!({"task_id": claimed, "robot_id": "r1", "completion_rate": 40})).await;
    acme.ok("next_task", json!({"agent": "ann", "lease_seconds": 86400})).await;
    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "vault", "name": "Vault", "area_m2": 12.5}]})).await;
    let deep = json!({
        "zone_id": "vault", "task_type": "deep", "rrule": "FREQ=WEEKLY;COUNT=2", "overrides": true,
        "metadata": {"route": [1]}, "time_slots": [{"start": "20:00", "end": "22:00"}],
    });
    acme.ok("task_create_schedule", deep).await;
    acme.ok("task_set_closure", json!({"closed": true, "zone_id": "vault", "date_from": "2026-03-02"})).await;
    for auto_generate in [false, true] {
        acme.ok("task_configure", json!({"auto_generate": auto_generate})).await;
        acme.ok("task_generate_daily_tasks", json!({"date": "2026-03-02"})).await;
        acme.ok("task_pause", json!({"paused": true, "zone_id": "vault", "reason": format!("{auto_generate}")})).await;
    }
    let proven =
        acme.ok("task_create_task", json!({"zone_id": "vault", "task_type": "spot"})).await["task"]["task_id"].take();
    for (status, evidence) in [("assigned", None), ("in_progress", None), ("completed", Some(json!({"water_l": 2.5})))]
    {
        let report = json!({"task_id": proven, "status": status, "robot_id": "r9", "completion_rate": 100, "evidence": evidence});
        acme.ok("task_update_status", report).await;
    }

    acme.ok("task_put_zones", json!({"zones": [{"zone_id": "loft", "name": "Loft", "floor": "3F"}]})).await;
    let robot = json!({"robot_id": "r7", "building_id": "tower", "abilities": ["mop"], "runtime_minutes": 240});
    acme.ok("task_put_robots", json!({"robots": [robot]})).await;
    acme.ok("task_configure", json!({"dispatch": "planned", "travel": {"per_floor_minutes": 0.5}})).await;
    acme.ok("task_claim_next", json!({"robot_id": "r7", "battery": 80, "zone_ids": ["loft"]})).await;
    acme.ok("task_create_task", json!({"zone_id": "loft", "task_type": "spot", "requires": ["mop"]})).await;
    yard.tick().await;

    let added = acme.request("POST", "/api/webhooks").json(&json!({"url": "https://hooks.invalid/"})).send().await;
    let disable = format!("/api/webhooks/{}/disable", added.json().await["data"]["id"].as_str().unwrap());
    assert_eq!(acme.request("POST", &disable).send().await.status, 200);
    acme.ok("update_task", json!({"taskId": "T-3", "blockedReason": "No printer."})).await;

    let wait =
        acme.rpc("tools/call", json!({"name": "task_wait", "arguments": {"task_id": claimed}, "task": {}})).await;
    let job = wait["result"]["task"]["taskId"].as_str().unwrap();

    taskyard_service::Service::backup(yard.settings(), path("taskyard.db")).await.unwrap();
    let archive = fs::File::create_new(path("archive.jsonl")).unwrap();
    yard.service().export_archive(&acme.caller(), archive, Box::new(|_, _| {})).await.unwrap();
    let mut reads = Vec::new();
    for (tool, arguments) in [
        ("list_events", json!({})),
        ("list_alerts", json!({"include_ended": true})),
        ("task_list_robots", json!({})),
        ("get_task_detail", json!({"taskId": plan_task})),
        ("task_get_schedule", json!({"schedule_id": schedule})),
        ("task_get_task", json!({"task_id": proven})),
        ("task_service_report", json!({"date_from": "2026-03-02", "date_to": "2026-03-02"})),
    ] {
        reads.push(json!([tool, arguments, acme.ok(tool, arguments.clone()).await]));
    }
    let replies = json!({"claimed": claimed, "job": job, "survey": survey(&acme).await, "reads": reads});
    fs::write(path("replies.json"), replies.to_string()).unwrap();
}
