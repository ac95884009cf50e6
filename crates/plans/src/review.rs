//! Review: in a project that asks for it, a task is completed by someone other than its author.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, diff};

use super::{
    Draft, Filter, Hold, Holder, Plan, PlanError, PlanEvent, Project, Status, Task, emit,
    error::causes,
    events::RulesFacts,
    execution::{self, MAX_FAILURES, PASS_SCORE},
    key,
    news::{self, Topic},
    teamwork::{Milestone, Review, ReviewState, Teamwork},
};

/// The authors that a task remembers. With no bound, a task that is returned often enough would have no reviewer left.
const AUTHORS_KEPT: usize = MAX_FAILURES as usize;

/// What `configure_project` has set.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProjectSettings {
    pub project: ProjectId,
    pub review: bool,
}

impl Record for ProjectSettings {
    const KIND: &'static str = "plan_settings";

    fn key(&self) -> String {
        key(&self.project, "")
    }

    fn is_live(&self) -> bool {
        true
    }
}

pub fn configure(draft: &mut Draft<'_>, project: Project, review: bool) {
    let [before, after] = [draft.plan(&project.id).reviews_work(), review].map(|it| serde_json::json!({"review": it}));
    if before != after {
        emit(draft, &project.id, PlanEvent::ProjectConfigured(RulesFacts { changes: diff(&before, &after) }));
        draft.put(ProjectSettings { project: project.id.clone(), review });
        draft.put(project);
    }
}

impl Teamwork {
    /// Whether `by` may be one of the task's authors. On an author's token, only another name says that it is not:
    /// a caller with no name could be the author on a new connection.
    pub fn may_be_by(&self, by: &Holder) -> bool {
        let mut authors = self.review.iter().flat_map(|review| &review.authors);
        authors.any(|author| author.subject == by.subject && (by.called().is_none() || by.called() == author.called()))
    }
}

/// The review that `next_task` gives this caller: one that it holds already, or else the most urgent.
pub fn next<'a>(plan: &'a Plan, by: &'a Holder, filter: Filter<'_>) -> Option<&'a Arc<Task>> {
    let own = plan.held_by(by).map(|(_, task)| task).filter(|_| by.is_distinct());
    own.chain(plan.awaiting_review()).find(|task| {
        let teamwork = plan.teamwork(&task.id);
        teamwork.is_in_review(task) && !teamwork.may_be_by(by) && plan.admits(filter, task) && !plan.is_stalled(task)
    })
}

pub(super) fn require_reviewer(task: &Task, teamwork: &Teamwork, by: &Holder) -> Result<(), PlanError> {
    let causes = match by.called() {
        _ if !teamwork.may_be_by(by) => return Ok(()),
        Some(_) => "it waits for a review, which its author cannot give",
        None => {
            "it waits for a review, which its author cannot give (another agent on this token passes its own agent name)"
        }
    };
    Err(PlanError::Blocked { task: task.label(), causes: causes.into() })
}

/// Hands in a task that has passed its author's check.
pub(super) fn request(
    draft: &mut Draft<'_>,
    (mut task, mut teamwork): (Task, Teamwork),
    hold: Hold,
    score: f64,
    summary: String,
) -> Arc<Task> {
    let Hold { holder: by, seconds: lease_seconds, .. } = hold;
    let mut authors = teamwork.review.take().map(|earlier| earlier.authors).unwrap_or_default();
    authors.retain(|author| *author != by);
    authors.push(by.clone());
    authors.drain(..authors.len().saturating_sub(AUTHORS_KEPT));
    task.dislodge(&by);
    task.status = Status::InProgress;
    let (state, at) = (ReviewState::Waiting, draft.now());
    teamwork.review =
        Some(Review { state, authors, lease_seconds, at, score, summary, reviewer: None, feedback: None });
    task.mark(draft, &mut teamwork, &by, Milestone::ReviewRequested { score });
    task.save(draft, teamwork)
}

/// Completes a task in review, or returns it to its author with `comment` as the feedback.
pub(super) fn judge(
    draft: &mut Draft<'_>,
    (mut task, mut teamwork): (Task, Teamwork),
    by: &Holder,
    score: f64,
    comment: String,
) -> Result<Arc<Task>, PlanError> {
    require_reviewer(&task, &teamwork, by)?;
    match task.hold.as_ref().filter(|hold| !hold.holder.yields_to(by)) {
        Some(_) if task.displaced.contains(by) => return Err(PlanError::displaced(&task)),
        Some(hold) => {
            return Err(PlanError::held(&task, hold, "It is reviewing the task. Call next_task for another."));
        }
        None => {}
    }
    let Some(review) = &mut teamwork.review else { return Err(PlanError::NotStarted { task: task.label() }) };
    (review.reviewer, review.feedback) = (Some(by.to_string()), Some(comment.clone()));
    if score >= PASS_SCORE {
        let plan = draft.plan(&task.project);
        if let Some(causes) = causes(plan, &task, plan.unfinished_dependencies(&task)) {
            return Err(PlanError::TooEarly { task: task.label(), causes });
        }
        review.state = ReviewState::Approved;
        let summary = review.summary.clone();
        return Ok(execution::complete(draft, (task, teamwork), by, score, summary));
    }

    review.state = ReviewState::Returned;
    task.dislodge(by);
    if let Some(author) = review.authors.last() {
        let hold = Some(Hold::new(author.clone(), review.lease_seconds, draft.now()));
        task.displaced.retain(|holder| holder != author);
        // An author that cannot be told from others would not get it back from `next_task`, so anyone may take it.
        if author.is_distinct() { (task.status, task.hold) = (Status::InProgress, hold) } else { task.lapsed = hold }
    }
    news::tell(draft, &task, by, Topic::Returned, &comment);
    task.emit(draft, by.into(), PlanEvent::ReviewReturned, Some(&comment), None);
    task.fail_check(draft, by, score, comment);
    Ok(task.save(draft, teamwork))
}

impl Task {
    /// Takes the task from its holder. One in review goes back to wait for a reviewer, and any other is pending.
    pub(super) fn let_go(&mut self, teamwork: &Teamwork, by: &Holder) {
        let in_review = teamwork.is_in_review(self);
        self.dislodge(by);
        if in_review {
            self.status = Status::InProgress;
        }
    }
}
