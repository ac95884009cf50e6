//! Beads' `issues.jsonl`, which `bd export` writes too: an issue on each line.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::{Map, Value};
use taskyard_core::{Result, Timestamp, clip, excerpt};

use super::{
    Format, Reading, Remark,
    fields::Fields,
    item::{Item, State, append},
    remark::Place,
};

/// The types that Beads keeps for its own machinery.
const NOT_WORK: [&str; 8] = ["message", "agent", "molecule", "event", "role", "rig", "slot", "convoy"];
/// What Beads derives from the rest.
const DERIVED: [&str; 5] = ["_type", "content_hash", "dependency_count", "dependent_count", "comment_count"];
const FIELDS: &[&str] = &[
    "id",
    "title",
    "description",
    "design",
    "acceptance_criteria",
    "notes",
    "status",
    "priority",
    "issue_type",
    "assignee",
    "labels",
    "dependencies",
    "comments",
    "created_at",
    "updated_at",
    "closed_at",
    "close_reason",
];

/// An issue, and why it is no task if it is none.
type Row = (Item, Option<String>);

pub fn read(reading: &mut Reading, file: Arc<str>, text: &str, now: Timestamp) -> Result<(), Remark> {
    let (mut rows, mut places) = (Vec::<Row>::new(), HashMap::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let place = Place::line(&file, number);
        let object = object(line).map_err(|problem| place.says(problem))?;
        let kind = object.get("_type").and_then(Value::as_str).or(object.get("_schema").map(|_| "header"));
        if let Some(kind) = kind.filter(|kind| *kind != "issue") {
            let what = object.get("key").or(object.get("id")).and_then(Value::as_str).unwrap_or(kind);
            reading.leave_out(&place, what, format_args!("it is a row of type {}, not an issue", excerpt(kind)));
            continue;
        }
        let mut row = row(place, object, now)?;
        // A merge in git can leave two versions of an issue.
        let at = *places.entry(row.0.handle.clone()).or_insert(rows.len());
        let Some(kept) = rows.get_mut(at) else {
            rows.push(row);
            continue;
        };
        if row.0.task.updated_at >= kept.0.task.updated_at {
            std::mem::swap(kept, &mut row);
        }
        let newer = kept.0.place.line.unwrap_or_default();
        reading.leave_out(&row.0.place, &row.0.old_id, format_args!("line {newer} has a later version of it"));
    }
    let work: HashSet<_> = rows.iter().filter(|(_, cause)| cause.is_none()).map(|(it, _)| it.handle.clone()).collect();
    for (mut item, cause) in rows {
        if let Some(cause) = cause {
            reading.leave_out(&item.place, &item.old_id, cause);
            continue;
        }
        let by_id = || above(&item.handle).filter(|parent| work.contains(*parent)).map(str::to_owned);
        item.parent = item.parent.clone().or_else(by_id);
        reading.items.push(item);
    }
    Ok(())
}

fn object(line: &str) -> Result<Map<String, Value>, String> {
    if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
        return Err("this is the marker of a merge conflict. Resolve that first.".to_owned());
    }
    serde_json::from_str(line).map_err(|error| {
        let problem = clip(error.to_string().split(" at line ").next().unwrap_or_default(), 200);
        format!("this line is not a JSON object ({problem}). Write the file again with `bd export`.")
    })
}

/// The parent that a dotted id names.
fn above(id: &str) -> Option<&str> {
    id.rsplit_once('.').filter(|(_, number)| number.bytes().all(|byte| byte.is_ascii_digit())).map(|(parent, _)| parent)
}

