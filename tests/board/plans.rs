use std::time::Duration;

use serde_json::json;

use crate::{each, get, plan_task, support::TestYard};

#[tokio::test]
async fn rows_give_states_and_causes_and_are_filtered_before_they_are_cut() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let dig = plan_task(&acme, "Dig", &[]).await;
    plan_task(&acme, "Build", &["Dig"]).await;
    plan_task(&acme, "Paint", &["Build"]).await;
    acme.ok("execute_task", json!({"taskId": dig})).await;

    assert_eq!(each(&get(&acme, "/api/plan/tasks").await["tasks"], "state"), json!(["running", "blocked", "blocked"]));
    let blocked = get(&acme, "/api/plan/tasks?state=blocked&limit=1").await;
    assert_eq!(each(&blocked["tasks"], "blockedBy"), json!([[{"cause": "dependency", "taskId": dig, "name": "Dig"}]]));
    assert_eq!(json!([blocked["total"], blocked["counts"]["total"]]), json!([2, 3]));
    assert_eq!(each(&get(&acme, "/api/plan/tasks?search=PAINT").await["tasks"], "name"), json!(["Paint"]));
}

#[tokio::test]
async fn looking_at_a_task_does_not_renew_its_lease() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let path = format!("/api/plan/task?id={}", plan_task(&acme, "Dig", &[]).await);
    acme.ok("next_task", json!({"lease_seconds": 600})).await;
    yard.advance(Duration::from_secs(400)).await;
    assert_eq!(get(&acme, &path).await["task"]["state"], "running");
    yard.advance(Duration::from_secs(400)).await;
    assert_eq!(get(&acme, &path).await["task"]["state"], "ready");
}

#[tokio::test]
async fn the_archive_is_paged_newest_first() {
    let yard = TestYard::builder().set("limits.page_size", 2).start().await;
    let acme = yard.client("acme", "admin").await;
    for name in ["One", "Two", "Three"] {
        acme.ok("delete_task", json!({"taskId": plan_task(&acme, name, &[]).await})).await;
    }
    let first = get(&acme, "/api/plan/archive").await;
    let last = get(&acme, &format!("/api/plan/archive?before={}", first["next"].as_str().unwrap())).await;
    let names = [&first["removals"][0], &first["removals"][1], &last["removals"][0]].map(|it| &it["tasks"][0]["name"]);
    assert_eq!(names, ["Three", "Two", "One"]);
    assert_eq!(last["next"], json!(null));
}
