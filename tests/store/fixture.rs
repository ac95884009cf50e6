//! What a release stored must open in every later one. `tests/fixtures/format-N` is never edited.

use std::{fs, path::PathBuf, sync::Arc};

use serde_json::{Value, json};

use crate::support::{
    Client, TestDatabase, TestYard,
    sample::{populate, survey},
};

const FORMATS: [&str; 1] = ["format-1"];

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

    // What no reading tool shows: generated dates, leases, the archive, idempotency keys and jobs.
    assert_eq!(acme.ok("task_generate_daily_tasks", json!({"date": "2090-01-02"})).await["generated_count"], 0);
    acme.ok("task_heartbeat", json!({"task_id": then["claimed"], "robot_id": "r1"})).await;
    assert_eq!(acme.ok("restore_tasks", json!({})).await["tasks"][0]["name"], "Dropped");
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

/// Add the new format to `FORMATS`, then run this once.
#[tokio::test]
#[ignore = "writes the fixture of a new storage format"]
async fn record_the_newest_format() {
    let path = |file| fixture(FORMATS[FORMATS.len() - 1], file);
    let yard = TestYard::builder().database(Arc::new(TestDatabase::sqlite())).start().await;
    let acme = yard.client("acme", "admin").await;
    let claimed = populate(&acme).await.claimed;
    let wait =
        acme.rpc("tools/call", json!({"name": "task_wait", "arguments": {"task_id": claimed}, "task": {}})).await;
    let job = wait["result"]["task"]["taskId"].as_str().unwrap();

    taskyard::service::Service::backup(yard.settings(), path("taskyard.db")).await.unwrap();
    let archive = fs::File::create_new(path("archive.jsonl")).unwrap();
    yard.service().export_archive(&acme.caller(), archive, Box::new(|_, _| {})).await.unwrap();
    fs::write(path("replies.json"), json!({"claimed": claimed, "job": job, "survey": survey(&acme).await}).to_string())
        .unwrap();
}
