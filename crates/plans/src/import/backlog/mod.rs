//! Backlog.md's folder: a Markdown file for each task, with its facts in YAML at the top.

mod front_matter;
mod sections;

use std::{collections::HashSet, sync::Arc};

pub(super) use front_matter::has_front_matter;
use serde_json::Map;
use taskyard_core::{Result, Timestamp};

use super::{
    Format, Reading, Remark,
    fields::{Fields, fold},
    item::{Item, State},
    lines::normalized,
    remark::Place,
};
use crate::task::{FileKind, RelatedFile};

const FIELDS: &[&str] = &[
    "id",
    "title",
    "status",
    "assignee",
    "labels",
    "priority",
    "dependencies",
    "parent_task_id",
    "created_date",
    "updated_date",
];

/// What the folder of a task says of it.
#[derive(Clone, Copy, Default)]
pub struct Folder {
    pub is_draft: bool,
    pub is_completed: bool,
    pub is_archived: bool,
}

pub struct File {
    /// For remarks.
    pub name: Arc<str>,
    /// Its own name, without `.md`.
    pub stem: String,
    pub folder: Folder,
    pub text: String,
}

/// `config.yml`
#[derive(Default)]
pub struct Config {
    /// The folder's name, where the file lies beside the folder and not in it.
    pub directory: Option<String>,
    prefix: Option<String>,
    default_status: Option<String>,
    statuses: Vec<String>,
}

impl Config {
    /// Backlog.md reads this line by line, so a line that is not YAML spoils no other.
    pub fn read(text: &str) -> Self {
        let text = normalized(text);
        let starts =
            text.match_indices('\n').map(|(at, _)| at + 1).filter(|at| text[*at..].starts_with(char::is_alphabetic));
        let bounds: Vec<_> = [0].into_iter().chain(starts).chain([text.len()]).collect();
        let settings = bounds.windows(2).filter_map(|bounds| front_matter::parse(&text[bounds[0]..bounds[1]]).ok());
        let mut repairs = Vec::new();
        let known = ["backlog_directory", "task_prefix", "default_status"];
        let mut fields = Fields::new(settings.flatten().collect(), &known, &mut repairs);
        let [directory, prefix, default_status] = known.map(|name| fields.filled_text(name));
        Self { directory, prefix, default_status, statuses: fields.texts("statuses") }
    }

    /// A project names its own statuses. Work starts in the default or the first, and ends in the last.
    fn state(&self, status: &str) -> Option<State> {
        let is = |other: Option<&String>| other.is_some_and(|other| fold(other) == fold(status));
        let is_first = is(self.default_status.as_ref()) || is(self.statuses.first());
        State::of(status).or(is_first.then_some(State::Open)).or(is(self.statuses.last()).then_some(State::Done))
    }

    /// The one spelling of `TASK-03.1`, `task-3.01` and `3.1`.
    fn handle(&self, id: &str) -> String {
        let id = id.trim().to_lowercase();
        let (prefix, numbers) = id.rsplit_once('-').unwrap_or((self.prefix.as_deref().unwrap_or("task"), &id));
        let numbers: Option<Vec<_>> = numbers.split('.').map(|it| Some(it.parse::<u64>().ok()?.to_string())).collect();
        numbers.map_or_else(|| id.clone(), |numbers| format!("{}-{}", prefix.to_lowercase(), numbers.join(".")))
    }
}

pub fn read(reading: &mut Reading, config: &Config, files: &[File], now: Timestamp) -> Result<(), Remark> {
    let mut items = Vec::new();
    for file in files {
        match item(file, config, now)? {
            Some(item) => items.push(item),
            None => reading.leave_out(&Place::whole(&file.name), &file.stem, "neither it nor its name has a task's id"),
        }
    }
    let numbers =
        |item: &Item| -> Vec<u64> { item.handle.split(['-', '.']).filter_map(|it| it.parse().ok()).collect() };
    let ordinal = |item: &Item| item.rest.get("ordinal").and_then(|it| it.as_f64()).map_or(i64::MAX, |it| it as i64);
    items.sort_by_cached_key(|item| (item.is_archived, ordinal(item), numbers(item), item.task.created_at));
    let handles: HashSet<_> = items.iter().map(|item| item.handle.clone()).collect();
    for item in &mut items {
        let by_id = item.handle.rsplit_once('.').map(|(parent, _)| parent.to_owned());
        item.parent = item.parent.take().or(by_id.filter(|parent| handles.contains(parent)));
        item.rest.shift_remove("ordinal");
    }
    reading.items.extend(items);
    Ok(())
}

