//! Changing one task.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Diff, Error, ProjectId, Result};

use super::{
    AgentName, Comment, Draft, Fields, FileInput, HistoryKind, Holder, PlanError, PlanEvent, Status, Task, TaskId,
    archive::Context,
    dropping,
    editing::{Revising, Teaming, extend_fields, replace_fields},
    execution::MAX_FAILURES,
    graph::{Reference, require_acyclic},
    news::{self, News, Topic},
    renewal::renew,
    reopening,
    teamwork::Teamwork,
    text_or_none, tree,
};
use crate::With;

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

/// What `update_task` takes.
pub type TaskEdit = With<Update, With<Revising, Teaming>>;

impl TaskEdit {
    /// All by which it names other tasks.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        let With { released: revising, added: teaming } = &self.added;
        let lists = [&self.released.dependencies, &revising.add_dependencies, &revising.remove_dependencies];
        lists
            .into_iter()
            .flatten()
            .flatten()
            .map(|reference| &*reference.0)
            .chain(teaming.parent.as_deref().map(str::trim))
    }
}

pub struct Updated {
    pub task: Arc<Task>,
    pub changes: Diff,
    /// The dependencies and the parent of the version brought back that the plan no longer has.
    pub left_out: Vec<TaskId>,
    /// The other tasks that reopening or dropping it has changed.
    pub others: Vec<TaskId>,
}

/// Applies an update. A completed task takes only a comment or links, unless the same call reopens it.
pub fn update(draft: &mut Draft<'_>, cx: &Context<'_>, planner: bool, update: Update) -> Result<Arc<Task>> {
    Ok(revise(draft, cx, planner, update.into(), None)?.task)
}

/// [`update`], with `earlier` as the fields of the version that `revertTo` names.
pub fn revise(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    planner: bool,
    edit: TaskEdit,
    earlier: Option<Fields>,
) -> Result<Updated> {
    let With { released: mut update, added: With { released: revising, added: teaming } } = edit;
    let (id, now) = (draft.plan(cx.project).require(&update.task_id)?.id.clone(), draft.now());
    let (release, reopen) = (update.release == Some(true), update.reopen == Some(true));
    let (comment, closing) = (update.comment.take().and_then(text_or_none), teaming.closing()?);
    let edits = update.edits() || revising.edits() || teaming.edits();
    let links = teaming.links.as_ref().is_some_and(|links| !links.is_empty());
    if (edits || links) && earlier.is_some() {
        return Err(Error::invalid("revertTo", "it goes with no other edit. Revert first, and then edit."));
    }
    if teaming.urgent == Some(true) && comment.is_none() {
        return Err(Error::invalid("urgent", "it goes with a comment. Say there what the holder must hear."));
    }
    if closing.is_some() && !planner {
        return Err(PlanError::PlannersOnly { what: "Dropping a task" }.into());
    }
    let changes = edits || earlier.is_some() || release || update.blocked_reason.is_some() || closing.is_some();
    let reopened = if reopen { self::reopen(draft, cx, &id, planner)? } else { Vec::new() };

    let plan = draft.plan(cx.project).clone();
    let old = plan.require(&id)?;
    let (mut task, mut teamwork) = (Task::clone(old), plan.teamwork(&id).clone());
    if task.displaced.contains(cx.by) && task.hold.is_some() && !planner {
        return Err(PlanError::displaced(&task).into());
    }
    if changes && task.is_completed() {
        return Err(PlanError::Completed { task: task.label() }.into());
    }
    let only_renews = !changes && !links && !reopen && comment.is_none();
    match &mut task.hold {
        Some(hold) if only_renews && hold.holder.yields_to(cx.by) && !old.displaced.contains(cx.by) => {
            let task = renew(draft, old, |lease| lease.renewed(now));
            return Ok(Updated { task, changes: Diff::new(), left_out: Vec::new(), others: Vec::new() });
        }
        Some(hold) if hold.holder == *cx.by => hold.renew(now),
        _ if !only_renews => {}
        _ if task.displaced.contains(cx.by) => return Err(PlanError::displaced(&task).into()),
        _ => return Err(Error::invalid("taskId", "nothing to change was given, and you hold no lease here to renew.")),
    }

    if let Some(text) = comment {
        add_comment(draft, cx, &mut task, text, teaming.urgent == Some(true))?;
    }
    let unblocks = update.blocked_reason.is_some() && task.blocked_reason.is_some();
    if let Some(reason) = update.blocked_reason.take() {
        block(draft, &mut task, &teamwork, text_or_none(reason), cx.by, planner)?;
    }
    let mut left_out = Vec::new();
    match earlier {
        Some(fields) => {
            task.set_fields(&mut teamwork, fields);
            left_out.extend(task.dependencies.extract_if(.., |id| plan.task(id).is_none()));
            left_out.extend(teamwork.parent.take_if(|id| plan.task(id).is_none()));
        }
        None => {
            replace_fields(&mut task, update, &plan)?;
            extend_fields(&mut task, revising, &plan, cx.limits)?;
            teaming.apply(&task, &mut teamwork, &plan, now)?;
        }
    }
    dropping::require_undropped(&plan, "dependencies", &task)?;
    let defers = teamwork.defer_until > plan.teamwork(&id).defer_until.max(Some(now));
    if (release || defers) && task.status == Status::InProgress {
        self::release(draft, &mut task, &teamwork, cx.by, planner)?;
    }
    let changes = task.note_edit(draft, &teamwork, cx.by);
    let moved = teamwork.parent.as_ref() != plan.parent(&id);
    let task = task.save(draft, teamwork);

    if moved || reopen || task.dependencies != old.dependencies {
        let plan = draft.plan(cx.project);
        let written: Vec<_> = [&id].into_iter().chain(&reopened).filter_map(|id| plan.task(id)).cloned().collect();
        require_acyclic(plan, &written, false)?;
    }
    if moved {
        tree::adopt(draft, "parent", &task, cx.by)?;
        tree::roll_up(draft, cx.project, plan.parent(&id), cx.by);
    }
    let mut others: Vec<_> = reopened.into_iter().skip(1).collect();
    match closing {
        Some(closing) => {
            others.extend(dropping::close(draft, &task, cx.by, closing, teaming.dependents.unwrap_or_default()))
        }
        // Its last subtask may have been finished while it was blocked.
        None if unblocks && !reopen && plan.progress(&id).is_some_and(|it| it.done > 0) => {
            tree::roll_up(draft, cx.project, Some(&id), cx.by)
        }
        None => {}
    }
    Ok(Updated { task: draft.plan(cx.project).require(&id)?.clone(), changes, left_out, others })
}

