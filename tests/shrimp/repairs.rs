//! The faults of real files are taken in, and each is reported with its line.

use serde_json::json;

use crate::{
    shrimp::desk::{Desk, after, graph, task},
    support::assert_says,
};

#[tokio::test]
async fn bare_strings_and_names_become_dependencies() {
    let (desk, report) = Desk::with(&[
        task("a", json!({})),
        task("b", json!({"dependencies": ["a"]})),
        after("c", &["Task b"]),
        task("d", json!({"dependencies": "Task c"})),
        task("e", json!({"dependencies": [{"id": "a"}, {"taskId": "a"}, null, {"taskId": ""}]})),
    ])
    .await;
    assert_eq!(graph(&desk.export("")), ["a<-", "b<-a", "c<-b", "d<-c", "e<-a"]);
    assert_says(
        &report,
        &[
            r#"tasks.json, line 3: "Task b": the dependency "a" is a bare string"#,
            r#"line 4: "Task c": the dependency "Task b" is a name, and now refers to the task "b"."#,
            r#"line 5: "Task d": dependencies is not a list"#,
            r#"line 6: "Task e": the dependency "a" is given twice"#,
            r#"line 6: "Task e": an empty dependency"#,
        ],
    );
}

#[tokio::test]
async fn an_unknown_dependency_is_dropped_and_stays_in_the_tasks_history() {
    let (desk, report) = Desk::with(&[after("a", &["gone"])]).await;
    assert_says(&report, &[r#"line 2: "Task a": the dependency "gone" is no task's id or name, and is dropped."#]);
    let (_yard, agent) = desk.serve().await;
    let shown = &agent.ok("get_task_detail", json!({"taskId": "a"})).await["task"];
    assert_eq!((&shown["state"], &shown["history"][0]["dependency"]), (&json!("ready"), &json!("gone")));
}

#[tokio::test]
async fn a_cycle_loses_only_the_link_that_points_forward() {
    let tasks = [after("a", &["c"]), after("b", &["a"]), after("c", &["b"]), after("d", &["d", "e"]), after("e", &[])];
    let (desk, report) = Desk::with(&tasks).await;
    assert_eq!(graph(&desk.export("")), ["a<-", "b<-a", "c<-b", "d<-e", "e<-"]);
    let path = r#"closes a cycle ("Task a" -> "Task c" -> "Task b" -> "Task a")"#;
    assert_says(&report, &[path, r#"("Task d" -> "Task d")"#, "Repairs: 2."]);
}

#[tokio::test]
async fn a_tangle_of_cycles_can_be_worked_to_the_end() {
    let ids: Vec<String> = (0..25).map(|n| n.to_string()).collect();
    let links = |n: usize| [n * 7 + 3, n * n + 1, n + 24].map(|other| ids[other % 25].as_str());
    let (desk, _) = Desk::with(&(0..25).map(|n| after(&ids[n], &links(n))).collect::<Vec<_>>()).await;
    let (_yard, agent) = desk.serve().await;
    for _ in &ids {
        let id = agent.ok("next_task", json!({})).await["task"]["id"].clone();
        agent
            .ok("verify_task", json!({"taskId": id, "score": 90, "summary": "It is done, and all of its tests pass."}))
            .await;
    }
    assert_eq!(agent.ok("next_task", json!({})).await["reason"], "done");
}

#[tokio::test]
async fn reused_names_are_all_kept_and_a_name_means_the_unfinished_task() {
    let (desk, report) = Desk::with(&[
        task("a", json!({"name": "Test"})),
        task("b", json!({"name": "Test", "status": "completed"})),
        task("c", json!({"name": "Deploy"})),
        task("d", json!({"name": "Deploy"})),
        after("e", &["Test", "Deploy"]),
    ])
    .await;
    assert_eq!(graph(&desk.export("")), ["a<-", "b<-", "c<-", "d<-", "e<-a,d"]);
    assert_says(
        &report,
        &[
            r#"line 2: "Test": it reuses the name of a completed task"#,
            r#"line 5: "Deploy": another unfinished task has its name"#,
            r#"the task "d". Several tasks have that name"#,
        ],
    );
}

#[tokio::test]
async fn a_reused_id_stays_with_the_first_task_and_no_task_is_lost() {
    let twin = task("a", json!({"name": "Another"}));
    let (desk, report) = Desk::with(&[task("a", json!({})), task("a", json!({})), twin, after("b", &["a"])]).await;
    assert_says(&report, &["repeated at tasks.json, line 3", r#"line 4: "Another": its id is also that of"#]);
    let export = desk.export("");
    let given = export["tasks"][1]["id"].as_str().unwrap();
    assert_eq!(uuid::Uuid::parse_str(given).unwrap().get_version_num(), 4);
    assert_eq!(graph(&export), ["a<-", &format!("{given}<-"), "b<-a"]);
    assert_says(&desk.import("tasks.json"), &["Added 0 tasks"]);
}

#[tokio::test]
async fn a_running_task_that_nobody_holds_goes_to_the_first_agent_alone() {
    let (desk, report) = Desk::with(&[task("a", json!({"status": "in_progress"}))]).await;
    assert_says(&report, &[r#"line 2: "Task a": it is running, and nobody holds it."#]);
    assert_eq!(desk.export("")["tasks"][0]["status"], "in_progress");
    let (_yard, agent) = desk.serve().await;
    assert_eq!(agent.ok("next_task", json!({"agent": "one"})).await["task"]["id"], "a");
    assert_eq!(agent.ok("next_task", json!({"agent": "two"})).await["reason"], "waiting");
}

#[tokio::test]
async fn a_status_is_read_in_any_spelling_and_an_unknown_one_blocks_the_task() {
    let written = ["COMPLETED", "已完成", "In-Progress", "待處理", "blocked", "cancelled"];
    let (desk, report) = Desk::with(&written.map(|status| task(status, json!({"status": status})))).await;
    let (_yard, agent) = desk.serve().await;
    let listed = agent.ok("list_tasks", json!({})).await;
    let states: Vec<_> = listed["tasks"].as_array().unwrap().iter().map(|task| &task["state"]).collect();
    assert_eq!(states, ["completed", "completed", "running", "ready", "blocked", "blocked"]);
    assert_says(
        &report,
        &[r#"its status "已完成" is read as "completed""#, r#"its status is "cancelled". It is blocked"#],
    );
}

#[tokio::test]
async fn fields_of_the_wrong_type_keep_their_content() {
    let files = json!(["a.rs", {"path": "b.rs", "type": "DELETE", "lineStart": "7", "lineEnd": "end"}]);
    let odd = json!({"id": 12, "verificationCriteria": ["One.", "Two."], "notes": 5, "relatedFiles": files});
    let (desk, report) = Desk::with(&[task("a", odd), task("b", json!({"dependencies": [12]}))]).await;
    let export = desk.export("");
    assert_eq!(graph(&export), ["12<-", "b<-12"]);
    let stored = &export["tasks"][0];
    assert_eq!((&stored["verificationCriteria"], &stored["notes"]), (&json!("One.\nTwo."), &json!("5")));
    assert_eq!(
        stored["relatedFiles"],
        json!([
            {"path": "a.rs", "type": "OTHER"},
            {"path": "b.rs", "type": "OTHER", "lineStart": 7, "importedType": "DELETE", "importedLineEnd": "end"},
        ])
    );
    assert_says(&report, &["verificationCriteria is not text", r#"lineEnd "end" means nothing"#]);
}

#[tokio::test]
async fn a_task_with_only_a_title_is_given_the_rest() {
    let (desk, report) = Desk::with(&[json!({"title": "Water the plants"})]).await;
    let stored = &desk.export("")["tasks"][0];
    assert_eq!((&stored["name"], &stored["status"]), (&json!("Water the plants"), &json!("pending")));
    assert_says(&report, &["named after its title", "it has no id", "no createdAt", "no updatedAt", "no status"]);
}

#[tokio::test]
async fn a_name_cannot_forge_a_line_of_the_report() {
    let (_, report) = Desk::with(&[task("a", json!({"name": "x\n\u{1b}[2JAdded 9", "status": "in_progress"}))]).await;
    assert_eq!(report.lines().count(), 2);
    assert!(!report.contains('\u{1b}'));
}
