//! What the tools cost in a model's context.

use serde_json::json;

use crate::plans::steps::*;

#[tokio::test]
async fn the_plan_tools_come_to_at_most_fifteen_and_a_half_kilobytes() {
    let (yard, _) = yard().await;
    let tools = yard.client("acme", "plans:plan plans:execute").await.tools().await;
    let listed: Vec<_> = tools
        .iter()
        .map(|tool| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]}))
        .collect();
    let bytes = json!(listed).to_string().len();
    println!("{} tools, {bytes} bytes", listed.len());
    assert!(listed.len() >= 17 && bytes <= 15_500, "{} tools, {bytes} bytes", listed.len());
}

#[tokio::test]
async fn a_default_list_is_at_most_eight_kilobytes_and_says_how_to_get_the_rest() {
    for language in ["en", "zh"] {
        let yard = crate::support::TestYard::builder().set("guidance.language", language).start().await;
        for filler in ["a", "任", "\"", "😀"] {
            let acme = yard.client(filler, "admin").await;
            let name = |n: usize| format!("{}{n}", filler.repeat(97));
            let tasks = (0..40).map(|n| {
                let files = json!([{"path": filler.repeat(300), "type": "CREATE"}]);
                let dependencies: Vec<_> = (20..n).map(name).collect();
                json!({"name": name(n), "description": filler.repeat(500), "relatedFiles": files, "dependencies": dependencies})
            });
            acme.ok("split_tasks", split("append", tasks)).await;
            acme.next(json!({})).await;

            for page in [1, 3] {
                let call = json!({"name": "list_tasks", "arguments": {"status": "all", "page": page}});
                let response = acme.rpc("tools/call", call).await;
                let (bytes, data) = (response.to_string().len(), &response["result"]["structuredContent"]["data"]);
                assert!(bytes <= 8000, "{bytes} bytes with {filler} in {language}");
                assert_eq!((each(data, "id").len(), &data["total"]), (10, &json!(40)));
                assert_says(data, &["`page`", "`pageSize`"]);
            }
        }
    }
}

#[tokio::test]
async fn pages_and_filters_cover_the_plan_once() {
    let (_yard, acme) = yard().await;
    let tagged = |n: usize| with(task(&n.to_string(), &[]), json!({"tags": [(["even", "odd"][n % 2])]}));
    let ids: [String; 25] = acme.add(std::array::from_fn(tagged)).await;
    acme.finish(&ids[0]).await;
    acme.next(json!({})).await;

    let mut paged = Vec::new();
    for page in 1..=4 {
        paged.extend(each(&acme.ok("list_tasks", json!({"page": page})).await, "id"));
    }
    assert_eq!(paged, ids);
    for (filter, total) in [
        (json!({"status": "pending"}), 23),
        (json!({"status": "In-Progress"}), 1),
        (json!({"status": "completed", "tags": ["odd"]}), 0),
        (json!({"status": "ready", "tags": ["ODD"]}), 11),
    ] {
        assert_eq!(acme.ok("list_tasks", filter.clone()).await["total"], total, "{filter}");
    }
}
