//! Guidance: both languages, a user's own templates, and Shrimp's variables.

use std::{fs, path::Path, sync::Arc};

use serde_json::{Value, json};
use taskyard_core::Clock;
use taskyard_service::{Service, plans::Role};

use crate::{
    plans::steps::*,
    support::{Client, TestYard},
};

/// Reads as a template in both syntaxes.
const TRICKY: &str = "{{ 7 * 7 }} {% if %} {name} $& <b> and enough to be a summary";

/// The guidance of every tool, with [`TRICKY`] in the texts.
async fn conversation(acme: &Client) -> Vec<(&'static str, String)> {
    let [id, other] = acme.add([with(task(TRICKY, &[]), json!({"notes": TRICKY})), task("other", &[TRICKY])]).await;
    let (own, long) = (json!({"taskId": id}), TRICKY.repeat(2));
    let thought =
        json!({"thought": TRICKY, "thought_number": 1, "total_thoughts": 2, "next_thought_needed": true, "stage": "s"});
    let mut said = Vec::new();
    for (tool, arguments) in [
        ("init_project_rules", json!({"rules": TRICKY})),
        ("research_mode", json!({"topic": TRICKY, "currentState": TRICKY, "nextSteps": TRICKY})),
        ("process_thought", thought),
        ("plan_task", json!({"description": TRICKY, "existingTasksReference": true})),
        ("analyze_task", json!({"summary": TRICKY, "initialConcept": long, "previousAnalysis": TRICKY})),
        ("reflect_task", json!({"summary": TRICKY, "analysis": long})),
        ("list_tasks", json!({})),
        ("update_task", with(own.clone(), json!({"comment": TRICKY}))),
        ("execute_task", own.clone()),
        ("next_task", json!({})),
        ("verify_task", check(&id, 10)),
        ("verify_task", check(&id, 90)),
        ("get_task_detail", own),
        ("query_task", json!({"query": "enough"})),
        ("delete_task", json!({"taskId": other})),
        ("split_tasks", split("clearAllTasks", [task("new", &[])])),
        ("restore_tasks", json!({})),
        ("clear_all_tasks", json!({"confirm": true})),
    ] {
        said.push((tool, text(acme.ok(tool, arguments).await)));
    }
    said
}

fn text(data: Value) -> String {
    data["guidance"].as_str().unwrap().to_owned()
}

fn is_chinese(text: &str) -> bool {
    text.contains(|c| ('\u{4e00}'..='\u{9fff}').contains(&c))
}

fn write(folder: &Path, file: &str, text: &str) {
    let path = folder.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn set_variables(yard: &TestYard, variables: &[(&str, &str)], data_dir: Option<&Path>) {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    yard.service().use_shrimp_variables(variables, data_dir).unwrap();
}

#[tokio::test]
async fn every_tool_and_role_speaks_both_languages_and_leaves_users_text_as_it_is() {
    for language in ["en", "zh"] {
        let yard = TestYard::builder().set("guidance.language", language).start().await;
        let acme = yard.client("acme", "admin").await;
        for (tool, said) in conversation(&acme).await {
            println!("----- {tool}\n{said}");
            assert_eq!(is_chinese(&said), language == "zh", "{said}");
            let shows_none = ["delete_task", "split_tasks", "clear_all_tasks"].contains(&tool);
            assert_eq!(said.contains(TRICKY), !shows_none, "{said}");
        }
        let roles = [Role::Planner, Role::Executor { continuous: false }, Role::Executor { continuous: true }];
        let prompts = roles.map(|role| yard.service().role_prompt(&acme.caller(), role).unwrap());
        assert_eq!(prompts.each_ref().map(|prompt| is_chinese(prompt)), [language == "zh"; 3]);
        assert_eq!(prompts.each_ref().map(|prompt| prompt.contains("wait_seconds")), [false, false, true]);
        assert!(prompts.iter().all(|prompt| prompt.contains("`append`")));
    }
}

#[tokio::test]
async fn a_folder_replaces_the_templates_that_it_has() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "execute_task.md", "\u{feff}Do {{ task.name | upper }}: {{ task.notes }}");
    write(folder.path(), "list_tasks.md", "{{ no_such_function() }}");
    let yard = TestYard::builder().set("guidance.folder", folder.path().display()).start().await;
    let acme = yard.client("acme", "admin").await;
    acme.add([with(task("it", &[]), json!({"notes": TRICKY}))]).await;

    assert_eq!(text(acme.ok("next_task", json!({})).await), format!("Do IT: {TRICKY}"));
    assert_says(&acme.ok("list_tasks", json!({})).await, &["1 running"]);
}

