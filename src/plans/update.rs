//! Changing one task.

use std::{collections::HashMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AgentName, Comment, Draft, Fields, FileInput, HistoryKind, Holder, Plan, PlanError, PlanEvent, Status, Task,
    TaskId,
    archive::Context,
    at_least,
    execution::MAX_FAILURES,
    files::checked_files,
    graph::{Reference, Resolver, check_acyclic},
    renewal::renew,
    set_text,
    task::{checked_name, checked_priority, checked_tags, fold_tag},
    text_or_none,
};
use crate::base::{Diff, Error, Limits, ProjectId, Result, With};

// The arguments of `update_task`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    pub task_id: TaskId,
    #[schemars(length(max = 100))]
    pub name: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub description: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub notes: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub implementation_guide: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub verification_criteria: Option<String>,
    /// Names or ids. Replaces the list.
    pub dependencies: Option<Vec<Reference>>,
    pub related_files: Option<Vec<FileInput>>,
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    pub tags: Option<Vec<String>>,
    /// Added to the task's comments.
    #[schemars(extend("x-text" = true))]
    pub comment: Option<String>,
    /// Blocks and releases the task. "" unblocks it.
    #[schemars(extend("x-text" = true))]
    pub blocked_reason: Option<String>,
    /// Give a running task back.
    pub release: Option<bool>,
    /// Make a completed task pending again. Planners only.
    pub reopen: Option<bool>,
    /// The name you started the task under.
    pub agent: Option<AgentName>,
}

impl Update {
    fn edits(&self) -> bool {
        let texts =
            [&self.name, &self.description, &self.notes, &self.implementation_guide, &self.verification_criteria];
        texts.iter().any(|text| text.is_some())
            || self.dependencies.is_some()
            || self.related_files.is_some()
            || self.priority.is_some()
            || self.tags.is_some()
    }
}

/// The ways to edit a task that need no read first, or that rest on one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Revising {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub append_notes: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub add_dependencies: Option<Vec<Reference>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remove_dependencies: Option<Vec<Reference>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub add_tags: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remove_tags: Option<Vec<String>>,
    /// Refuse if it has been edited since this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub if_version: Option<u32>,
    /// Undo the edits since this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub revert_to: Option<u32>,
}

impl Revising {
    fn edits(&self) -> bool {
        self.append_notes.as_ref().is_some_and(|text| !text.trim().is_empty())
            || [&self.add_dependencies, &self.remove_dependencies].into_iter().flatten().any(|list| !list.is_empty())
            || [&self.add_tags, &self.remove_tags].into_iter().flatten().any(|list| !list.is_empty())
    }
}

/// What `update_task` takes.
pub(crate) type TaskEdit = With<Update, Revising>;

pub(crate) struct Updated {
    pub task: Arc<Task>,
    pub changes: Diff,
    /// The dependencies of the version brought back that the plan no longer has.
    pub left_out: Vec<TaskId>,
}

/// Applies an update. A completed task takes only a comment, unless the same call reopens it.
pub fn update(draft: &mut Draft<'_>, cx: &Context<'_>, planner: bool, update: Update) -> Result<Arc<Task>> {
    Ok(revise(draft, cx, planner, update.into(), None)?.task)
}

