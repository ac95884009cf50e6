//! A data folder: its backups go to the archive, and its rules to the project.

use serde_json::{Value, json};

use crate::{
    shrimp::desk::{Desk, SAMPLE, after, file_of, graph, task},
    support::assert_says,
};

fn done(id: &str, summary: &str) -> Value {
    task(id, json!({"status": "completed", "summary": summary}))
}

async fn with_backups() -> Desk {
    let desk = Desk::new().await;
    let backup = |time: &str, content: &str| desk.write(&format!("data/memory/tasks_memory_{time}.json"), content);
    desk.write("data/tasks.json", file_of(&[done("a", "live"), after("b", &["a", "x"])]));
    backup("2025-05-01T10-00-00", &file_of(&[done("x", "older"), done("w", "zebra crossing")]));
    backup("2025-05-02T10-00-00", &file_of(&[done("x", "newer"), after("y", &["x", "lost"]), done("a", "backed up")]));
    backup("2025-05-03T10-00-00", r#"{"tasks": []}"#);
    backup("2025-05-04T10-00-00", "");
    desk.write("data/memory/._tasks_memory_2025-05-01T10-00-00.json", [0, 5, 22, 7]);
    desk
}

#[tokio::test]
async fn of_overlapping_backups_the_newest_copy_is_kept_and_empty_ones_are_passed_over() {
    let desk = with_backups().await;
    assert_says(
        &desk.import("data"),
        &[
            "Added 2 tasks to the plan of project \"default\" and 3 to its archive",
            r#""Task a": an older copy, at data/memory/tasks_memory_2025-05-02T10-00-00.json, line 4"#,
            r#""Task x": an older copy, at data/memory/tasks_memory_2025-05-01T10-00-00.json, line 2"#,
            r#""Task b": the dependency "x" is in the archive, and is dropped"#,
            "2025-05-03T10-00-00.json: this backup is empty",
            "2025-05-04T10-00-00.json: this backup is empty",
        ],
    );
    let (_yard, agent) = desk.serve().await;
    assert_eq!(agent.ok("get_task_detail", json!({"taskId": "a"})).await["task"]["summary"], "live");
    let x = &agent.ok("get_task_detail", json!({"taskId": "x"})).await["task"];
    assert_eq!((&x["summary"], &x["archived"]["at"]), (&json!("newer"), &json!("2025-05-02T10:00:00Z")));
    assert_says(&desk.import("data"), &["Added 0 tasks", "0 to its archive; 5 were there already"]);
}

#[tokio::test]
async fn backups_are_searched_and_come_back_one_by_one_newest_first() {
    let desk = with_backups().await;
    desk.import("data");
    let (_yard, agent) = desk.serve().await;
    assert_eq!(agent.ok("query_task", json!({"query": "zebra"})).await["tasks"][0]["id"], "w");
    agent.ok("restore_tasks", json!({})).await;
    assert_eq!(graph(&desk.export("")), ["x<-", "y<-x", "a<-", "b<-a"]);
    agent.ok("restore_tasks", json!({})).await;
    assert_eq!(graph(&desk.export(""))[0], "w<-");
}

#[tokio::test]
async fn a_folder_of_backups_alone_fills_only_the_archive() {
    let desk = Desk::new().await;
    desk.write("data/memory/old.json", file_of(&[after("a", &["b"]), after("b", &["a"])]));
    assert_says(&desk.import("data"), &["Added 0 tasks", "2 to its archive", "closes a cycle"]);
    let (_yard, agent) = desk.serve().await;
    agent.ok("restore_tasks", json!({})).await;
    assert_eq!(graph(&desk.export("")), ["a<-", "b<-a"]);
}

#[tokio::test]
async fn one_unreadable_backup_stops_the_whole_import() {
    let desk = with_backups().await;
    desk.write("data/memory/torn.json", "{\"tasks\": [\n{\"id\": \"z\",\n\"name\": \"Cut o");
    assert_says(&desk.refusal("data"), &["nothing was imported", "data/memory/torn.json, line 3"]);
}

#[tokio::test]
async fn the_rules_beside_the_folder_are_taken_unless_the_project_has_its_own() {
    let desk = Desk::new().await;
    desk.write("data/tasks.json", SAMPLE);
    desk.write("shrimp-rules.md", "\u{feff}# Rules\nUse tabs.");
    assert_says(&desk.import("data"), &["rules come from", "shrimp-rules.md"]);
    desk.write("shrimp-rules.md", "Use spaces.");
    assert_says(&desk.import("data"), &["the project has other rules, which are kept"]);
    let (_yard, agent) = desk.serve().await;
    assert_eq!(agent.ok("init_project_rules", json!({})).await["rules"], "# Rules\nUse tabs.");
}

#[tokio::test]
async fn a_path_that_is_nearly_right_is_answered_with_the_right_one() {
    let desk = with_backups().await;
    assert_says(&desk.refusal("."), &["it has no tasks.json", "./data"]);
    assert_says(&desk.refusal("missing.json"), &["missing.json", "No such file"]);
    assert_says(&desk.import("data/tasks.json"), &["0 to its archive", "backups in data/memory"]);
}
