use std::time::Duration;

use serde_json::json;

use crate::{
    board::{each, get, plan_task},
    support::TestYard,
};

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

#[tokio::test]
async fn a_change_to_a_task_as_it_was_seen_is_refused_once_another_has_taken_it() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let id = plan_task(&acme, "Dig", &[]).await;
    let seen = acme.ok("next_task", json!({"agent": "mole"})).await["task"]["updatedAt"].take();
    let path = format!("/api/tools/update_task?if_updated_at={}", seen.as_str().unwrap());
    let release = async || acme.request("POST", &path).json(&json!({"taskId": id, "release": true})).send().await;

    yard.advance(Duration::from_secs(1)).await;
    assert_eq!(release().await.status, 200);
    acme.ok("next_task", json!({"agent": "vole"})).await;
    assert_eq!(release().await.status, 409);
    assert_eq!(get(&acme, &format!("/api/plan/task?id={id}")).await["task"]["holder"]["agent"], "vole");
}

#[tokio::test]
async fn a_search_finds_keys_ids_holders_causes_the_archive_and_other_projects() {
    let yard = TestYard::new().await;
    let acme = yard.client("acme", "admin").await;
    let refund = plan_task(&acme, "处理退款", &[]).await;
    plan_task(&acme, "Dig", &[]).await;
    acme.ok("execute_task", json!({"taskId": "Dig", "agent": "mole"})).await;
    acme.ok("update_task", json!({"taskId": refund, "blockedReason": "The bank is closed."})).await;
    acme.ok("delete_task", json!({"taskId": plan_task(&acme, "Dig deeper", &[]).await})).await;
    plan_task(&acme.in_project("shop"), "Dig a cellar", &[]).await;

    let found = async |words: &str| {
        let query: String = url::form_urlencoded::byte_serialize(words.as_bytes()).collect();
        each(&get(&acme, &format!("/api/plan/tasks?search={query}")).await["tasks"], "name")
    };
    for words in ["t-1", &refund[..30], "bank", "“退款”", "退款？"] {
        assert_eq!(found(words).await, json!(["处理退款"]), "{words}");
    }
    assert_eq!(found("MOLE").await, json!(["Dig"]));
    let elsewhere = get(&acme, "/api/plan/search?search=dig").await["projects"].take();
    assert_eq!(each(&elsewhere, "project"), json!(["default", "shop"]));
    assert_eq!([0, 1].map(|n| each(&elsewhere[n]["tasks"], "name")), [json!(["Dig deeper"]), json!(["Dig a cellar"])]);
}

#[tokio::test]
async fn a_review_is_listed_from_its_hand_in_until_an_alert_takes_its_place() {
    let yard = TestYard::new().await;
    let (acme, rival) = (yard.client("acme", "admin").await, yard.client("rival", "admin").await);
    let shop = acme.in_project("shop");
    shop.ok("configure_project", json!({"review": true})).await;
    shop.ok("execute_task", json!({"taskId": plan_task(&shop, "Dig", &[]).await})).await;
    shop.ok("verify_task", json!({"taskId": "Dig", "score": 90, "summary": "The hole is as deep as it needs to be."}))
        .await;
    let listed = async || {
        let (fresh, alerts) = (get(&acme, "/api/plan/reviews").await, acme.ok("list_alerts", json!({})).await);
        json!([each(&fresh["reviews"], "project"), each(&alerts["alerts"], "kind")])
    };

    assert_eq!(listed().await, json!([["shop"], []]));
    assert_eq!(get(&rival, "/api/plan/reviews").await["total"], 0);
    yard.advance(Duration::from_secs(15 * 60)).await;
    assert_eq!(listed().await, json!([[], ["review_waiting"]]));
}