/// [`update`], with `earlier` as the fields of the version that `revertTo` names.
pub(crate) fn revise(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    planner: bool,
    edit: TaskEdit,
    earlier: Option<Fields>,
) -> Result<Updated> {
    let With { released: mut update, added: revising } = edit;
    let (plan, now) = (draft.plan(cx.project).clone(), draft.now());
    let old = plan.require(&update.task_id)?;
    let mut task = Task::clone(old);
    let (release, reopen) = (update.release == Some(true), update.reopen == Some(true));
    let comment = update.comment.take().and_then(text_or_none);
    let edits = update.edits() || revising.edits();
    if edits && earlier.is_some() {
        return Err(Error::invalid("revertTo", "it goes with no other edit. Revert first, and then edit."));
    }
    let changes = edits || earlier.is_some() || release || update.blocked_reason.is_some();

    if reopen {
        self::reopen(draft, &mut task, cx.by, planner)?;
    }
    if task.displaced.contains(cx.by) && task.hold.is_some() && !planner {
        return Err(PlanError::displaced(&task).into());
    }
    if changes && task.is_completed() {
        return Err(PlanError::Completed { task: task.label() }.into());
    }
    let only_renews = !changes && !reopen && comment.is_none();
    match &mut task.hold {
        Some(hold) if hold.holder == *cx.by && only_renews => {
            let task = renew(draft, old, |lease| lease.renewed(now));
            return Ok(Updated { task, changes: Diff::new(), left_out: Vec::new() });
        }
        Some(hold) if hold.holder == *cx.by => hold.renew(now),
        _ if !only_renews => {}
        _ if task.displaced.contains(cx.by) => return Err(PlanError::displaced(&task).into()),
        _ => return Err(Error::invalid("taskId", "nothing to change was given, and you hold no lease here to renew.")),
    }

    if let Some(reason) = update.blocked_reason.take() {
        block(draft, &mut task, text_or_none(reason), cx.by, planner)?;
    }
    if release && task.status == Status::InProgress {
        take_back(&mut task, cx.by, planner)?;
        task.record(draft, cx.by, HistoryKind::Released);
    }
    if let Some(text) = comment {
        if task.comments.len() >= cx.limits.task_comments {
            let problem = "This task has no room for another comment. Put it in the task's notes.";
            return Err(Error::limit("task_comments", cx.limits.task_comments, problem));
        }
        task.emit(draft, cx.by.into(), PlanEvent::TaskCommented, Some(&text), None);
        task.comments.push(Comment { at: now, by: cx.by.to_string(), text });
        task.updated_at = now;
    }
    let mut left_out = Vec::new();
    match earlier {
        Some(fields) => {
            task.set_fields(fields);
            left_out.extend(task.dependencies.extract_if(.., |id| plan.task(id).is_none()));
        }
        None => {
            replace_fields(&mut task, update, &plan)?;
            extend_fields(&mut task, revising, &plan, cx.limits)?;
        }
    }
    let changes = task.note_edit(draft, cx.by, &old.fields());
    let task = draft.put(task);
    if task.dependencies != old.dependencies {
        check_acyclic(draft.plan(cx.project), std::slice::from_ref(&task), false)?;
    }
    Ok(Updated { task, changes, left_out })
}

fn reopen(draft: &mut Draft<'_>, task: &mut Task, by: &Holder, planner: bool) -> Result<(), PlanError> {
    if !planner {
        return Err(PlanError::PlannersOnly { what: "Reopening a task" });
    }
    if !task.is_completed() {
        return Err(PlanError::NotCompleted { task: task.label() });
    }
    (task.status, task.completed_at) = (Status::Pending, None);
    task.displaced.clear();
    let summary = task.summary.take();
    task.record(draft, by, HistoryKind::Reopened { summary });
    Ok(())
}

fn block(
    draft: &mut Draft<'_>,
    task: &mut Task,
    reason: Option<String>,
    by: &Holder,
    planner: bool,
) -> Result<(), PlanError> {
    if task.failures_in_a_row >= MAX_FAILURES && !planner {
        return Err(PlanError::PlannersOnly { what: "Changing the block that failed checks put on a task" });
    }
    match &reason {
        Some(reason) => {
            take_back(task, by, planner)?;
            task.record(draft, by, HistoryKind::Blocked { reason: reason.clone() });
        }
        None if task.blocked_reason.is_some() => {
            // An executor could otherwise block and unblock its way round the count.
            if planner {
                task.failures_in_a_row = 0;
            }
            task.record(draft, by, HistoryKind::Unblocked);
        }
        None => {}
    }
    task.blocked_reason = reason;
    Ok(())
}