#[tokio::test]
async fn a_misnamed_or_broken_template_stops_the_start_and_is_named() {
    for (file, source, saying) in [("execute.md", "", "execute_task.md"), ("planner.md", "\n{% if %}", "planner.md:2")]
    {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), file, source);
        let path = folder.path().to_str().unwrap();
        let settings = taskyard::settings::with(&[("guidance.folder", path), ("data_dir", path)]).unwrap();
        let error = Service::open(Arc::new(settings), Clock::system()).await.err().unwrap();
        assert!(format!("{error:#}").contains(saying), "{error:#}");
    }
}

#[tokio::test]
async fn shrimps_variables_replace_extend_and_translate() {
    let (yard, acme) = yard().await;
    let variables = [
        ("TEMPLATES_USE", "zh"),
        ("MCP_PROMPT_PLAN_TASK", r#"Plan {description}\n[{requirements}] {"json": {unknown}} {{ 7 * 7 }}"#),
        ("MCP_PROMPT_EXECUTE_TASK_APPEND", "Mind {name}: {notes}{analysisResult}"),
        ("MCP_PROMPT_UPDATE_TASK_CONTENT", "{taskStatus}"),
        ("MCP_PROMPT_QUERY_TASK", "{query} {page}/{totalPages} {isId} {tasks}"),
    ];
    set_variables(&yard, &variables, None);

    let said: std::collections::HashMap<_, _> = conversation(&acme).await.into_iter().collect();

    assert_eq!(said["plan_task"], format!("Plan {TRICKY}\n[] {}", r#"{"json": {unknown}} {{ 7 * 7 }}"#));
    assert!(
        is_chinese(&said["execute_task"]) && said["execute_task"].ends_with(&format!("\n\nMind {TRICKY}: {TRICKY}"))
    );
    assert_eq!(said["update_task"], "pending");
    assert!(said["query_task"].starts_with(&format!("enough 1/1 false - {TRICKY}")), "{}", said["query_task"]);
}

#[tokio::test]
async fn a_template_set_in_shrimps_data_folder_is_used() {
    let (yard, acme) = yard().await;
    let data_dir = tempfile::tempdir().unwrap();
    let index = "{name}|{notesTemplate}|{analysisResultTemplate}|{relatedFilesSummaryTemplate}|{complexityTemplate}";
    write(data_dir.path(), "mine/executeTask/index.md", index);
    write(data_dir.path(), "mine/executeTask/notes.md", "Notes: {notes}");
    write(data_dir.path(), "mine/executeTask/analysisResult.md", "Why: {analysisResult}");
    write(data_dir.path(), "mine/verifyTask/noPass.md", "Again: {summary}");
    set_variables(&yard, &[("TEMPLATES_USE", "mine")], Some(data_dir.path()));
    let [id] = acme.add([with(task("it", &[]), json!({"notes": "{id}"}))]).await;

    assert_eq!(text(acme.ok("execute_task", json!({"taskId": id})).await), "it|Notes: {id}|||");
    assert_eq!(text(acme.ok("verify_task", check(&id, 10)).await), format!("Again: {SUMMARY}"));
    assert_says(&acme.ok("verify_task", check(&id, 90)).await, &["# Completed: it"]);
}
