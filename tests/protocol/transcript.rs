//! Every message that these tests receive passes through here.
//!
//! Its `structuredContent` is held to the tool's output schema at once. The protocol's own schemas are in an npm
//! package, so `tests/clients/schemas.test.mjs` runs these tests with `TASKYARD_TEST_TRANSCRIPT` and checks the file.

use std::{
    collections::HashMap,
    fs::OpenOptions,
    io::Write,
    sync::{Arc, LazyLock},
};

use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::{Value, json};
use taskyard_service::tools::Registry;

use crate::protocol::fixtures;

static TOOLS: LazyLock<Registry> = LazyLock::new(fixtures::registry);
static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);
static TOOL_OF_JOB: LazyLock<Mutex<HashMap<String, String>>> = LazyLock::new(Mutex::default);

/// Notes a message of the server's, and the request that it answers or travels with.
pub fn record(version: &str, request: &Value, message: &Value) {
    let body = message.get("result").unwrap_or(&message["params"]);
    let called = request["params"]["name"].as_str().filter(|_| request["method"] == "tools/call");
    let job =
        [&body["taskId"], &body["task"]["taskId"], &request["params"]["taskId"]].into_iter().find_map(Value::as_str);
    if let (Some(tool), Some(job)) = (called, job) {
        TOOL_OF_JOB.lock().insert(job.into(), tool.into());
    }
    if let Some(envelope) = body.get("structuredContent").or(body["result"].get("structuredContent")) {
        let tool = called.map_or_else(|| TOOL_OF_JOB.lock()[job.unwrap()].clone(), String::from);
        let schema = || Value::Object((*TOOLS.get(&tool).unwrap().output_schema).clone());
        let compile = || Arc::new(jsonschema::validator_for(&schema()).unwrap());
        let validator = VALIDATORS.lock().entry(tool.clone()).or_insert_with(compile).clone();
        assert!(validator.is_valid(envelope), "{tool} broke its output schema: {envelope:#}");
    }
    if let Some(path) = std::env::var_os("TASKYARD_TEST_TRANSCRIPT") {
        let line = format!("{}\n", json!({"version": version, "request": request["method"], "message": message}));
        OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
    }
}
