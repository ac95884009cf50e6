//! Recurrence rules, and what a reply tells of a schedule. `tests/clients/test_rules.py` compares rules with dateutil.

use serde_json::{Value, json};

use crate::fleet::helpers::*;

fn ruled(rule: &str, more: Value) -> Value {
    schedule("20:00-22:00", with(json!({"frequency": null, "rrule": rule, "start_date": "2027-01-04"}), more))
}

#[tokio::test]
async fn a_rule_is_told_in_words_and_generates_the_dates_that_it_told() {
    let (_yard, acme) = fleet_at("2027-01-01T08:00:00Z").await;
    let cases = [
        ("FREQ=WEEKLY;INTERVAL=2", "every 2 weeks on Monday", ["2027-01-04", "2027-01-18", "2027-02-01"]),
        (" rrule:freq=monthly; interval=3;", "every 3 months on the 4th", ["2027-01-04", "2027-04-04", "2027-07-04"]),
        ("FREQ=MONTHLY;BYDAY=-1FR", "every month on the last Friday", ["2027-01-29", "2027-02-26", "2027-03-26"]),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29", "on the 29th in February", ["2028-02-29", "2032-02-29", "2036-02-29"]),
        ("FREQ=MONTHLY;BYDAY=SA,SU;BYSETPOS=1", "only the 1st of those", ["2027-02-06", "2027-03-06", "2027-04-03"]),
    ];
    for (rule, words, dates) in cases {
        let reply = acme.ok("task_create_schedule", ruled(rule, json!({}))).await;
        assert!(reply["runs"].as_str().unwrap().contains(words), "{reply}");
        assert_eq!(reply["next_dates"], json!(dates), "{rule}");
        assert_eq!(acme.generate("2027-01-11").await["generated_count"], 0, "{rule}");
        assert_eq!(acme.generate(dates[2]).await["generated_count"], 1, "{rule}");
        acme.ok("task_delete_schedule", json!({"schedule_id": reply["schedule"]["schedule_id"]})).await;
    }
}

#[tokio::test]
async fn the_timer_keeps_to_a_rule_across_a_restart_and_stops_at_its_end() {
    let (yard, acme) = fleet_at("2027-01-03T08:00:00Z").await;
    let far_west = json!({"timezone": "America/Los_Angeles", "zone_id": "west"});
    acme.ok("task_create_schedule", ruled("FREQ=DAILY;INTERVAL=2;COUNT=2", json!({}))).await;
    // As a calendar exports the end of 4 January there.
    acme.ok("task_create_schedule", ruled("FREQ=DAILY;UNTIL=20270105T075959Z", far_west)).await;
    yard.restart().await;

    for _ in 0..7 {
        yard.advance(minutes(24 * 60)).await;
    }

    let starts = ["2027-01-04T20:00:00Z", "2027-01-05T04:00:00Z", "2027-01-06T20:00:00Z"];
    assert_eq!(each(&acme.tasks(json!({})).await, "scheduled_start"), json!(starts));
}

#[tokio::test]
async fn alternate_fortnights_share_a_slot_and_a_rule_that_meets_one_is_refused() {
    let (_yard, acme) = fleet_at("2027-01-01T08:00:00Z").await;
    let fortnightly = "FREQ=WEEKLY;INTERVAL=2";
    acme.ok("task_create_schedule", ruled(fortnightly, json!({}))).await;
    acme.ok("task_create_schedule", ruled(fortnightly, json!({"start_date": "2027-01-11"}))).await;

    let refusal = acme.err("task_create_schedule", ruled("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29", json!({}))).await;

    assert_refused(refusal, "CONFLICT", "-02-29T20:00");
}

