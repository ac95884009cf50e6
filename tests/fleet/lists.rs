//! Listing tasks, and the pending order.

use serde_json::json;

use crate::fleet::helpers::*;

#[tokio::test]
async fn lists_filter_page_and_count_finished_and_unfinished_tasks_alike() {
    let (yard, acme) = fleet().await;
    let mut ids = Vec::new();
    for (zone, statuses) in [
        ("lobby", "assigned in_progress completed"),
        ("hall", ""),
        ("lobby", "cancelled"),
        ("hall", "assigned"),
        ("lobby", "assigned in_progress"),
        ("hall", "assigned in_progress failed"),
    ] {
        ids.push(acme.add_task(zone, json!({})).await);
        acme.set_status(ids.last().unwrap(), statuses).await;
    }
    yard.client("other", "admin").await.add_task("lobby", json!({})).await;
    yard.restart().await;

    for (filter, places, total) in [
        (json!({}), &[0, 1, 2, 3, 4, 5][..], 6),
        (json!({"limit": 2, "offset": 3}), &[3, 4], 6),
        (json!({"limit": 2, "newest_first": true}), &[5, 4], 6),
        (json!({"offset": u64::MAX}), &[], 6),
        (json!({"status": "pending"}), &[1], 1),
        (json!({"status": "assigned"}), &[3], 1),
        (json!({"status": "In-Progress"}), &[4], 1),
        (json!({"status": "completed"}), &[0], 1),
        (json!({"status": "failed"}), &[5], 1),
        (json!({"status": "cancelled"}), &[2], 1),
        (json!({"zone_id": "lobby", "limit": 2}), &[0, 2], 3),
        (json!({"robot_id": "r1"}), &[0, 3, 4, 5], 4),
        (json!({"robot_id": "r1", "zone_id": "hall", "status": "failed", "date_to": "2026-03-02"}), &[5], 1),
        (json!({"zone_id": "' OR 1=1 -- $1"}), &[], 0),
    ] {
        let reply = acme.ok("task_list_tasks", filter.clone()).await;
        let expected = json!(places.iter().map(|place| &ids[*place]).collect::<Vec<_>>());
        assert_eq!((each(&reply["tasks"], "task_id"), &reply["total"]), (expected, &json!(total)), "{filter}");
    }
    assert_has(&acme.ok("task_list_tasks", json!({})).await, json!({"limit": 50, "offset": 0}));
}

#[tokio::test]
async fn dates_are_inclusive_in_the_tenants_zone_and_fall_back_to_creation() {
    let (_yard, acme) = fleet_at("2026-03-02T17:00:00Z").await;
    acme.configure(json!({"timezone": "Asia/Shanghai"})).await;
    let at = async |start: &str| acme.add_task("lobby", json!({"scheduled_start": start})).await;
    let (_before, first, last, _after) = (
        at("2026-03-02T23:59:59.999").await,
        at("2026-03-03T00:00").await,
        at("2026-03-03T23:59:59.999").await,
        at("2026-03-04T00:00").await,
    );
    let unscheduled = acme.add_task("lobby", json!({})).await;

    let day = acme.tasks(json!({"date_from": "2026-03-03", "date_to": "2026-03-03"})).await;

    assert_eq!(each(&day, "task_id"), json!([first, unscheduled, last]));
    let all = acme.ok("task_list_tasks", json!({"date_from": "1900-01-01", "date_to": "9999-12-31"})).await;
    assert_eq!(all["total"], 5);
    let backwards = acme.err("task_list_tasks", json!({"date_from": "2026-03-03", "date_to": "2026-03-02"})).await;
    assert_refused(backwards, "INVALID_PARAM", "date_to");
}

#[tokio::test]
async fn pending_tasks_are_sorted_before_they_are_cut() {
    let (yard, acme) = fleet().await;
    let relaxed = acme.add_task("lobby", json!({"priority": 9})).await;
    let later = acme.add_task("hall", json!({"scheduled_start": "2026-03-02T09:00:00Z"})).await;
    let (unscheduled, twin) = (acme.add_task("lobby", json!({})).await, acme.add_task("roof", json!({})).await);
    yard.advance(seconds(1)).await;
    let overdue = acme.add_task("hall", json!({"scheduled_start": "2026-03-02T07:00:00Z"})).await;
    let urgent = acme.add_task("lobby", json!({"priority": 1, "scheduled_start": "2026-03-09T00:00:00Z"})).await;

    for (filter, expected) in [
        (json!({}), json!([urgent, overdue, unscheduled, twin, later, relaxed])),
        (json!({"max_count": 2}), json!([urgent, overdue])),
        (json!({"due_only": true}), json!([overdue, unscheduled, twin, relaxed])),
        (json!({"zone_ids": ["hall", "roof", "hall"]}), json!([overdue, twin, later])),
    ] {
        let reply = acme.ok("task_get_pending_tasks", filter.clone()).await;
        assert_eq!(reply["count"], expected.as_array().unwrap().len());
        assert_eq!(each(&reply["tasks"], "task_id"), expected, "{filter}");
    }
}

#[tokio::test]
async fn a_page_over_the_limit_is_refused() {
    let (_yard, acme) = fleet().await;
    for (tool, name) in [
        ("task_list_tasks", "limit"),
        ("task_list_schedules", "limit"),
        ("task_list_zones", "limit"),
        ("task_get_pending_tasks", "max_count"),
    ] {
        assert_refused(acme.err(tool, json!({name: 1001})).await, "LIMIT_EXCEEDED", "limits.page_size");
    }
}
