//! Review: in a project that asks for it, a task is completed by someone other than its author.

use std::sync::Arc;

use taskyard_core::Result;

use super::{blocking::causes, news, tree};
use crate::{
    context::Context,
    error::PlanError,
    events::PlanEvent,
    graph::{Draft, Filter, Plan},
    project::Topic,
    task::{HistoryKind, Hold, Holder, MAX_FAILURES, PASS_SCORE, Review, ReviewState, Status, Task},
};

/// The authors that a task remembers. With no bound, a task that is returned often enough would have no reviewer left.
const AUTHORS_KEPT: usize = MAX_FAILURES as usize;

/// The review that `next_task` gives this caller: one that it holds already, or else the most urgent.
pub fn next<'a>(plan: &'a Plan, by: &'a Holder, filter: Filter<'_>) -> Option<&'a Arc<Task>> {
    let own = plan.held_by(by).map(|(_, task)| task).filter(|_| by.is_distinct());
    own.chain(plan.awaiting_review())
        .find(|task| task.is_in_review() && !task.may_be_by(by) && plan.admits(filter, task) && !plan.is_stalled(task))
}

pub(crate) fn require_reviewer(task: &Task, by: &Holder) -> Result<(), PlanError> {
    if !task.may_be_by(by) {
        return Ok(());
    }
    let causes = "it waits for a review, which its author cannot give (over HTTP, \
                  the reviewer needs a token of another subject; over stdio, an agent name of its own)";
    Err(PlanError::Blocked { task: task.label(), causes: causes.into() })
}

/// Hands in a task that has passed its author's check.
pub(crate) fn request(draft: &mut Draft<'_>, mut task: Task, hold: Hold, score: f64, summary: String) -> Arc<Task> {
    let (by, lease_seconds) = (hold.holder, hold.lease.seconds);
    let mut authors = task.review.take().map(|earlier| earlier.authors).unwrap_or_default();
    authors.retain(|author| *author != by);
    authors.push(by.clone());
    authors.drain(..authors.len().saturating_sub(AUTHORS_KEPT));
    task.dislodge(&by);
    task.status = Status::InProgress;
    let (state, at) = (ReviewState::Waiting, draft.now());
    task.review =
        Some(Box::new(Review { state, authors, lease_seconds, at, score, summary, reviewer: None, feedback: None }));
    task.record(draft, &by, HistoryKind::ReviewRequested { score });
    task.save(draft)
}

/// Completes a task in review, or returns it to its author with `comment` as the feedback.
pub(crate) fn judge(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    mut task: Task,
    score: f64,
    comment: String,
) -> Result<Arc<Task>, PlanError> {
    let by = cx.by;
    require_reviewer(&task, by)?;
    match task.hold.as_ref().filter(|hold| !hold.holder.yields_to(by)) {
        Some(_) if task.displaced.contains(by) => return Err(PlanError::displaced(&task)),
        Some(hold) => {
            return Err(PlanError::held(&task, hold, "It is reviewing the task. Call next_task for another."));
        }
        None => {}
    }
    let Some(mut review) = task.review.take() else { return Err(PlanError::NotStarted { task: task.label() }) };
    (review.reviewer, review.feedback) = (Some(by.to_string()), Some(comment.clone()));
    if score >= PASS_SCORE {
        let plan = draft.plan(&task.project);
        if let Some(causes) = causes(plan, &task, plan.unfinished_dependencies(&task)) {
            return Err(PlanError::TooEarly { task: task.label(), causes });
        }
        review.state = ReviewState::Approved;
        let summary = review.summary.clone();
        task.review = Some(review);
        return Ok(tree::complete(draft, cx, task, score, summary));
    }

    review.state = ReviewState::Returned;
    task.dislodge(by);
    if let Some(author) = review.authors.last() {
        let hold = Some(Hold::new(author.clone(), review.lease_seconds, draft.now()));
        task.displaced.retain(|holder| holder != author);
        // An author that cannot be told from others would not get it back from `next_task`, so anyone may take it.
        if author.is_distinct() { (task.status, task.hold) = (Status::InProgress, hold) } else { task.lapsed = hold }
    }
    task.review = Some(review);
    news::tell(draft, &task, by, Topic::Returned, &comment);
    task.emit(draft, by.into(), PlanEvent::ReviewReturned, Some(&comment), None);
    task.fail_check(draft, by, score, comment);
    Ok(task.save(draft))
}