/// A planner can take a task from anyone, and an executor from whom it could take it over.
fn take_back(task: &mut Task, by: &Holder, planner: bool) -> Result<(), PlanError> {
    if let Some(hold) = task.hold.as_ref().filter(|hold| !planner && !hold.holder.yields_to(by)) {
        return Err(PlanError::held(task, hold, "Only its holder or a planner can release or block it."));
    }
    task.dislodge(by);
    Ok(())
}

fn replace_fields(task: &mut Task, update: Update, plan: &Plan) -> Result<()> {
    if let Some(name) = update.name {
        task.name = checked_name("name", &name)?;
    }
    if let Some(description) = update.description {
        at_least("description", &description, 1)?;
        task.description = description;
    }
    set_text(&mut task.notes, update.notes);
    set_text(&mut task.implementation_guide, update.implementation_guide);
    set_text(&mut task.verification_criteria, update.verification_criteria);
    if let Some(given) = update.dependencies {
        let resolver = Resolver { plan, incoming: HashMap::new() };
        task.dependencies = resolver.dependencies("dependencies", &given, &task.id)?;
    }
    if let Some(files) = update.related_files {
        task.related_files = Some(checked_files("relatedFiles", files)?);
    }
    if let Some(priority) = update.priority {
        task.priority = checked_priority("priority", priority)?;
    }
    if let Some(tags) = update.tags {
        task.tags = checked_tags("tags", tags)?;
    }
    Ok(())
}

fn extend_fields(task: &mut Task, revising: Revising, plan: &Plan, limits: &Limits) -> Result<()> {
    if let Some(more) = revising.append_notes.and_then(text_or_none) {
        let notes = task.notes.take().into_iter().chain([more]).collect::<Vec<_>>().join("\n");
        if notes.len() > limits.text_bytes {
            let problem = format!("appendNotes: the notes would have {} bytes. Add a comment instead.", notes.len());
            return Err(Error::limit("text_bytes", limits.text_bytes, problem));
        }
        task.notes = Some(notes);
    }

    let resolver = Resolver { plan, incoming: HashMap::new() };
    for (index, gone) in
        revising.remove_dependencies.iter().flatten().enumerate().filter(|(_, gone)| !gone.0.is_empty())
    {
        // A name means the dependency that has it, whichever other tasks do.
        let named = plan.named(&gone.0).map(|other| &other.id).find(|id| task.dependencies.contains(id)).cloned();
        let id = named.map_or_else(|| resolver.resolve(&format!("removeDependencies[{index}]"), gone, &task.id), Ok)?;
        task.dependencies.retain(|kept| *kept != id);
    }
    let mut added =
        resolver.dependencies("addDependencies", &revising.add_dependencies.unwrap_or_default(), &task.id)?;
    added.retain(|id| !task.dependencies.contains(id));
    task.dependencies.append(&mut added);

    let gone = checked_tags("removeTags", revising.remove_tags.unwrap_or_default())?;
    task.tags.retain(|tag| gone.iter().all(|other| fold_tag(tag) != fold_tag(other)));
    if let Some(added) = revising.add_tags.filter(|added| !added.is_empty()) {
        task.tags = checked_tags("addTags", [std::mem::take(&mut task.tags), added].concat())?;
    }
    Ok(())
}

/// A person's answer to `request_approval`.
pub struct Approval {
    pub question: String,
    pub approved: bool,
    pub comment: Option<String>,
}

/// Keeps an approval in the task's history.
pub fn record_approval(
    draft: &mut Draft<'_>,
    project: &ProjectId,
    id: &TaskId,
    by: &Holder,
    Approval { question, approved, comment }: Approval,
) -> Result<()> {
    let mut task = Task::clone(draft.plan(project).require(id)?);
    task.record(draft, by, HistoryKind::Approval { question, approved, comment });
    draft.put(task);
    Ok(())
}