fn reopen(draft: &mut Draft<'_>, cx: &Context<'_>, id: &TaskId, planner: bool) -> Result<Vec<TaskId>, PlanError> {
    if !planner {
        return Err(PlanError::PlannersOnly { what: "Reopening a task" });
    }
    match draft.plan(cx.project).unfinished_task(id) {
        Some(task) => Err(PlanError::NotCompleted { task: task.label() }),
        None => Ok(reopening::reopen(draft, cx.project, id, cx.by, true)),
    }
}

fn add_comment(draft: &mut Draft<'_>, cx: &Context<'_>, task: &mut Task, text: String, urgent: bool) -> Result<()> {
    if task.comments.len() >= cx.limits.task_comments {
        let problem = "This task has no room for another comment. Put it in the task's notes.";
        return Err(Error::limit("task_comments", cx.limits.task_comments, problem));
    }
    task.emit(draft, cx.by.into(), PlanEvent::TaskCommented, Some(&text), None);
    news::post(draft, task, cx.by, News { urgent, ..News::new(Topic::Comment, task, cx.by, draft.now(), &text) });
    task.comments.push(Comment { at: draft.now(), by: cx.by.to_string(), text });
    task.updated_at = draft.now();
    Ok(())
}

/// A review that is given back waits for another reviewer. With none on it, releasing withdraws the task from review.
fn release(
    draft: &mut Draft<'_>,
    task: &mut Task,
    teamwork: &Teamwork,
    by: &Holder,
    planner: bool,
) -> Result<(), PlanError> {
    let (in_review, held) = (teamwork.is_in_review(task), task.hold.is_some());
    if in_review && !held && !planner && !teamwork.may_be_by(by) {
        return Err(PlanError::PlannersOnly { what: "Withdrawing another's task from review" });
    }
    news::tell(draft, task, by, Topic::Released, "");
    take_back(task, by, planner)?;
    if in_review && held {
        task.status = Status::InProgress;
    }
    task.record(draft, by, HistoryKind::Released);
    Ok(())
}

fn block(
    draft: &mut Draft<'_>,
    task: &mut Task,
    teamwork: &Teamwork,
    reason: Option<String>,
    by: &Holder,
    planner: bool,
) -> Result<(), PlanError> {
    if task.failures_in_a_row >= MAX_FAILURES && !planner {
        return Err(PlanError::PlannersOnly { what: "Changing the block that failed checks put on a task" });
    }
    if !teamwork.orphaned_by.is_empty() && !planner {
        return Err(PlanError::PlannersOnly { what: "Changing the block that a dropped task put on another" });
    }
    match &reason {
        Some(reason) => {
            news::tell(draft, task, by, Topic::Blocked, reason);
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
