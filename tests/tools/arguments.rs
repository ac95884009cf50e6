//! Arguments as models write them.

use serde_json::{Value, json};

use crate::support::{TestYard, sample::task_count, with};

fn schedule(changes: Value) -> Value {
    let slots = json!([{"start": "08:00", "end": "10:00", "days": [1, 7]}]);
    let clean = json!({"zone_id": "101", "task_type": "deep", "frequency": "weekly", "time_slots": slots, "priority": 3,
        "is_active": false, "start_date": "2026-01-19"});
    with(clean, changes)
}

#[tokio::test]
async fn loose_arguments_give_the_result_of_clean_ones() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let create = async |changes| {
        let mut reply = acme.ok("task_create_schedule", schedule(changes)).await;
        reply["schedule"]["schedule_id"].take();
        reply
    };
    let clean = create(json!({})).await;

    for changes in [
        json!({"priority": "3"}),
        json!({"priority": 3.0}),
        json!({"priority": " 3.0 "}),
        json!({"is_active": "false"}),
        json!({"is_active": "False"}),
        json!({"end_date": null, "timezone": "", "estimated_duration": "", "except_dates": "", "created_by": " "}),
        json!({"task_type": "DEEP", "frequency": " Weekly"}),
        json!({"zone_id": " 101 "}),
        json!({"zone_id": 101}),
        json!({"tenant_id": " acme "}),
        json!({"start_date": "2026/1/19"}),
        json!({"time_slots": r#"[{"start": "08:00", "end": "10:00", "days": "[1, 7]"}]"#}),
        json!({"time_slots": {"start": "8:00", "end": "10:00:00", "days": ["Mon", "7"]}}),
        json!({"time_slots": [r#"{"start": "08:00", "end": "10:00", "days": [7, 1.0]}"#]}),
    ] {
        assert_eq!(create(changes.clone()).await, clean, "{changes}");
    }
    for status in ["in_progress", "in-progress", "In Progress", "inProgress"] {
        assert_eq!(acme.ok("task_list_tasks", json!({"status": status})).await["total"], 0);
    }
}

#[tokio::test]
async fn a_bad_argument_is_named_with_what_is_accepted_and_nothing_is_stored() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let slots = json!([{"start": "08:00", "end": "10:00"}, {"start": "11:00", "end": "25:00"}]);

    for (changes, start, advice) in [
        (json!({"priority": 15}), "priority: 15 is out of range.", "1 to 10"),
        (json!({"priority": 2.5}), "priority: 2.5", "a whole number"),
        (json!({"priority": "high"}), "priority: \"high\"", "1 to 10"),
        (json!({"priority": "NaN"}), "priority: \"NaN\"", "1 to 10"),
        (json!({"is_active": "maybe"}), "is_active: \"maybe\"", "true or false"),
        (json!({"task_type": "polish"}), "task_type: \"polish\"", "routine, deep, spot, emergency"),
        (json!({"zone_id": null}), "zone_id: it is required.", "1 to 128 characters"),
        (json!({"zone_id": "z".repeat(129)}), "zone_id:", "1 to 128 characters"),
        (json!({"zoneId": "lobby"}), "zoneId: there is no such argument.", "Did you mean zone_id?"),
        (json!({"time_slots": []}), "time_slots: it has 0 items.", "1 or more"),
        (json!({"time_slots": "[{\"start\": \"08:00\""}), "time_slots: the string is not whole JSON", "an array"),
        (json!({"time_slots": [{"begin": "08:00"}]}), "time_slots[0].begin:", "start, end, days"),
        (json!({"time_slots": slots}), "time_slots[1].end: \"25:00\"", "HH:MM"),
        (json!({"start_date": "03/04/2026"}), "start_date: \"03/04/2026\"", "ambiguous"),
        (json!({"except_dates": "2026-01-20, 2026-01-21"}), "except_dates:", "an array"),
        (json!({"idempotency_key": "k".repeat(256)}), "idempotency_key:", "at most 255"),
    ] {
        let error = acme.err("task_create_schedule", schedule(changes)).await;
        assert_eq!(error.code, "INVALID_PARAM", "{error:?}");
        assert!(error.message.starts_with(start) && error.message.contains(advice), "{error:?}");
    }
    assert_eq!(acme.ok("task_list_schedules", json!({"include_inactive": true})).await["total"], 0);
}

#[tokio::test]
async fn every_tool_refuses_an_argument_that_it_does_not_know() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;

    for tool in acme.tools().await.iter().filter(|tool| tool["execution"]["taskSupport"] != "required") {
        let error = acme.err(tool["name"].as_str().unwrap(), json!({"colour": "red"})).await;
        assert_eq!(error.code, "INVALID_PARAM");
        assert!(error.message.starts_with("colour: there is no such argument."), "{error:?}");
    }
}

#[tokio::test]
async fn free_text_and_metadata_come_back_as_given() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let odd = " \0\u{1}\t'; DROP TABLE records; -- %_\\ $1 {{ 7*7 }} \u{202e}楼🧹\u{10FFFF}\r\n";
    let metadata = json!({"z": "3", "a": [null, "", 1.5, {"b": "true"}], odd: odd});
    let zone = odd.trim();

    let task =
        json!({"zone_id": zone, "task_type": "spot", "notes": odd, "metadata": metadata, "idempotency_key": odd});
    let id = acme.ok("task_create_task", task).await["task"]["task_id"].clone();
    let cleared = acme.ok("task_update_task", json!({"task_id": id, "updates": {"notes": ""}})).await;
    acme.ok("task_update_task", json!({"task_id": id, "updates": {"notes": odd}})).await;
    acme.ok("task_update_status", json!({"task_id": id, "status": "cancelled"})).await;
    yard.restart().await;

    let found = acme.ok("task_list_tasks", json!({"zone_id": zone})).await;
    let stored = &found["tasks"][0];
    assert_eq!((&stored["zone_id"], &stored["notes"]), (&json!(zone), &json!(odd)));
    assert_eq!(stored["metadata"].to_string(), metadata.to_string());
    assert_eq!(cleared["task"]["notes"], Value::Null);
    assert_eq!(acme.ok("task_list_tasks", json!({"zone_id": "\0"})).await["total"], 0);
}

#[tokio::test]
async fn text_and_nesting_past_their_limits_are_refused_by_name() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let task = |changes| with(json!({"zone_id": "lobby", "task_type": "spot"}), changes);
    let deep = format!("{}1{}", "{\"a\":".repeat(70), "}".repeat(70));

    for (changes, argument, setting) in [
        (json!({"notes": "楼".repeat(21_846)}), "notes:", "limits.text_bytes"),
        (json!({"metadata": {"a": "x".repeat(65_536)}}), "metadata:", "limits.text_bytes"),
        (json!({"metadata": deep}), "metadata:", "limits.json_depth"),
    ] {
        let error = acme.err("task_create_task", task(changes)).await;
        assert_eq!(error.code, "LIMIT_EXCEEDED");
        assert!(error.message.starts_with(argument) && error.message.contains(setting), "{error:?}");
    }
    acme.ok("task_create_task", task(json!({"notes": "x".repeat(65_536)}))).await;
    assert_eq!(task_count(&acme).await, 1);
}
