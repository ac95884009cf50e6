//! Writing tasks into a plan, in Shrimp's four modes.

use std::{collections::HashMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result, excerpt};

use crate::{
    context::Context,
    events::PlanEvent,
    graph::{
        Draft,
        cycles::require_acyclic,
        references::{Reference, Resolver},
    },
    project::{Cause, Project, check_size},
    storage::{archive::Removed, moving},
    task::{FileInput, Task, TaskId, checked_assignee, checked_files, checked_name, checked_priority, checked_tags},
    text::{at_least, set_text, text_or_none},
    work::{dropping::require_undropped, tree},
};

/// Every task stores the call's analysis. The copies together may be this many times the largest request.
const ANALYSIS_COPIES_PER_BODY: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum UpdateMode {
    Append,
    Overwrite,
    Selective,
    ClearAllTasks,
}

// A task as `split_tasks` takes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewTask {
    #[schemars(length(max = 100))]
    pub name: String,
    /// The result wanted.
    #[schemars(length(min = 10), extend("x-text" = true))]
    pub description: String,
    /// How to do it.
    #[schemars(extend("x-text" = true))]
    pub implementation_guide: Option<String>,
    /// How to tell that it is done.
    #[schemars(extend("x-text" = true))]
    pub verification_criteria: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub notes: Option<String>,
    /// Names or ids of the tasks that must finish first.
    pub dependencies: Option<Vec<Reference>>,
    /// Tasks that modify or create one file never run together.
    pub related_files: Option<Vec<FileInput>>,
    /// 1 goes first. Default 5.
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    pub tags: Option<Vec<String>>,
    /// Name or id of the task that brought this to light.
    pub discovered_from: Option<Reference>,
    /// Makes it a subtask of this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Reference>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    /// The sub-agent to use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

#[derive(Clone)]
pub struct Split {
    pub mode: UpdateMode,
    pub tasks: Vec<NewTask>,
    pub analysis: Option<String>,
    pub force: bool,
}

pub struct Outcome {
    /// Created or updated, in the order of the call.
    pub written: Vec<Arc<Task>>,
    pub created: usize,
    /// Completed tasks that a selective update named, and left alone.
    pub protected: Vec<Arc<Task>>,
    pub removed: Option<Removed>,
}

/// Writes the tasks. It archives `most` tasks itself, and leaves any more to a move.
pub fn split(draft: &mut Draft<'_>, cx: &Context<'_>, split: Split, most: usize) -> Result<Outcome> {
    let analysis: Option<Arc<str>> = split.analysis.and_then(text_or_none).map(Arc::from);
    let names = checked_names(&split.tasks, analysis.as_deref(), cx)?;
    let removed = match split.mode {
        UpdateMode::Append | UpdateMode::Selective => None,
        UpdateMode::Overwrite => moving::clear(draft, cx, Cause::Overwrite, split.force, most)?,
        UpdateMode::ClearAllTasks => moving::clear(draft, cx, Cause::Clear, split.force, most)?,
    };

    let (plan, now) = (draft.plan(cx.project).clone(), draft.now());
    let mut project = Project::open(draft, cx.project, cx.limits)?;
    let mut resolver = Resolver { plan: &plan, incoming: HashMap::new() };
    let (mut targets, mut protected) = (Vec::new(), Vec::new());
    for (index, (name, input)) in names.into_iter().zip(split.tasks).enumerate() {
        let namesakes = (split.mode == UpdateMode::Selective).then(|| plan.named(&name)).into_iter().flatten();
        let (finished, unfinished): (Vec<_>, Vec<_>) = namesakes.partition(|task| task.is_completed());
        match (&unfinished[..], finished.into_iter().max_by_key(|task| task.position)) {
            ([], Some(finished)) => protected.push(finished.clone()),
            ([], None) => {
                let id = TaskId::from_uuid(draft.random_id());
                resolver.incoming.insert(name.clone(), id.clone());
                targets.push((index, Task::new(cx.project.clone(), project.next_position(), id, name, now), input));
            }
            ([existing], _) => targets.push((index, Task::clone(existing), input)),
            _ => {
                let ids = unfinished.iter().map(|task| &task.id).collect();
                return Err(resolver.ambiguous(&format!("tasks[{index}].name"), &name, ids).into());
            }
        }
    }
    let created = resolver.incoming.len();
    check_size(plan.staying().0 + created, cx.limits)?;

    let (mut written, mut moved) = (Vec::with_capacity(targets.len()), Vec::new());
    for (index, mut task, input) in targets {
        fill(&mut task, input, index, &resolver)?;
        require_undropped(&plan, &format!("tasks[{index}].dependencies"), &task)?;
        task.analysis_result = analysis.clone().or(task.analysis_result);
        match plan.task(&task.id) {
            Some(_) => drop(task.note_edit(draft, cx.by)),
            None => task.emit(draft, cx.by.into(), PlanEvent::TaskCreated, None, None),
        }
        moved.extend((task.parent.as_ref() != plan.parent(&task.id)).then_some((index, written.len())));
        written.push(task.save(draft));
    }
    project.save(draft);
    require_acyclic(draft.plan(cx.project), &written, created == written.len())?;
    for (index, at) in &moved {
        tree::adopt(draft, &format!("tasks[{index}].parent"), &written[*at], cx.by)?;
    }
    moved.iter().for_each(|(_, at)| tree::follow_move(draft, cx, &plan, &written[*at]));
    let plan = draft.plan(cx.project);
    let written = written.iter().filter_map(|task| plan.task(&task.id)).cloned().collect();
    Ok(Outcome { written, created, protected, removed })
}

