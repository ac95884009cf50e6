//! One task of a file, and the repairs that it needs by itself.

use std::{fmt::Display, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use taskyard_core::{ProjectId, Result, Timestamp, clip, excerpt};

use super::{Place, values};
use crate::{
    import::{
        derived_id,
        fields::{Fault, Fields, shown, whole_number},
    },
    task::{Status, Task, TaskId, checked_priority, checked_tags},
};

const SHRIMP_FIELDS: &[&str] = &[
    "id",
    "name",
    "description",
    "notes",
    "status",
    "dependencies",
    "createdAt",
    "updatedAt",
    "completedAt",
    "relatedFiles",
    "implementationGuide",
    "verificationCriteria",
    "analysisResult",
    "summary",
];

/// A dependency as it was written.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reference {
    /// An id or a name.
    pub target: String,
    /// What stood beside `taskId`.
    pub extra: Map<String, Value>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub place: Place,
    /// It has no project, position or dependencies yet.
    pub task: Task,
    pub references: Vec<Reference>,
    /// Whether it has what Shrimp gives every task.
    pub native: bool,
    pub repairs: Vec<String>,
}

impl Entry {
    pub(crate) fn read(
        place: Place,
        object: Map<String, Value>,
        mut repairs: Vec<String>,
        now: Timestamp,
    ) -> Result<Self, Fault> {
        let native = ["name", "description", "dependencies", "createdAt"].iter().all(|name| object.contains_key(*name))
            && object.get("id").and_then(Value::as_str).is_some_and(|id| uuid::Uuid::try_parse(id).is_ok());
        let mut fields = Fields::new(object, SHRIMP_FIELDS, &mut repairs);

        let description = fields.text("description").unwrap_or_default();
        let name = name(&mut fields, &description)?;
        let id = id(&mut fields, &name, &description)?;
        let mut task = Task::new(ProjectId::default(), 0, id, name, now);
        task.description = description;
        task.notes = fields.text("notes");
        task.implementation_guide = fields.text("implementationGuide");
        task.verification_criteria = fields.text("verificationCriteria");
        task.analysis_result = fields.text("analysisResult").map(Arc::from);
        task.summary = fields.text("summary");
        if let Some(files) = fields.list("relatedFiles") {
            let files = files.into_iter().filter(|file| !file.is_null());
            task.related_files =
                Some(files.map(|file| values::related_file(file, fields.repairs)).collect::<Result<_, _>>()?);
        }
        read_times(&mut fields, &mut task, now)?;
        read_status(&mut fields, &mut task);
        read_additions(&mut fields, &mut task);
        let references = references(&mut fields)?;
        task.extra = fields.rest;
        Ok(Self { place, task, references, native, repairs })
    }

    pub(crate) fn repair(&mut self, what: impl Display) {
        self.repairs.push(what.to_string());
    }
}

fn name(fields: &mut Fields<'_>, description: &str) -> Result<String, Fault> {
    if let Some(name) = fields.text("name").filter(|name| !name.trim().is_empty()) {
        return Ok(name);
    }
    let title = fields.rest.get("title").and_then(Value::as_str).unwrap_or_default();
    let mut stand_ins = [("title", title), ("description", description)].into_iter();
    let (field, text) = stand_ins
        .find(|(_, text)| !text.trim().is_empty())
        .ok_or_else(|| Fault::new("name", "this task has no name and no description. Name it, or remove it."))?;
    fields.repairs.push(format!("it has no name, and is named after its {field}."));
    Ok(clip(text, 96))
}

