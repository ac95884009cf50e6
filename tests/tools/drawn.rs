//! Arguments drawn at random from a schema.

use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().unwrap().clone()).boxed()
}

fn odd_text() -> BoxedStrategy<Value> {
    let chosen = json!([
        "",
        " ",
        "\0",
        "a\0b",
        "\u{1}\u{2}",
        "%",
        "_",
        "'",
        "\"",
        "\\",
        "$1",
        "{{ x }}",
        "{% if",
        "[",
        "{}",
        "[[]]",
        "../..",
        "C:\\a\\..\\..",
        "楼",
        "İß",
        "e\u{301}",
        "\u{feff}",
        "\u{10FFFF}",
        "-1",
        "1e999",
        "null",
        "24:00",
        "0000-01-01",
        "9999-12-31",
        "9999-12-31T23:59:59-23:59",
        "-9999-01-01",
        "é".repeat(128),
        "x".repeat(300)
    ]);
    prop_oneof![3 => one_of(chosen), 1 => ".{0,40}".prop_map(Value::from)].boxed()
}

fn junk() -> BoxedStrategy<Value> {
    let numbers = json!([null, true, 0, -1, 0.5, -0.0, 1e300, -1e300, u32::MAX, i64::MAX, i64::MIN, u64::MAX]);
    let nested = |inner: BoxedStrategy<Value>| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), inner.prop_map(|value| json!({"start": value}))]
    };
    prop_oneof![one_of(numbers), odd_text()].prop_recursive(3, 8, 3, nested).boxed()
}

/// Text that gets past the parsers and into the rules. `$x` stands for an id in the sample tenant.
fn likely_text(name: &str) -> BoxedStrategy<Value> {
    one_of(match name {
        "task_id" | "retry_of" => json!(["$pending", "$claimed", "$completed"]),
        "rrule" => json!(["FREQ=DAILY;COUNT=9999", "FREQ=YEARLY;BYDAY=-53MO", "FREQ=WEEKLY;UNTIL=99991231"]),
        "schedule_id" | "after" => json!(["$schedule"]),
        "taskId" | "taskIds" | "discoveredFrom" => json!(["$plan", "$archived"]),
        "dependencies" | "name" | "query" => json!(["Lexer", "Parser", "Printer", "$plan"]),
        "alert_id" => json!(["$alert"]),
        "removalId" => json!(["$removal"]),
        "zone_id" | "zone_ids" => json!(["lobby", "dock", "café\0/2"]),
        "robot_id" => json!(["r1", "r2", "r\0"]),
        "timezone" => json!(["Pacific/Apia", "America/Sao_Paulo", "UTC"]),
        "start" | "end" => json!(["00:00", "02:30", "23:59", "24:00"]),
        "tasksRaw" => json!([""]),
        _ if name.contains("date") => json!(["2026-03-02", "2026-03-08", "2011-12-30", "2028-02-29"]),
        _ if name.ends_with("_start") || name.ends_with("_end") || name == "until" => {
            json!(["2026-03-02T09:00:00Z", "2026-03-02 20:00", "1970-01-01T00:00:00Z"])
        }
        _ => json!(["A sentence with a NUL \0, long enough for the plan tools. ".repeat(2)]),
    })
}

/// If `odd`, some values are extreme, and some are not of the schema at all.
pub fn value_for(name: &str, schema: &Value, odd: bool) -> BoxedStrategy<Value> {
    let bound = |keyword: &str, otherwise: Value| schema.get(keyword).cloned().unwrap_or(otherwise);
    let most = bound("maximum", json!(if odd { u64::MAX } else { 1000 }));
    let plausible = match schema["type"].as_str().unwrap() {
        _ if schema["enum"].is_array() => one_of(schema["enum"].clone()),
        "boolean" => any::<bool>().prop_map(Value::from).boxed(),
        "integer" | "number" => one_of(json!([bound("minimum", json!(0)), 1, 2, most])),
        "string" if odd => prop_oneof![5 => likely_text(name), 1 => odd_text()].boxed(),
        "string" => likely_text(name),
        "array" => vec(value_for(name, &schema["items"], odd), 0..3).prop_map(Value::from).boxed(),
        _ => object_for(schema, odd),
    };
    if odd { prop_oneof![12 => plausible, 1 => junk()].boxed() } else { plausible }
}

pub fn object_for(schema: &Value, odd: bool) -> BoxedStrategy<Value> {
    let required = |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let field = |(name, property): (&String, &Value)| {
        let chance = match name.as_str() {
            "tenant_id" | "idempotency_key" => 0.05,
            name if required(name) || matches!(name, "tasks" | "frequency") => 0.98,
            _ => 0.25,
        };
        (Just(name.clone()), option::weighted(chance, value_for(name, property, odd)))
    };
    let fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(field).collect();
    fields.prop_map(|fields| fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()).boxed()
}
