//! Search, and what a later connection picks up.

use serde_json::json;

use crate::{plans::steps::*, support::Client};

async fn found(client: &Client, query: &str) -> Vec<String> {
    each(&client.ok("query_task", json!({"query": query})).await, "name")
}

#[tokio::test]
async fn matches_are_ranked_and_paged_across_the_plan_and_its_archive() {
    let (_yard, acme) = yard().await;
    let saying = |name, field: &str, text| with(task(name, &[]), json!({field: text}));
    let [archived, ..] = acme
        .add([
            task("Cache the pages", &[]),
            saying("inside a word", "notes", "uses memcached"),
            saying("in notes", "notes", "mind the cache"),
            saying("in description", "description", "Warm the cache at start."),
            task("unrelated", &[]),
        ])
        .await;
    acme.ok("delete_task", json!({"taskId": archived})).await;

    assert_eq!(found(&acme, "CACHE").await, ["Cache the pages", "in description", "in notes", "inside a word"]);
    assert_eq!(found(&acme, "warm cache").await, ["in description"]);
    assert_eq!(found(&acme, "warm pages").await, [""; 0]);
    assert_eq!(found(&acme, &archived).await, ["Cache the pages"]);
    let second = acme.ok("query_task", json!({"query": "cache", "page": 2, "pageSize": 3})).await;
    assert_eq!((each(&second, "name"), &second["total"]), (vec!["inside a word".to_owned()], &json!(4)));
}

#[tokio::test]
async fn search_handles_chinese_japanese_and_korean() {
    let (_yard, acme) = yard().await;
    let names = ["实现用户的登录API", "データベースを移行する", "결제를 취소하는 기능"];
    acme.add(names.map(|name| task(name, &[]))).await;
    acme.add([task("录入用户资料", &[])]).await;
    acme.ok("clear_all_tasks", json!({"confirm": true})).await;

    for (name, queries) in names.into_iter().zip([
        ["登录", "用户登录", "登录ａｐｉ", "登"],
        ["移行", "ﾃﾞｰﾀﾍﾞｰｽ", "データベース移行", "移行　データ"],
        ["결제", "취소 기능", "취소하기", "\u{1100}\u{1167}\u{11af}\u{110c}\u{1166}"],
    ]) {
        for query in queries {
            assert_eq!(found(&acme, query).await, [name], "{query}");
        }
    }
}

#[tokio::test]
async fn plan_task_recalls_related_finished_work() {
    let (_yard, acme) = yard().await;
    let [login, billing, _] =
        acme.add([task("OAuth login", &[]), task("Billing", &[]), task("OAuth logout", &[])]).await;
    acme.finish(&login).await;
    acme.finish(&billing).await;
    acme.ok("split_tasks", split("clearAllTasks", [task("Dark theme", &[])])).await;
    let request = json!({"description": "Add a second OAuth provider for the admin page"});

    let data = acme.ok("plan_task", request.clone()).await;

    assert_eq!(each(&json!({"tasks": data["related"]}), "name"), ["OAuth login"]);
    assert_says(&data, &["OAuth login", SUMMARY]);
    assert!(!data["guidance"].as_str().unwrap().contains("Dark theme"));
    assert_says(&acme.ok("plan_task", with(request, json!({"existingTasksReference": true}))).await, &["Dark theme"]);
}

#[tokio::test]
async fn a_later_connection_picks_up_research_thoughts_and_rules() {
    let (yard, acme) = yard().await;
    let research = |topic, now| json!({"topic": topic, "currentState": now, "nextSteps": "NEXT"});
    let thought = |text, number| json!({"thought": text, "thought_number": number, "total_thoughts": 1, "next_thought_needed": true, "stage": "s"});
    acme.ok("research_mode", with(research("Queue design", "SECOND"), json!({"previousState": "FIRST"}))).await;
    acme.ok("process_thought", thought("A THOUGHT", 1)).await;
    acme.ok("init_project_rules", json!({"rules": "THE RULES"})).await;
    yard.restart().await;
    let later = acme.as_subject("later");
    let request = json!({"description": "Something to be planned"});

    assert_says(&later.ok("plan_task", request.clone()).await, &["Queue design", "SECOND", "A THOUGHT", "THE RULES"]);
    later.ok("research_mode", research("queue  design", "THIRD")).await;
    assert_says(&later.ok("research_mode", research("Queue design", "x")).await, &["FIRST\n\nSECOND\n\nTHIRD", "NEXT"]);
    assert_says(&later.ok("process_thought", thought("more", 2)).await, &["Thought 2 of 2", "A THOUGHT"]);
    assert_eq!(later.ok("init_project_rules", json!({})).await["rules"], "THE RULES");
    assert_eq!(later.ok("init_project_rules", json!({"rules": ""})).await["rules"], json!(null));

    let elsewhere = later.in_project("other").ok("plan_task", request).await.to_string();
    assert!(!elsewhere.contains("SECOND") && !elsewhere.contains("A THOUGHT"), "{elsewhere}");
}
