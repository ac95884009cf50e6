//! The `tasks.md` of Spec Kit and of Kiro: checkboxes that begin with an id, in the order of the work.

mod checkbox;
mod order;
mod prose;

use std::{collections::HashMap, sync::Arc};

use taskyard_core::Timestamp;

use self::checkbox::Checkbox;
use super::{
    Format, Reading,
    item::{Item, append},
    lines::{Line, joined, lines, normalized},
    remark::Place,
};

const OPTIONAL_PRIORITY: u8 = 7;

/// A task of the list.
struct Step<'a> {
    checkbox: Checkbox<'a>,
    id: &'a str,
    line: Line<'a>,
    /// The lines under it.
    body: Vec<Line<'a>>,
    /// Its place among the [`Outline::parts`].
    part: usize,
    parent: Option<usize>,
}

/// What stands under one heading.
#[derive(Default)]
struct Part<'a> {
    level: usize,
    heading: &'a str,
    above: Option<usize>,
    /// What is no part of a task.
    prose: Vec<Line<'a>>,
}

struct Outline<'a> {
    steps: Vec<Step<'a>>,
    parts: Vec<Part<'a>>,
    /// The checkboxes that are no tasks, and why.
    others: Vec<(Line<'a>, Checkbox<'a>, &'static str)>,
}

pub(super) fn has_tasks(text: &str) -> bool {
    normalized(text).lines().filter_map(Checkbox::read).any(|checkbox| checkbox.id.is_some())
}

/// `list` tells this file's tasks from those of another feature, which have the same ids.
pub fn read(reading: &mut Reading, file: Arc<str>, list: &str, text: &str, now: Timestamp) {
    let text = normalized(text);
    let outline = Outline::read(&lines(&text));
    for (line, checkbox, cause) in &outline.others {
        reading.leave_out(&Place::line(&file, line.number), checkbox.title, cause);
    }
    let handle = |id: &str| format!("{list}/{id}");
    let needs = order::needs(&outline);
    for (step, needs) in outline.steps.iter().zip(needs) {
        let mut item = outline.item(step, Place::line(&file, step.line.number), list, now);
        (item.handle, item.parent) = (handle(step.id), step.parent.map(|n| handle(outline.steps[n].id)));
        item.needs = needs.iter().map(|id| handle(id)).collect();
        reading.items.push(item);
    }
}

impl<'a> Outline<'a> {
    fn read(lines: &[Line<'a>]) -> Self {
        let mut outline = Self { steps: Vec::new(), parts: vec![Part::default()], others: Vec::new() };
        // Among Spec Kit's ids, a number only begins a sentence.
        let ids = lines.iter().filter(|line| !line.is_literal).filter_map(|line| Checkbox::read(line.text)?.id);
        let (lettered, numbered): (Vec<_>, Vec<_>) = ids.partition(|id| id.starts_with('T'));
        let is_lettered = lettered.len() >= numbered.len();
        // The tasks that the line is indented under, and the last task with each id.
        let (mut open, mut by_id) = (Vec::<usize>::new(), HashMap::new());
        for line in lines {
            if let Some((level, heading)) = line.heading().filter(|_| open.is_empty() || line.indent() == 0) {
                let above = outline.parts.iter().rposition(|part| part.level < level);
                outline.parts.push(Part { level, heading, above, prose: Vec::new() });
                open.clear();
                continue;
            }
            while open.pop_if(|n| !line.is_blank() && outline.steps[*n].line.indent() >= line.indent()).is_some() {}
            let (checkbox, part) = (Checkbox::read(line.text), outline.parts.len() - 1);
            let id = checkbox.as_ref().and_then(|it| it.id).filter(|id| id.starts_with('T') == is_lettered);
            match (checkbox, id, open.last().copied()) {
                (Some(checkbox), Some(id), over) if !line.is_literal => {
                    let parent = id.rsplit_once('.').and_then(|(parent, _)| by_id.get(parent).copied()).or(over);
                    by_id.insert(id, outline.steps.len());
                    open.push(outline.steps.len());
                    outline.steps.push(Step { checkbox, id, line: *line, body: Vec::new(), part, parent });
                }
                (_, _, Some(over)) => outline.steps[over].body.push(*line),
                (Some(checkbox), Some(_), None) => {
                    outline.others.push((*line, checkbox, "it is in a code block or a comment"))
                }
                (Some(checkbox), None, None) => outline.others.push((*line, checkbox, "this checkbox has no task id")),
                (None, _, None) => outline.parts[part].prose.extend(Some(*line).filter(|line| !line.is_literal)),
            }
        }
        outline
    }

    fn item(&self, step: &Step<'_>, place: Place, list: &str, now: Timestamp) -> Item {
        let Step { checkbox, id, body, .. } = step;
        let (criteria, body): (Vec<Line<'_>>, Vec<_>) = body.iter().partition(|line| requirements(line).is_some());
        let mut item = Item::new(place, (*id).to_owned(), Some(checkbox.title), &joined(&body), now);
        for line in criteria.iter().filter_map(requirements) {
            append(&mut item.task.verification_criteria, line);
        }
        item.set_state(checkbox.state(), &format!("[{}]", checkbox.mark), Format::Checklist);
        let flags = [("parallel", checkbox.is_parallel), ("optional", checkbox.is_optional)];
        let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag));
        item.add_labels(checkbox.labels.iter().copied().chain(flags).map(str::to_owned));
        if checkbox.is_optional {
            item.task.priority = OPTIONAL_PRIORITY;
        }

        let mut parts: Vec<_> =
            std::iter::successors(Some(&self.parts[step.part]), |it| Some(&self.parts[it.above?])).collect();
        parts.reverse();
        let headings = parts.iter().map(|part| part.heading).filter(|heading| !heading.is_empty());
        item.note(format_args!("From {}", [list].into_iter().chain(headings).collect::<Vec<_>>().join(" > ")));
        // What a phase says of itself, such as its goal and its checkpoint, is about each of its tasks.
        for line in parts.iter().filter(|part| part.level > 1).flat_map(|part| &part.prose) {
            if line.text.contains(char::is_alphanumeric) {
                item.note(line.text);
            }
        }
        item
    }
}

/// Kiro ends a task with `- _Requirements: 1.1, 2.3_`.
fn requirements<'a>(line: &Line<'a>) -> Option<&'a str> {
    let text = line.text.trim_matches(|c: char| c.is_whitespace() || "-_*".contains(c));
    (!line.is_literal && ["Requirements:", "Validates:"].iter().any(|label| text.starts_with(label))).then_some(text)
}
