//! What agents write, and readers that leave.

use std::{io, process::Stdio};

use serde_json::json;

use crate::{
    support::assert_says,
    terminal::{desk::Desk, pty::at_terminal},
};

/// Reverses the text, clears the screen, sets the title, clears it again in C1, and overwrites the line.
const HOSTILE: &str = "a\u{202e}\u{2066}\x1b[2J\x1b]0;x\x07\u{9b}2J\r\x08\x7fz";

#[track_caller]
fn assert_inert(line: &str, text: &str) {
    let is_obeyed = |c: char| c != '\n' && c.is_control() || matches!(c, '\u{202e}' | '\u{2066}');
    assert!(!text.contains(is_obeyed), "{line}: {text:?}");
    assert!(text.contains("202e"), "{line} does not show the text at all: {text}");
}

#[tokio::test]
async fn no_command_passes_on_an_agents_control_characters() {
    for desk in Desk::both().await {
        let task = |more: &str| json!({"name": format!("{HOSTILE}{more}"), "description": HOSTILE, "tags": [HOSTILE]});
        let mut tasks = [task("1"), task("2"), task("3"), task("4")];
        tasks[1]["parent"] = tasks[0]["name"].clone();
        tasks[2]["relatedFiles"] = json!([{"path": HOSTILE, "type": "CREATE", "description": HOSTILE}]);
        desk.call("split_tasks", json!({"updateMode": "append", "tasks": tasks}));
        desk.call("init_project_rules", json!({"rules": HOSTILE}));
        desk.call("execute_task", json!({"taskId": "T-2", "agent": HOSTILE}));
        desk.call("update_task", json!({"taskId": "T-4", "blockedReason": HOSTILE}));
        desk.call("request_approval", json!({"taskId": "T-2", "question": HOSTILE, "wait_seconds": 0}));

        let lines = ["ready", "list", "show T-1", "show T-4", "claim T-3", "comment T-3 Hm", "log", "approve", "prime"];
        for line in lines.map(|line| format!("plan {line}")) {
            assert_inert(&line, &at_terminal(desk.with("NO_COLOR", "1").command(&line)));
            assert_inert(&line, &desk.ok(&format!("{line} --json")));
        }
        assert_inert("call", &desk.ok("call list_tasks"));
        assert_eq!(desk.task("T-1")["description"], HOSTILE, "JSON loses nothing");

        let tell =
            || desk.call("update_task", json!({"taskId": "T-3", "comment": HOSTILE, "urgent": true, "agent": "x"}));
        for line in ["plan ready", "plan done T-3", r#"call execute_task '{"taskId": "T-9"}'"#, "plan claim T-2"] {
            tell();
            let ran = desk.run(line);
            assert_inert(line, &format!("{}{}", ran.out, ran.err));
        }
    }
}

#[tokio::test]
async fn a_line_break_in_a_text_cannot_forge_a_row_or_a_heading() {
    let desk = Desk::local().await;
    let task = json!({"name": "Real", "description": "The first line.\nResult\nT-9  ready  1    Forged"});
    desk.call("split_tasks", json!({"updateMode": "append", "tasks": [task]}));
    desk.call("update_task", json!({"taskId": "T-1", "blockedReason": "Wait\nT-9  ready  1    Forged"}));

    assert_eq!(desk.ok("plan list").lines().count(), 3);
    assert_says(&desk.ok("plan show T-1"), &["\n  Result\n  T-9"]);
}

#[tokio::test]
async fn a_closed_pipe_is_no_failure() {
    let desk = Desk::local().await;
    desk.fill(3);
    let closed = || Stdio::from(io::pipe().unwrap().1);

    for line in ["plan list", "plan list --json", "plan prime", "call list_tasks", "call", "completions bash"] {
        let output = desk.command(line).stdout(closed()).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]), "{line}");
    }
    assert_eq!(desk.command("plan show T-9").stderr(closed()).status().unwrap().code(), Some(3));
}
