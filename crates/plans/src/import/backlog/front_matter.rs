//! The YAML between the two `---` at the top of a task's file.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Map, Value, json};
use taskyard_core::{Result, clip};

use crate::import::{Remark, lines::normalized, remark::Place};

/// Whether a text begins as a task's file does.
pub(in crate::import) fn has_front_matter(text: &str) -> bool {
    let text = normalized(text);
    let has = |yaml: &str, name| yaml.lines().any(|line| line.starts_with(name));
    parts(&text).is_some_and(|(yaml, _)| has(yaml, "id:") && has(yaml, "title:"))
}

/// The YAML, and the text after it if the YAML has an end.
fn parts(text: &str) -> Option<(&str, Option<&str>)> {
    let (_, rest) = text.trim_start().split_once('\n').filter(|(first, _)| first.trim() == "---")?;
    let mut at = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return Some((&rest[..at], Some(&rest[at + line.len()..])));
        }
        at += line.len();
    }
    Some((rest, None))
}

/// A file's fields and the text after them.
type Split<'a> = (Map<String, Value>, &'a str);

pub(super) fn split<'a>(file: &Arc<str>, text: &'a str) -> Result<Option<Split<'a>>, Remark> {
    let Some((yaml, body)) = parts(text) else { return Ok(None) };
    let first = 1 + text[..text.len() - text.trim_start().len()].matches('\n').count();
    let body = body.ok_or_else(|| Place::line(file, first).says("the front matter has no end. Close it with ---."))?;
    let fields = parse(yaml).map_err(|error| {
        let line = first + error.location().map_or(0, |location| location.line() as usize);
        let problem = clip(error.without_snippet().to_string().split(" at line ").next().unwrap_or_default(), 200);
        Place::line(file, line)
            .says(format_args!("this is not YAML ({problem}). Correct it, or put the value in quotes."))
    })?;
    Ok(Some((fields, body)))
}

pub(super) fn parse(yaml: &str) -> Result<Map<String, Value>, Box<serde_saphyr::Error>> {
    let yaml: Vec<_> = yaml.lines().map(with_names_quoted).collect();
    let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
    let fields: Option<_> = serde_saphyr::from_str_with_options(&yaml.join("\n"), options)?;
    Ok(fields.unwrap_or_default())
}

/// Backlog.md takes `assignee: [@ann, @bob]`, which YAML does not.
fn with_names_quoted(line: &str) -> Cow<'_, str> {
    let is_about_people = |start: &&str| line.trim_start().starts_with(*start);
    let Some(start) = ["assignee:", "reporter:", "- @"].into_iter().find(is_about_people) else { return line.into() };
    let (head, value) = line.split_at(line.len() - line.trim_start().len() + start.trim_end_matches(" @").len());
    let names: Vec<_> = value.trim().trim_matches(['[', ']']).split(',').map(str::trim).collect();
    match names.iter().map(|name| name.trim_matches(['"', '\''])).collect::<Vec<_>>()[..] {
        _ if !names.iter().any(|name| name.starts_with('@')) => line.into(),
        // A line of a longer text may begin so too.
        _ if start == "- @" && value.trim().contains(char::is_whitespace) => line.into(),
        [only] => format!("{head} {}", json!(only)).into(),
        ref several => format!("{head} {}", json!(several)).into(),
    }
}
