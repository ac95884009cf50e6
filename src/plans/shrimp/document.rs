//! One of Shrimp's JSON files, with the line of each task in it.

use std::{collections::HashMap, sync::Arc};

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged, parse_to_ast};
use serde_json::{Map, Value};

use super::{
    Place, Remark,
    entry::{Entry, derived_id},
    values::fold,
};
use crate::{
    base::{Timestamp, excerpt},
    plans::{TaskId, clip},
};

/// Well inside what a stored record may have and still be read back.
const MAX_DEPTH: usize = 64;

/// JSON, with the comments and trailing commas that an edit by hand leaves.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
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
        let reader = Reader { file, newlines: text.match_indices('\n').map(|(at, _)| at).collect() };
        let parsed = parse_to_ast(text, &CollectOptions::default(), &SYNTAX).map_err(|error| {
            let problem = clip(&error.kind().to_string(), 200);
            let found = text.get(error.range().start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
            let found = if found.trim().is_empty() { "the end of the line".to_owned() } else { excerpt(found) };
            reader.place(error.range().start).says(format_args!("this is not JSON ({problem}, at {found})."))
        })?;
        let root = parsed.value.ok_or_else(|| reader.place(0).says("the file is empty. Restore it from a copy."))?;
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

struct Reader {
    file: Arc<str>,
    newlines: Vec<usize>,
}

impl Reader {
    fn place(&self, offset: usize) -> Place {
        Place { file: self.file.clone(), line: Some(1 + self.newlines.partition_point(|at| *at < offset)) }
    }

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

    fn object<'a>(
        &self,
        fields: impl IntoIterator<Item = &'a ast::ObjectProp<'a>>,
        depth: usize,
        repairs: &mut Vec<String>,
    ) -> Result<Map<String, Value>, Remark> {
        let mut object = Map::new();
        for field in fields {
            let (name, value) = (field.name.as_str(), self.value(&field.value, depth, repairs)?);
            if object.insert(name.to_owned(), value).is_some_and(|earlier| earlier != object[name]) {
                repairs.push(format!("{} is given twice. The last counts, as in Shrimp.", excerpt(name)));
            }
        }
        Ok(object)
    }

    fn value(&self, node: &ast::Value<'_>, depth: usize, repairs: &mut Vec<String>) -> Result<Value, Remark> {
        if depth > MAX_DEPTH {
            return Err(self.place(node.start()).says(format_args!("this nests more than {MAX_DEPTH} deep.")));
        }
        Ok(match node {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(flag) => flag.value.into(),
            ast::Value::StringLit(text) => text.value.as_ref().into(),
            ast::Value::NumberLit(number) => Value::Number(number.value.parse().map_err(|_| {
                self.place(node.start())
                    .says(format_args!("{} is not a number that JSON can hold.", excerpt(number.value)))
            })?),
            ast::Value::Array(list) => {
                list.elements.iter().map(|item| self.value(item, depth + 1, repairs)).collect::<Result<_, _>>()?
            }
            ast::Value::Object(object) => self.object(&object.properties, depth + 1, repairs)?.into(),
        })
    }
}