/// The tasks' names, once the call as a whole is seen to be in order.
fn checked_names(tasks: &[NewTask], analysis: Option<&str>, cx: &Context<'_>) -> Result<Vec<String>> {
    if tasks.is_empty() {
        return Err(Error::invalid("tasks", "give at least one task. To empty the plan, call clear_all_tasks."));
    }
    check_size(tasks.len(), cx.limits)?;
    if analysis.map_or(0, str::len) * tasks.len() > cx.limits.body_bytes.saturating_mul(ANALYSIS_COPIES_PER_BODY) {
        let problem = format_args!(
            "globalAnalysisResult is stored with each task, and the copies would pass {ANALYSIS_COPIES_PER_BODY} \
             times the size of a request. Shorten it, or send fewer tasks."
        );
        return Err(Error::limit("body_bytes", cx.limits.body_bytes, problem));
    }
    let mut seen = HashMap::new();
    let check = |(index, task): (usize, &NewTask)| {
        let path = format!("tasks[{index}].name");
        let name = checked_name(&path, &task.name)?;
        match seen.insert(name.clone(), index) {
            Some(first) => Err(Error::invalid(
                path,
                format_args!("{} is also the name of tasks[{first}]. Rename one.", excerpt(&name)),
            )),
            None => Ok(name),
        }
    };
    tasks.iter().enumerate().map(check).collect()
}

/// Sets what the call gives, and keeps the rest.
fn fill(task: &mut Task, input: NewTask, index: usize, resolver: &Resolver<'_>) -> Result<()> {
    let path = |field: &str| format!("tasks[{index}].{field}");
    at_least(path("description"), &input.description, 10)?;
    task.description = input.description;
    set_text(&mut task.notes, input.notes);
    set_text(&mut task.implementation_guide, input.implementation_guide);
    set_text(&mut task.verification_criteria, input.verification_criteria);
    // As in Shrimp, an empty list here keeps what a task has: models send one out of habit.
    if let Some(given) = input.dependencies.filter(|given| given.iter().any(|reference| !reference.0.is_empty())) {
        task.dependencies = resolver.dependencies(&path("dependencies"), &given, &task.id)?;
    }
    if let Some(files) = input.related_files {
        task.related_files = Some(checked_files(&path("relatedFiles"), files)?);
    }
    if let Some(priority) = input.priority {
        task.priority = checked_priority(&path("priority"), priority)?;
    }
    if let Some(tags) = input.tags {
        task.tags = checked_tags(&path("tags"), tags)?;
    }
    if let Some(origin) = input.discovered_from {
        task.discovered_from = Some(resolver.resolve(&path("discoveredFrom"), &origin, &task.id)?);
    }
    if let Some(parent) = input.parent.as_ref().filter(|parent| !parent.0.is_empty()) {
        task.parent = Some(resolver.resolve(&path("parent"), parent, &task.id)?);
    }
    if let Some(assignee) = &input.assignee {
        task.assignee = checked_assignee(&path("assignee"), assignee)?;
    }
    if let Some(agent) = &input.agent {
        // Where an import of Shrimp's file keeps it.
        task.extra.insert("agent".into(), checked_name(&path("agent"), agent)?.into());
    }
    Ok(())
}
