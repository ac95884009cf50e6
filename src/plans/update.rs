//! Changing one task.

use std::{collections::HashMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AgentName, Comment, Draft, FileInput, HistoryKind, Holder, Plan, PlanError, Status, Task, TaskId,
    archive::Context,
    at_least,
    execution::MAX_FAILURES,
    files::checked_files,
    graph::{Reference, Resolver, check_acyclic},
    set_text,
    task::{checked_name, checked_priority, checked_tags},
    text_or_none,
};
use crate::base::{Error, ProjectId, Result, Timestamp};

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

/// Applies an update. A completed task takes only a comment, unless the same call reopens it.
pub fn update(draft: &mut Draft<'_>, cx: &Context<'_>, planner: bool, mut update: Update) -> Result<Arc<Task>> {
    let (plan, now) = (draft.plan(cx.project).clone(), draft.now());
    let mut task = Task::clone(plan.require(&update.task_id)?);
    let (release, reopen) = (update.release == Some(true), update.reopen == Some(true));
    let comment = update.comment.take().and_then(text_or_none);
    let changes = update.edits() || release || update.blocked_reason.is_some();

    if reopen {
        self::reopen(&mut task, cx.by, planner, now)?;
    }
    if task.displaced.contains(cx.by) && task.hold.is_some() && !planner {
        return Err(PlanError::displaced(&task).into());
    }
    if changes && task.is_completed() {
        return Err(PlanError::Completed { task: task.label() }.into());
    }
    match &mut task.hold {
        Some(hold) if hold.holder == *cx.by => hold.renew(now),
        _ if changes || reopen || comment.is_some() => {}
        _ if task.displaced.contains(cx.by) => return Err(PlanError::displaced(&task).into()),
        _ => return Err(Error::invalid("taskId", "nothing to change was given, and you hold no lease here to renew.")),
    }

    if let Some(reason) = update.blocked_reason.take() {
        block(&mut task, text_or_none(reason), cx.by, planner, now)?;
    }
    if release && task.status == Status::InProgress {
        take_back(&mut task, cx.by, planner)?;
        task.record(now, cx.by, HistoryKind::Released);
    }
    if let Some(text) = comment {
        if task.comments.len() >= cx.limits.task_comments {
            let problem = "This task has no room for another comment. Put it in the task's notes.";
            return Err(Error::limit("task_comments", cx.limits.task_comments, problem));
        }
        task.comments.push(Comment { at: now, by: cx.by.to_string(), text });
        task.updated_at = now;
    }
    let relinked = update.dependencies.is_some();
    if update.edits() {
        edit(&mut task, update, &plan)?;
        task.record(now, cx.by, HistoryKind::Edited);
    }
    let task = draft.put(task);
    if relinked {
        check_acyclic(draft.plan(cx.project), std::slice::from_ref(&task), false)?;
    }
    Ok(task)
}

fn reopen(task: &mut Task, by: &Holder, planner: bool, now: Timestamp) -> Result<(), PlanError> {
    if !planner {
        return Err(PlanError::PlannersOnly { what: "Reopening a task" });
    }
    if !task.is_completed() {
        return Err(PlanError::NotCompleted { task: task.label() });
    }
    (task.status, task.completed_at) = (Status::Pending, None);
    task.displaced.clear();
    let summary = task.summary.take();
    task.record(now, by, HistoryKind::Reopened { summary });
    Ok(())
}

fn block(task: &mut Task, reason: Option<String>, by: &Holder, planner: bool, now: Timestamp) -> Result<(), PlanError> {
    if task.failures_in_a_row >= MAX_FAILURES && !planner {
        return Err(PlanError::PlannersOnly { what: "Changing the block that failed checks put on a task" });
    }
    match &reason {
        Some(reason) => {
            take_back(task, by, planner)?;
            task.record(now, by, HistoryKind::Blocked { reason: reason.clone() });
        }
        None if task.blocked_reason.is_some() => {
            // An executor could otherwise block and unblock its way round the count.
            if planner {
                task.failures_in_a_row = 0;
            }
            task.record(now, by, HistoryKind::Unblocked);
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

fn edit(task: &mut Task, update: Update, plan: &Plan) -> Result<()> {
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

/// A person's answer to `request_approval`.
pub struct Approval {
    pub question: String,
    pub approved: bool,
    pub comment: Option<String>,
}

/// Indexes an approval in the task's history.
pub fn record_approval(
    draft: &mut Draft<'_>,
    project: &ProjectId,
    id: &TaskId,
    by: &Holder,
    Approval { question, approved, comment }: Approval,
) -> Result<()> {
    let mut task = Task::clone(draft.plan(project).require(id)?);
    task.record(draft.now(), by, HistoryKind::Approval { question, approved, comment });
    draft.put(task);
    Ok(())
}