/// A string, or a number as a script may write an id.
fn id_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) if number.is_f64() => whole_number(value).map(|number| number.to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn id(fields: &mut Fields<'_>, name: &str, description: &str) -> Result<TaskId, Fault> {
    let Some(value) = fields.take_filled("id") else {
        let id = derived_id(&[name, description]);
        fields.repairs.push(format!("it has no id, and is given {id}."));
        return Ok(id);
    };
    let text = id_text(&value).ok_or_else(|| Fault::new("id", format_args!("{} is not an id.", shown(&value))))?;
    let id: TaskId = text.parse().map_err(|error| Fault::new("id", error))?;
    if value != id.as_str() {
        fields.repairs.push(format!("its id is stored as {}.", excerpt(id.as_str())));
    }
    Ok(id)
}

fn read_times(fields: &mut Fields<'_>, task: &mut Task, now: Timestamp) -> Result<(), Fault> {
    let (created, updated) = (fields.time("createdAt")?, fields.time("updatedAt")?);
    task.completed_at = fields.time("completedAt")?;
    task.created_at = created.or(updated).or(task.completed_at).unwrap_or(now);
    task.updated_at = updated.or(task.completed_at).unwrap_or(task.created_at);
    for (name, given, stored) in [("createdAt", created, task.created_at), ("updatedAt", updated, task.updated_at)] {
        if given.is_none() {
            let stand_in = if stored == now { "the time of the import".to_owned() } else { stored.to_string() };
            fields.repairs.push(format!("it has no {name}, and is given {stand_in}."));
        }
    }
    Ok(())
}

/// A status that is none of the three, such as `blocked` or `cancelled`, must not put the task before an agent.
fn read_status(fields: &mut Fields<'_>, task: &mut Task) {
    let Some(written) = fields.take_filled("status") else {
        task.status = if task.completed_at.is_some() { Status::Completed } else { Status::Pending };
        return fields.repairs.push(format!("it has no status, and is taken as {}.", json!(task.status)));
    };
    let Some(status) = written.as_str().and_then(values::status) else {
        task.blocked_reason = Some(format!("Its status was {} when it was imported.", shown(&written)));
        return fields.repairs.push(format!("its status is {}. It is blocked until it is unblocked.", shown(&written)));
    };
    task.status = status;
    if written != json!(status) {
        fields.repairs.push(format!("its status {} is read as {}.", shown(&written), json!(status)));
    }
}

/// Takes the fields that an export adds to Shrimp's. Anything else under their names stays an unknown field.
fn read_additions(fields: &mut Fields<'_>, task: &mut Task) {
    let priority = |value: &Value| checked_priority("", whole_number(value)?.try_into().ok()?).ok();
    let tags = |value: &Value| checked_tags("", exactly(value)?).ok();
    let reason = |value: &Value| exactly(value).filter(|text: &String| !text.trim().is_empty()).map(Some);
    addition(fields, "priority", &mut task.priority, priority);
    addition(fields, "tags", &mut task.tags, tags);
    addition(fields, "comments", &mut task.comments, exactly);
    addition(fields, "failedChecks", &mut task.failed_checks, exactly);
    addition(fields, "discoveredFrom", &mut task.discovered_from, exactly);
    if task.status == Status::Pending {
        addition(fields, "blockedReason", &mut task.blocked_reason, reason);
    }
}

fn addition<T: PartialEq>(fields: &mut Fields<'_>, name: &str, field: &mut T, read: impl Fn(&Value) -> Option<T>) {
    let Some(value) = fields.rest.get(name).filter(|value| !value.is_null() && *value != "") else {
        return;
    };
    match read(value) {
        // An export leaves out a default, so one that was written stays among the unknown fields.
        Some(given) if given == *field => {}
        Some(given) => {
            *field = given;
            fields.rest.shift_remove(name);
        }
        None => fields.repairs.push(format!("{name} {} is kept for export, but has no effect.", shown(value))),
    }
}

/// The value as a `T`, if that loses nothing.
fn exactly<T: Serialize + DeserializeOwned>(value: &Value) -> Option<T> {
    // JavaScript writes 60.0 as 60, so objects are compared by their number of fields.
    let sizes = |value: &Value| -> Vec<_> {
        value.as_array().into_iter().flatten().map(|item| item.as_object().map(Map::len)).collect()
    };
    T::deserialize(value).ok().filter(|read| sizes(&json!(read)) == sizes(value))
}

fn references(fields: &mut Fields<'_>) -> Result<Vec<Reference>, Fault> {
    let mut references = Vec::new();
    for item in fields.list("dependencies").unwrap_or_default() {
        let (target, extra) = match item {
            Value::Object(object) if !object.is_empty() => {
                let mut link = Fields::new(object, &["taskId"], fields.repairs);
                let target = ["taskId", "id", "name"].iter().find_map(|name| link.rest.shift_remove(*name));
                let problem = r#"one of these names no task. Write it as {"taskId": "..."}."#;
                (target.ok_or_else(|| Fault::new("dependencies", problem))?, link.rest)
            }
            Value::Object(_) | Value::Null => (Value::Null, Map::new()),
            bare => {
                fields
                    .repairs
                    .push(format!("the dependency {} is a bare string, and is read as a taskId.", shown(&bare)));
                (bare, Map::new())
            }
        };
        match id_text(&target) {
            Some(target) if !target.is_empty() => references.push(Reference { target, extra }),
            None if !target.is_null() => {
                return Err(Fault::new("dependencies", format_args!("{} is not a task's id or name.", shown(&target))));
            }
            _ => fields.repairs.push("an empty dependency is left out.".to_owned()),
        }
    }
    Ok(references)
}