fn row(place: Place, object: Map<String, Value>, now: Timestamp) -> Result<Row, Remark> {
    let mut repairs = Vec::new();
    let mut fields = Fields::new(object, FIELDS, &mut repairs);
    let id = fields.filled_text("id");
    let id = id.ok_or_else(|| place.says("this issue has no id. Write the file again with `bd export`."))?;
    let (title, description) = (fields.filled_text("title"), fields.filled_text("description").unwrap_or_default());
    let mut item = Item::new(place, id.trim().to_owned(), title.as_deref(), &description, now);
    item.task.implementation_guide = fields.filled_text("design");
    item.task.verification_criteria = fields.filled_text("acceptance_criteria");
    item.task.notes = fields.filled_text("notes");
    for (name, label) in [("external_ref", "Reference"), ("spec_id", "Specification"), ("due_at", "Due")] {
        fields.filled_text(name).into_iter().for_each(|text| item.note(format_args!("{label}: {text}")));
    }
    item.set_times(["created_at", "updated_at", "closed_at"].map(|name| fields.any_time(name)));
    // Some versions leave out a priority of 0.
    fields.rest.entry("priority").or_insert(0.into());
    item.take_priority(&mut fields);

    let [kind, status] =
        ["issue_type", "status"].map(|name| fields.filled_text(name).unwrap_or_default().trim().to_lowercase());
    let is_set = |name: &str| fields.rest.get(name) == Some(&Value::Bool(true));
    let cause = match () {
        _ if status == "tombstone" => Some("it was deleted (a tombstone)".to_owned()),
        _ if NOT_WORK.contains(&&*kind) => Some(format!("its type, {kind}, is not work")),
        _ if is_set("is_template") => Some("it is a template".to_owned()),
        _ if is_set("ephemeral") => Some("it is ephemeral".to_owned()),
        _ => None,
    };
    match State::of(&status) {
        Some(State::Open) if is_set("pinned") => item.set_state(Some(State::Held), "pinned", Format::Beads),
        Some(State::Open) if kind == "gate" => {
            item.task.blocked_reason =
                Some("It was a gate in Beads. Finish it when what it awaits has happened.".into());
        }
        state => item.set_state(state, &status, Format::Beads),
    }
    if item.task.is_completed() {
        append(&mut item.task.summary, &fields.filled_text("close_reason").unwrap_or_default());
    } else {
        item.task.defer_until = fields.any_time("defer_until").filter(|until| *until > now);
    }
    item.add_labels(fields.texts("labels").into_iter().chain(Some(kind).filter(|kind| kind != "task")));
    item.assign(fields.texts("assignee"));
    item.take_comments(&mut fields);
    for link in fields.list("dependencies").unwrap_or_default() {
        add_link(&mut item, &link);
    }
    DERIVED.iter().for_each(|name| drop(fields.take(name)));
    item.keep_rest(fields);
    Ok((item, cause))
}

/// A link that orders no work goes to the notes.
fn add_link(item: &mut Item, link: &Value) {
    let target = ["depends_on_id", "id"].iter().find_map(|name| link.get(name)).unwrap_or(link);
    let Some(target) = target.as_str().map(|id| id.trim().to_owned()).filter(|id| !id.is_empty()) else {
        return item.repairs.push(format!("the link {} names no issue, and is dropped.", excerpt(&link.to_string())));
    };
    let kind = ["type", "dependency_type"].iter().find_map(|name| link.get(name)?.as_str()).unwrap_or_default();
    match &*kind.trim().to_lowercase().replace('_', "-") {
        "" | "blocks" | "waits-for" => item.needs.push(target),
        "conditional-blocks" => {
            item.note(format_args!("Do this only if {target} fails."));
            item.needs.push(target);
        }
        "parent-child" => match item.parent.take() {
            Some(first) if first != target => {
                let is_named = above(&item.handle) == Some(&target);
                let (kept, other) = if is_named { (target, first) } else { (first, target) };
                item.repairs.push(format!("it has a second parent, {}, which its notes name.", excerpt(&other)));
                item.note(format_args!("Also part of {other}."));
                item.parent = Some(kept);
            }
            _ => item.parent = Some(target),
        },
        "discovered-from" if item.discovered_from.is_none() => item.discovered_from = Some(target),
        kind => item.note(format_args!("Link ({kind}): {target}")),
    }
}
