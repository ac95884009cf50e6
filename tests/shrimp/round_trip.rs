//! What goes in comes out.

use serde_json::json;

use crate::{
    shrimp::desk::{Desk, SAMPLE, after, file_of, graph, sample, task},
    support::assert_says,
};

#[tokio::test]
async fn ids_times_and_unknown_fields_survive() {
    let desk = Desk::new().await;
    desk.write("tasks.json", SAMPLE);
    assert_eq!(
        desk.import("tasks.json --project cafe"),
        "Added 3 tasks to the plan of project \"cafe\" and 0 to its archive; 0 were there already. Repairs: 0.\n"
    );
    assert_eq!(desk.export("--project cafe"), sample());
    assert_eq!(desk.export(""), json!({"tasks": []}));
}

#[tokio::test]
async fn a_dry_run_reports_the_same_and_stores_nothing() {
    let desk = Desk::new().await;
    desk.write("data/tasks.json", file_of(&[after("a", &["gone"])]));
    desk.write("data/memory/tasks_memory_2025-05-01T10-00-00.json", file_of(&[task("old", json!({}))]));
    desk.write("data/shrimp-rules.md", "Use tabs.");
    let rehearsal = desk.import("data --dry-run");
    assert_eq!(desk.export(""), json!({"tasks": []}));
    assert_says(&rehearsal, &["Would add 1 tasks", "1 to its archive", "Repairs: 1.", "rules would come"]);
    assert_eq!(desk.import("data"), rehearsal.replace("Would add", "Added").replace("would come", "come"));
}

#[tokio::test]
async fn a_second_run_adds_nothing_and_undoes_no_work() {
    let (desk, _) = Desk::with(&[task("a", json!({})), task("b", json!({})), task("c", json!({"id": null}))]).await;
    let (_yard, agent) = desk.serve().await;
    agent.ok("update_task", json!({"taskId": "a", "notes": "Changed since."})).await;
    agent.ok("delete_task", json!({"taskId": "b"})).await;
    let before = desk.export("");

    assert_says(&desk.import("tasks.json"), &["Added 0 tasks", "3 were there already. Repairs: 0."]);
    assert_eq!(desk.export(""), before);
}

#[tokio::test]
async fn a_later_file_adds_its_new_tasks_with_their_links_to_the_old() {
    let (desk, _) = Desk::with(&[task("a", json!({})), task("b", json!({}))]).await;
    desk.write("more.json", file_of(&[task("a", json!({})), after("c", &["a", "Task b"])]));
    assert_says(&desk.import("more.json"), &["Added 1 tasks", "1 were there already"]);
    assert_eq!(graph(&desk.export("")), ["a<-", "b<-", "c<-a,b"]);
}

#[tokio::test]
async fn what_taskyard_adds_to_a_task_survives_an_export_and_an_import() {
    let (desk, _) = Desk::with(&[task("a", json!({}))]).await;
    let (_yard, agent) = desk.serve().await;
    agent.ok("execute_task", json!({"taskId": "a"})).await;
    agent.ok("verify_task", json!({"taskId": "a", "score": 40, "summary": "The totals are wrong in two cases."})).await;
    let update = json!({"taskId": "a", "priority": 1, "tags": ["db"], "comment": "Ask.", "blockedReason": "No key."});
    agent.ok("update_task", update).await;
    let export = desk.export("");

    desk.write("copy.json", export.to_string());
    assert_says(&desk.import("copy.json --project copy"), &["Repairs: 0."]);
    assert_eq!(desk.export("--project copy"), export);
    let copy = &agent.in_project("copy").ok("get_task_detail", json!({"taskId": "a"})).await["task"];
    assert_eq!((&copy["priority"], &copy["tags"], &copy["state"]), (&json!(1), &json!(["db"]), &json!("blocked")));
    assert_eq!((&copy["comments"][0]["text"], &copy["failedChecks"][0]["score"]), (&json!("Ask."), &json!(40.0)));
}

#[tokio::test]
async fn another_tools_field_with_one_of_our_names_is_kept_as_it_came() {
    let foreign = task("a", json!({"priority": "high", "tags": "ui, db", "comments": [{"author": "me"}], "state": 7}));
    let (desk, report) = Desk::with(std::slice::from_ref(&foreign)).await;
    assert_says(&report, &[r#"priority "high" is kept for export"#, "Repairs: 3."]);
    assert_eq!(desk.export("")["tasks"][0], foreign);
    let (_yard, agent) = desk.serve().await;
    let shown = &agent.ok("get_task_detail", json!({"taskId": "a"})).await["task"];
    assert_eq!((&shown["priority"], &shown["state"]), (&json!(5), &json!("ready")));
}

#[tokio::test]
async fn very_long_ids_do_not_take_a_default_list_past_its_size() {
    let ids: Vec<_> = (0..10).map(|number| format!("{number}{}", "长".repeat(120))).collect();
    let chain: Vec<_> = ids.iter().zip(&ids[1..]).map(|(id, next)| after(id, &[next])).collect();
    let (desk, _) = Desk::with(&[chain, vec![after(&ids[9], &[])]].concat()).await;
    let (_yard, agent) = desk.serve().await;

    let result = agent.call_result("list_tasks", json!({})).await;

    let shown = result["structuredContent"]["data"]["tasks"].as_array().unwrap().len();
    assert!(result.to_string().len() <= 8000 && shown > 0, "{result}");
    assert_says(result["content"][0]["text"].as_str().unwrap(), &[&format!("{} more on this page", 10 - shown)]);
    assert_eq!(agent.ok("list_tasks", json!({"pageSize": 10})).await["tasks"].as_array().unwrap().len(), 10);
}
