//! Reads `tasksRaw` as models write it.

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::Value;
use taskyard_core::{Error, Result, clip, excerpt, trim_unseen};

/// The list of tasks in `raw`: JSON text, perhaps fenced, with comments or trailing commas; or the list itself.
/// Either may be wrapped in `{"tasks": …}`, or be a single task. Text that stops short is refused.
pub fn tasks(argument: &str, raw: Value) -> Result<Value> {
    unwrapped(raw).map_err(|problem| Error::invalid(argument, problem))
}

fn unwrapped(mut raw: Value) -> Result<Value, String> {
    // Text, text encoded twice, a wrapper, and text inside that.
    for _ in 0..5 {
        raw = match raw {
            Value::String(text) => parse(&text)?,
            Value::Array(_) => return Ok(raw),
            Value::Object(mut wrapper) => match (wrapper.shift_remove("tasks"), wrapper.keys().next()) {
                (Some(tasks), None) => tasks,
                (Some(_), Some(other)) => {
                    let other = excerpt(other);
                    return Err(format!("{other} stands beside \"tasks\". Send the array alone."));
                }
                (None, _) => Value::Array(vec![Value::Object(wrapper)]),
            },
            _ => break,
        };
    }
    Err("this holds no list of tasks. Send a JSON array of them.".to_owned())
}

fn parse(text: &str) -> Result<Value, String> {
    // A missing comma is more often a stray quote inside a string, which would cut that string short.
    let options = ParseOptions { allow_missing_commas: false, allow_non_finite_numbers: false, ..Default::default() };
    let text = unfenced(text);
    parse_to_serde_value(text, &options).map_err(|error| {
        let error = clip(&error.to_string(), 200);
        let advice = if error.starts_with("Unterminated") || !text.trim_end().ends_with([']', '}']) {
            "If it was cut off, send fewer tasks at a time with updateMode append."
        } else {
            "Check the commas, and that each quote and backslash in a string is escaped."
        };
        format!("this is not complete JSON ({error}). Nothing was stored. {advice}")
    })
}

/// What is inside a code fence, which prose may surround. A fence inside one of the strings is left alone.
fn unfenced(text: &str) -> &str {
    let text = trim_unseen(text);
    // With a bracket in it, it may be tasks, and those are never passed over.
    let is_prose = |outside: &str| !outside.contains(['[', ']', '{', '}']);
    for fence in ["```", "~~~"] {
        if let Some((_, rest)) = text.split_once(fence).filter(|(before, _)| is_prose(before)) {
            let inside =
                rest.rsplit_once(fence).filter(|(_, after)| is_prose(after)).map_or(rest, |(inside, _)| inside);
            let inside = inside.trim_matches(['`', '~']).trim_start_matches(' ');
            return inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).trim_start();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CLEAN: &str = r#"[{"name": "a", "notes": "see https://x.test/a, /* b */ and ```c```,]"}, {"name": "b"}]"#;

    #[test]
    fn every_wrapping_reads_as_the_clean_list() {
        let clean: Value = serde_json::from_str(CLEAN).unwrap();
        let untidy = CLEAN.replace(r#""b"}]"#, "\"b\", // last\n}, /* end */ ]");
        for text in [
            format!("```json\n{CLEAN}\n```"),
            format!("\u{feff} ```\r\n{untidy}\r\n```\n"),
            format!("```JSON {CLEAN}```"),
            format!("Here is the plan:\n```json\n{CLEAN}\n```\nThat is all."),
            format!("~~~jsonc\n// the plan\n{{\"tasks\": {untidy},}}\n~~~"),
            json!(CLEAN).to_string(),
            json!({"tasks": CLEAN}).to_string(),
        ] {
            assert_eq!(unwrapped(json!(text)).as_ref(), Ok(&clean), "{text}");
        }
    }

    #[test]
    fn a_list_cut_off_anywhere_is_refused() {
        for whole in [CLEAN.to_owned(), format!("```json\n{{\"tasks\": {CLEAN}}}")] {
            for end in 0..whole.len() {
                assert!(unwrapped(json!(whole[..end])).is_err(), "{}", &whole[..end]);
            }
        }
    }

    #[test]
    fn a_second_list_or_endless_nesting_is_refused() {
        assert!(unwrapped(json!(format!("{CLEAN}\n{CLEAN}"))).is_err());
        assert!(unwrapped(json!(format!("```\n{CLEAN}\n```\nAnd {CLEAN}"))).is_err());
        assert!(unwrapped(json!("[".repeat(100_000))).is_err());
    }
}
