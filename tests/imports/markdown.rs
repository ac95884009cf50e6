//! `taskyard export markdown`

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::{
    imports::desk::{Desk, task},
    support::assert_says,
};

#[tokio::test]
async fn a_plan_is_its_counts_a_graph_and_a_checklist() {
    let subtasks = [
        task(1, json!({"title": "Cards", "status": "in-progress", "assignee": "ann", "description": ""})),
        task(2, json!({"title": "Cheques", "status": "cancelled"})),
    ];
    let (desk, _) = Desk::of_tasks(&[
        task(1, json!({"title": "Cart", "status": "done"})),
        task(
            2,
            json!({"title": "Payment", "description": "People can pay.", "dependencies": [1], "subtasks": subtasks}),
        ),
        task(3, json!({"title": "Receipts", "dependencies": [2], "priority": "high", "tags": ["mail"]})),
    ])
    .await;

    insta::assert_snapshot!(desk.output("export markdown", ""));
}

#[tokio::test]
async fn what_users_wrote_stays_text() {
    let name = r#"<b>"]; click t1 `x` **a** [l](u) ![i](u) ~~s~~ &amp; $1$ | %%{init}%% @ann #12 \"#;
    let description = "# Title\n```\n- [x] item\u{1b}[2J";
    let (desk, _) = Desk::of_tasks(&[
        task(1, json!({"title": name, "description": description})),
        task(2, json!({"description": "1. first"})),
        task(3, json!({"description": "---"})),
    ])
    .await;
    let markdown = desk.output("export markdown", "");
    assert!(markdown.chars().all(|c| c == '\n' || !c.is_control()));

    let (_, list) = markdown.split_once("## Tasks\n").unwrap();
    let mut shown = String::new();
    for event in Parser::new_ext(list, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS | Options::ENABLE_MATH)
    {
        match event {
            Event::Text(text) => shown += &text,
            Event::Start(Tag::List(None) | Tag::Item | Tag::Strong | Tag::Emphasis) => {}
            Event::End(_) | Event::HardBreak | Event::TaskListMarker(false) => {}
            other => panic!("{other:?} in:\n{list}"),
        }
    }
    assert_says(&shown, &["@\u{2060}ann #\u{2060}12"]);
    assert_says(&shown.replace('\u{2060}', ""), &[name, "# Title ``` - [x] item", "1. first", "---"]);

    let node = markdown.lines().find_map(|line| line.strip_prefix("  t1[\"")?.strip_suffix("\"]:::ready")).unwrap();
    assert!(node.starts_with("T-1 #60;b#62;#34;#93;#59; click") && !node.contains(['"', '`', '<', '[', '%']), "{node}");
}

#[tokio::test]
async fn the_graph_of_a_large_plan_has_its_first_unfinished_tasks_and_the_list_has_all() {
    let status = |n| if n <= 100 { "done" } else { "pending" };
    let (desk, _) = Desk::of_tasks(&(1..=200).map(|n| task(n, json!({"status": status(n)}))).collect::<Vec<_>>()).await;
    let markdown = desk.output("export markdown", "");

    assert_says(&markdown, &["**100 of 200 done**", "  t101[", "the first 60 of 100 unfinished tasks"]);
    assert_eq!((markdown.matches(":::").count(), markdown.matches("\n- [").count()), (60, 200));
}

#[tokio::test]
async fn an_empty_plan_says_so() {
    assert_eq!(Desk::new().await.output("export markdown", ""), "# Plan: shop\n\nIt has no tasks.\n");
}