#[tokio::test]
async fn what_is_no_rule_or_never_occurs_is_refused_with_what_to_write() {
    let (_yard, acme) = fleet().await;
    let plain = |more| schedule("20:00-22:00", more);
    let cases = [
        (plain(json!({"frequency": "Bi-weekly"})), r#"rrule "FREQ=WEEKLY;INTERVAL=2""#),
        (plain(json!({"frequency": "quarterly"})), "FREQ=MONTHLY;INTERVAL=3"),
        (plain(json!({"frequency": "daily", "interval": 3})), "FREQ=DAILY;INTERVAL=3"),
        (plain(json!({"frequency": null})), "frequency: it is required"),
        (plain(json!({"rrule": "FREQ=WEEKLY"})), "frequency: rrule takes its place"),
        (ruled("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", json!({})), "rrule: it never occurs"),
        (ruled("FREQ=DAILY;INTERVAL=7;BYDAY=TU", json!({})), "never occurs"),
        (ruled("FREQ=DAILY;UNTIL=20260101", json!({})), "never occurs"),
        (ruled("FREQ=MONTHLY", json!({"day_of_month": 3})), "as BYMONTHDAY"),
        (ruled("every other week", json!({})), "rrule: \"every other week\" is not a rule"),
        (ruled("FREQ=HOURLY", json!({})), "Use DAILY"),
        (ruled("FREQ=WEEKLY;BYDAY=XMO", json!({})), "Use MO, TU"),
        (ruled("FREQ=WEEKLY;BYDAY=周一", json!({})), "Use MO, TU"),
        (ruled("FREQ=WEEKLY;BYDAY=2MO", json!({})), "INTERVAL=2"),
        (ruled("FREQ=MONTHLY;BYDAY=MO,1TU", json!({})), "two schedules"),
        (ruled("FREQ=MONTHLY;BYDAY=1MO,-5FR", json!({})), "too far from"),
        (ruled("FREQ=DAILY;INTERVAL=0", json!({})), "Use 1 to 1000"),
        (ruled("FREQ=DAILY;COUNT=2;UNTIL=20280101", json!({})), "Keep one"),
        (ruled("DTSTART:20270104\nRRULE:FREQ=DAILY", json!({})), "start_date"),
    ];
    for (arguments, words) in cases {
        assert_refused(acme.err("task_create_schedule", arguments).await, "INVALID_PARAM", words);
    }
    assert_eq!(acme.ok("task_list_schedules", json!({})).await["total"], 0);
}

#[tokio::test]
async fn the_reply_shows_a_month_end_that_spills_over_and_a_slot_that_is_too_short() {
    let (_yard, acme) = fleet_at("2027-01-10T08:00:00Z").await;
    let slots = json!([{"start": "20:00", "end": "20:30", "days": [5]}]);
    let more = json!({"frequency": "monthly", "day_of_month": -1, "time_slots": slots, "estimated_duration": 45});

    let reply = acme.ok("task_create_schedule", schedule("", more)).await;

    let words = "Runs every month on the last day, 20:00–20:30 on the first Friday on or after that, UTC time.";
    assert_has(&reply, json!({"runs": words, "next_dates": ["2027-02-05", "2027-03-05", "2027-04-02"]}));
    assert!(reply["warnings"][0].as_str().unwrap().contains("lasts 30 minutes, and the work takes 45"));
    let advised = reply["warnings"][1].as_str().unwrap().split('"').nth(1).unwrap();
    let updates = json!({"rrule": advised, "estimated_duration": 30});
    let mended = acme.edit_schedule(&reply["schedule"]["schedule_id"], updates).await.unwrap();
    assert_has(&mended, json!({"next_dates": ["2027-01-29", "2027-02-26", "2027-03-26"], "warnings": null}));
}

#[tokio::test]
async fn a_rule_and_metadata_are_edited_and_reverted_like_any_field_and_tasks_get_the_metadata() {
    let (_yard, acme) = fleet().await;
    let metadata = json!({"contract": "C-7", "route": [1, 2, 3]});
    let id = acme.add_schedule("20:00-22:00", json!({"metadata": metadata})).await;
    let revert = async |version: u32| {
        acme.ok("task_update_schedule", json!({"schedule_id": id, "revert_to": version})).await["schedule"].take()
    };

    acme.edit_schedule(&id, json!({"rrule": "FREQ=WEEKLY;INTERVAL=2", "metadata": {}})).await.unwrap();
    let weekly = acme.edit_schedule(&id, json!({"frequency": "weekly"})).await.unwrap();

    assert_has(&weekly["schedule"], json!({"rrule": null, "metadata": null, "version": 3}));
    assert_has(&revert(2).await, json!({"rrule": "FREQ=WEEKLY;INTERVAL=2", "start_date": "2026-03-02"}));
    let first = revert(1).await;
    assert_has(&first, json!({"rrule": null, "frequency": "daily", "metadata": metadata, "start_date": null}));
    assert_eq!(first["time_slots"][0]["days"], json!([1, 2, 3, 4, 5, 6, 7]));
    assert_eq!(acme.generate("2026-03-03").await["tasks"][0]["metadata"], metadata);
}
