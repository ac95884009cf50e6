use std::{fs, path::Path};

use serde_json::{Value, json};
use taskyard_service::tools::Registry;

use crate::support::TestYard;

async fn listed() -> Vec<Value> {
    let tools = TestYard::new().await.client("acme", "admin").await.tools().await;
    assert_eq!(tools.len(), Registry::standard().iter().count());
    tools
}

/// The subset that every model provider takes.
fn assert_plain(schema: &Value, path: &str) {
    const KEYWORDS: [&str; 15] = [
        "type",
        "description",
        "properties",
        "required",
        "items",
        "enum",
        "default",
        "format",
        "pattern",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
    ];
    let fields = schema.as_object().unwrap_or_else(|| panic!("{path} is a boolean schema"));
    for keyword in fields.keys() {
        assert!(KEYWORDS.contains(&keyword.as_str()), "{path} uses {keyword}");
    }
    assert!(schema["type"].is_string() && schema["type"] != "null", "{path} has the type {}", schema["type"]);
    assert!(schema["format"].is_null() || schema["format"] == "date-time", "{path} has an unknown format");
    assert!(schema["enum"].as_array().is_none_or(|words| words.iter().all(Value::is_string)), "{path}");
    if schema["type"] == "array" {
        assert_plain(&schema["items"], &format!("{path}[]"));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert_plain(property, &format!("{path}.{name}"));
    }
}

#[tokio::test]
async fn every_input_schema_is_in_the_subset_that_all_providers_take() {
    for tool in listed().await {
        assert_eq!(tool["inputSchema"]["type"], "object");
        assert_plain(&tool["inputSchema"], tool["name"].as_str().unwrap());
    }
}

#[tokio::test]
async fn every_output_schema_admits_a_failure_and_is_no_formality() {
    for tool in listed().await {
        let schema = jsonschema::validator_for(&tool["outputSchema"]).unwrap();
        let failure = json!({"success": false, "data": null, "error": "No.", "error_code": "NOT_FOUND"});
        assert!(schema.is_valid(&failure), "{}", tool["name"]);
        let empty = json!({"success": true, "data": {}, "error": null, "error_code": null});
        assert!(!schema.is_valid(&empty), "{} promises nothing of its data", tool["name"]);
    }
}

#[tokio::test]
async fn every_tool_that_changes_something_says_so_and_takes_an_idempotency_key() {
    for tool in listed().await {
        let read_only = tool["annotations"]["readOnlyHint"].as_bool().unwrap_or_default();
        let keyed = tool["inputSchema"]["properties"]["idempotency_key"].is_object();
        assert_ne!(read_only, keyed, "{}", tool["name"]);
        assert!((20..400).contains(&tool["description"].as_str().unwrap().len()), "{}", tool["name"]);
    }
}

/// Programs are written against these. A change to one must only add.
#[tokio::test]
async fn every_tool_matches_its_snapshot() {
    for tool in listed().await {
        let lines = tool.as_object().unwrap().iter().map(|(field, value)| match value["properties"].as_object() {
            Some(properties) if field == "inputSchema" => {
                let properties: String =
                    properties.iter().map(|(name, schema)| format!("  {name}: {schema}\n")).collect();
                format!("{field}: requires {}\n{properties}", value["required"])
            }
            _ => format!("{field}: {value}\n"),
        });
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(tool["name"].as_str().unwrap(), lines.collect::<String>());
        });
    }
}

#[test]
fn the_tool_reference_is_what_the_schemas_say() {
    let (path, reference) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/tools.md"), Registry::standard().reference());
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &reference).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == reference, "run INSTA_UPDATE=always cargo test --test main tools::");
}
