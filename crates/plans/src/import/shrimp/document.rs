//! One of Shrimp's JSON files, with the line of each task in it.

use std::{collections::HashMap, sync::Arc};

use jsonc_parser::{ast, common::Ranged};
use serde_json::{Map, Value};
use taskyard_core::{Result, Timestamp};

use super::{Remark, entry::Entry};
use crate::{
    import::{derived_id, fields::fold, json::Reader},
    task::TaskId,
};

pub struct Document {
    pub(super) file: Arc<str>,
    /// No two have one id.
    pub(super) entries: Vec<Entry>,
    /// What stands beside `tasks`.
    pub(super) extra: Map<String, Value>,
}

impl Document {
    /// Reads a `tasks.json`. `file` names it in remarks, and `now` stands in for times that are missing.
    pub fn plan(file: Arc<str>, text: &str, now: Timestamp) -> Result<Self, Remark> {
        let (reader, root) = Reader::parse(file, text)?;
        let (tasks, extra) = reader.task_list(&root)?;
        let entries = tasks.iter().map(|task| reader.entry(task, now)).collect::<Result<_, _>>()?;
        Ok(Self { file: reader.file, entries: with_distinct_ids(entries), extra })
    }

    /// Reads a file of `memory/`, which may be blank.
    pub fn backup(file: Arc<str>, text: &str, now: Timestamp) -> Result<Self, Remark> {
        Self::plan(file, if matches!(text.trim(), "" | "{}") { "[]" } else { text }, now)
    }

    /// When a backup was made: Shrimp ends its name with the time in UTC, as `2025-06-30T08-15-00`.
    pub(super) fn made_at(&self) -> Option<Timestamp> {
        let named = || {
            let (stem, _) = self.file.rsplit_once('.')?;
            let (date, time) = stem.rsplit_once('_')?.1.split_once('T')?;
            format!("{date}T{}Z", time.replace('-', ":")).parse().ok()
        };
        named().or_else(|| self.entries.iter().map(|entry| entry.task.updated_at).max())
    }
}

/// Shrimp only ever finds the first task with an id, so that one keeps it. A plain copy of it is left out.
fn with_distinct_ids(entries: Vec<Entry>) -> Vec<Entry> {
    let mut kept: Vec<Entry> = Vec::with_capacity(entries.len());
    let mut seen: HashMap<TaskId, (usize, usize)> = HashMap::new();
    for mut entry in entries {
        let (first, uses) = seen.entry(entry.task.id.clone()).or_insert((kept.len(), 0));
        if let Some(first) = kept.get_mut(*first) {
            if first.task == entry.task && first.references == entry.references {
                first.repair(format_args!("it is repeated at {}. The copy is left out.", entry.place));
                continue;
            }
            *uses += 1;
            let id = derived_id(&[entry.task.id.as_str(), &entry.task.name, &uses.to_string()]);
            entry.repair(format_args!("its id is also that of the task at {}. It now has the id {id}.", first.place));
            entry.task.id = id;
        }
        kept.push(entry);
    }
    kept
}

impl Reader {
    /// The tasks of `{"tasks": […]}` or of a bare list, and the fields beside them.
    fn task_list<'a>(&self, root: &'a ast::Value<'a>) -> Result<(&'a [ast::Value<'a>], Map<String, Value>), Remark> {
        let not_shrimps =
            |at| self.place(at).says(r#"there is no list of tasks here. Shrimp writes {"tasks": [...]}."#);
        let fields = match root {
            ast::Value::Array(list) => return Ok((&list.elements, Map::new())),
            ast::Value::Object(object) => &object.properties,
            _ => return Err(not_shrimps(root.start())),
        };
        let (lists, others): (Vec<_>, Vec<_>) = fields.iter().partition(|field| fold(field.name.as_str()) == "tasks");
        let tasks = match lists[..] {
            [] => return Err(not_shrimps(root.start())),
            [only] => only.value.as_array().ok_or_else(|| not_shrimps(only.start()))?,
            [_, second, ..] => {
                return Err(self.place(second.start()).says("this is a second list of tasks. Join them."));
            }
        };
        Ok((&tasks.elements, self.object(others, 1, &mut Vec::new())?))
    }

    fn entry(&self, node: &ast::Value<'_>, now: Timestamp) -> Result<Entry, Remark> {
        let place = self.place(node.start());
        let object =
            node.as_object().ok_or_else(|| place.says("this is not a task. Each is an object with a name."))?;
        let mut repairs = Vec::new();
        let fields = self.object(&object.properties, 1, &mut repairs)?;
        Entry::read(place, fields, repairs, now).map_err(|fault| {
            let field = object.properties.iter().rfind(|field| fold(field.name.as_str()) == fold(fault.field));
            let place = self.place(field.map_or(node.start(), Ranged::start));
            place.says(format_args!("{}: {}", fault.field, fault.problem))
        })
    }
}
