//! A file as editors and people save it reads as the clean one, or is refused with its line.

use serde_json::json;

use crate::{
    shrimp::desk::{Desk, SAMPLE, file_of, sample, task},
    support::assert_says,
};

/// The sample with some text replaced, which must be there.
fn edited(from: &str, to: &str) -> Vec<u8> {
    assert!(SAMPLE.contains(from), "{from}");
    SAMPLE.replace(from, to).into_bytes()
}

#[tokio::test]
async fn every_way_of_saving_or_spelling_a_file_reads_as_the_clean_one() {
    let marked = format!("\u{feff}{SAMPLE}");
    let time = r#""2025-06-01T08:00:00.000Z""#;
    let forms = [
        ("bom", marked.clone().into_bytes()),
        ("utf-16le", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("utf-16be", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("crlf", edited("\n", "\r\n")),
        ("one-line", sample().to_string().into_bytes()),
        ("escapes", edited("é", r"\u00e9")),
        ("comments", edited(r#""tasks": ["#, "/* ours */ \"tasks\": [ // by hand")),
        ("trailing-comma", edited("[]\n    }", "[],\n    },")),
        ("nulls", edited(r#""relatedFiles": []"#, r#""relatedFiles": [], "notes": null, "completedAt": null"#)),
        ("snake-case", edited("createdAt", "created_at")),
        ("capitals", edited(r#""dependencies""#, r#""Dependencies""#)),
        ("full-width", edited(r#""pending""#, r#""ｐｅｎｄｉｎｇ""#)),
        (
            "decomposed-name",
            edited(
                r#""taskId": "0b9f6c1e-5d0a-4c53-9a51-3f1d2e7a8b01""#,
                r#""taskId": "Model the\u00a0cafe\u0301's menu""#,
            ),
        ),
        ("capital-id", edited("3f1d2e7a8b01\",\n", "3F1D2E7A8B01\",\n")),
        ("quoted-numbers", edited(": 40", r#": "40""#)),
        ("decimal-numbers", edited(r#""priority": 2"#, r#""priority": 2.0"#)),
        ("offset", edited(time, r#""2025-06-01T16:00:00+08:00""#)),
        ("no-zone", edited(time, r#""2025-06-01 08:00""#)),
        ("epoch", edited(time, "1748764800000")),
        ("repeated-field", edited(r#""status": "completed""#, r#""status": "pending", "status": "completed""#)),
    ];
    let desk = Desk::new().await;
    for (form, content) in forms {
        desk.write("tasks.json", content);
        desk.import(&format!("tasks.json --project {form}"));
        assert_eq!(desk.export(&format!("--project {form}")), sample(), "{form}");
    }
}

#[tokio::test]
async fn a_bare_list_of_tasks_is_a_plan() {
    let desk = Desk::new().await;
    desk.write("tasks.json", sample()["tasks"].to_string());
    desk.import("tasks.json");
    assert_eq!(desk.export("")["tasks"], sample()["tasks"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_refused_with_its_line() {
    let second = |changes| file_of(&[task("a", json!({})), task("b", changes)]).into_bytes();
    let nested = |depth| edited(r#""2.1""#, &format!("{}{}", "[".repeat(depth), "]".repeat(depth)));
    let faults: [(Vec<u8>, &str); 16] = [
        (edited("2.5", "NaN"), r#"at "NaN, "#),
        (format!("```json\n{SAMPLE}```").into_bytes(), r#"at "```json""#),
        (Vec::new(), "line 1: the file is empty"),
        (edited(r#""Take payment","#, r#""Take payment""#), "line 43: this is not JSON"),
        (edited("  \"version\"", "<<<<<<< HEAD\n  \"version\""), "line 2: this is not JSON"),
        (format!("{SAMPLE}  ]\n}}").into_bytes(), "line 53: this is not JSON"),
        (b"{\"tasks\": [\n{\"name\": \"Caf\xe9\"}]}".to_vec(), "line 2 is not valid UTF-8"),
        (edited("\"tasks\"", "\"todos\""), "line 1: there is no list of tasks"),
        (edited(r#""version": "2.1""#, r#""tasks": []"#), "line 3: this is a second list"),
        (edited("2025-06-03T10:00:00.000Z", "03/06/2025"), r#"line 48: updatedAt: "03/06/2025" is not a time"#),
        (file_of(&[task("a", json!({})), json!("b")]).into_bytes(), "line 3: this is not a task"),
        (second(json!({"name": "", "description": null})), "line 3: name: this task has no name"),
        (second(json!({"dependencies": [{"task": "a"}]})), "line 3: dependencies: one of these names no task"),
        (second(json!({"relatedFiles": [{"type": "CREATE"}]})), "line 3: relatedFiles: one of these has no path"),
        (nested(200), "line 2: this nests more than 64 deep"),
        (nested(100_000), "line 2: this is not JSON"),
    ];
    let desk = Desk::new().await;
    for (content, message) in faults {
        desk.write("tasks.json", content);
        assert_says(&desk.refusal("tasks.json"), &["nothing was imported", message]);
    }
}

#[test]
fn a_file_cut_off_anywhere_is_refused() {
    let read = |text| taskyard_plans::import::shrimp::Document::plan("tasks.json".into(), text, Default::default());
    let whole = SAMPLE.trim_end();
    assert!(read(whole).is_ok());
    for (end, _) in whole.char_indices() {
        assert!(read(&whole[..end]).is_err(), "{}", &whole[..end]);
    }
}