fn item(file: &File, config: &Config, now: Timestamp) -> Result<Option<Item>, Remark> {
    let (text, mut repairs) = (normalized(&file.text), Vec::new());
    let (written, body) = front_matter::split(&file.name, &text)?.unwrap_or((Map::new(), &text));
    let mut fields = Fields::new(written, FIELDS, &mut repairs);
    // Backlog.md names a file `task-3 - Its-title.md`.
    let (start, end) = file.stem.split_once(" - ").unwrap_or((&file.stem, &file.stem));
    let is_id = start.rsplit_once('-').is_some_and(|(_, it)| it.split('.').all(|it| it.parse::<u64>().is_ok()));
    let is_draft = file.folder.is_draft && !start.eq_ignore_ascii_case("readme");
    let Some(id) = fields.filled_text("id").or((is_id || is_draft).then(|| start.to_owned())) else { return Ok(None) };

    let body = sections::Body::read(body);
    let title = fields.filled_text("title").or(body.title.clone()).unwrap_or_else(|| end.replace('-', " "));
    let description = [fields.filled_text("description").unwrap_or_default(), body.description.clone()].join("\n\n");
    let mut item = Item::new(Place::whole(&file.name), id.trim().to_owned(), Some(&title), &description, now);
    (item.handle, item.is_archived) = (config.handle(&id), file.folder.is_archived);
    let [created, updated] = ["created_date", "updated_date"].map(|name| date(&mut fields, name));
    // An archived task's id is given out again.
    item.generation = created.map(|at| at.to_string()).unwrap_or_default();
    item.set_times([created, updated, None]);
    body.fill(&mut item);

    let status = fields.filled_text("status").unwrap_or_default();
    match config.state(&status) {
        state @ Some(State::Done | State::Cancelled | State::Duplicate) => {
            item.set_state(state, &status, Format::Backlog)
        }
        _ if file.folder.is_completed => item.set_state(Some(State::Done), &status, Format::Backlog),
        _ if file.folder.is_draft => item.set_state(Some(State::Held), "Draft", Format::Backlog),
        state => item.set_state(state, &status, Format::Backlog),
    }
    item.take_priority(&mut fields);
    item.add_labels([fields.texts("labels"), fields.texts("type"), fields.texts("milestone")].concat());
    item.assign(fields.texts("assignee"));
    let needs = fields.texts("dependencies").join(",");
    item.needs = needs.split(',').filter(|id| !id.trim().is_empty()).map(|id| config.handle(id)).collect();
    item.parent =
        ["parent_task_id", "parent"].iter().find_map(|name| fields.filled_text(name)).map(|id| config.handle(&id));
    for (name, kind) in [
        ("references", FileKind::Reference),
        ("documentation", FileKind::Reference),
        ("modified_files", FileKind::Other),
    ] {
        for path in fields.texts(name) {
            item.task.related_files.get_or_insert_default().push(RelatedFile::at(&path, kind));
        }
    }
    item.keep_rest(fields);
    Ok(Some(item))
}

/// Backlog.md writes UTC with no zone. Its first versions wrote a day, a month and a year of two digits each.
fn date(fields: &mut Fields<'_>, name: &str) -> Option<Timestamp> {
    if let Some(value) = fields.rest.get_mut(name)
        && let Some(text) = value.as_str()
        && let [day, month, year] = text.split(['-', '/', '.']).collect::<Vec<_>>()[..]
        && [day, month, year].iter().all(|part| part.len() == 2)
    {
        *value = format!("20{year}-{month}-{day}").into();
    }
    fields.any_time(name)
}
