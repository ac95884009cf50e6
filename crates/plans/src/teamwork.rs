//! What a team adds to a task: its parent, who it is for, its links, its review, and why it was dropped.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, ProjectId, Record, Result, Timestamp};

use super::{
    Draft, HistoryKind, Holder, Plan, PlanEvent, Status, Task, TaskId, catalog::note_texts, events::More, key,
    plan::is_zero, task::fold_tag, text_or_none,
};

const MAX_COMMITS: usize = 100;
const MAX_LINK_CHARS: usize = 500;
const MILESTONES_KEPT: usize = 50;

pub static NO_TEAMWORK: Teamwork = Teamwork {
    parent: None,
    assignee: None,
    links: Links { branch: None, commits: Vec::new(), pull_request: None },
    defer_until: None,
    was_deferred_until: None,
    closure: None,
    review: None,
    progress: None,
    orphaned_by: Vec::new(),
    left_dependents: Vec::new(),
    left_children: Vec::new(),
    milestones: Vec::new(),
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Teamwork {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<TaskId>,
    /// An agent's name, a subject, or `subject/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    #[serde(skip_serializing_if = "Links::is_empty")]
    pub links: Links,
    /// The timer removes it when the time comes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defer_until: Option<Timestamp>,
    /// What the timer removed, in case it went by a wrong clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was_deferred_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closure: Option<Closure>,
    /// The latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    /// A finished parent's, since its subtasks may have left memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// The dropped tasks that its `blockedReason` is about. Only a planner lifts such a block.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orphaned_by: Vec<TaskId>,
    /// While it is archived, the finished tasks that stayed in the plan and lost their link to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_dependents: Vec<TaskId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_children: Vec<TaskId>,
    /// The lines of its history that [`HistoryKind`] has no word for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub milestones: Vec<MilestoneLine>,
}

impl Teamwork {
    pub fn is_open_to(&self, by: &Holder) -> bool {
        self.assignee.as_deref().map(fold_tag).is_none_or(|assignee| by.aliases().any(|alias| alias == assignee))
    }

    pub fn is_in_review(&self, task: &Task) -> bool {
        task.status == Status::InProgress && self.review.as_ref().is_some_and(|it| it.state == ReviewState::Waiting)
    }
}

impl Holder {
    /// What an `assignee` may call it, in lower case.
    pub(super) fn aliases(&self) -> impl Iterator<Item = String> + use<> {
        let named = self.called().map(|name| [name.to_string(), format!("{}/{name}", self.subject)]);
        [self.subject.to_string()].into_iter().chain(named.into_iter().flatten()).map(|alias| fold_tag(&alias))
    }
}

/// A task's [`Teamwork`], under the task's key. A task that has none has no such record.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskTeamwork {
    pub project: ProjectId,
    pub id: TaskId,
    pub teamwork: Arc<Teamwork>,
    /// It leaves memory when its task does.
    #[serde(skip)]
    pub live: bool,
    #[serde(skip)]
    pub expires_at: Option<Timestamp>,
}

impl TaskTeamwork {
    pub fn of(task: &Task, teamwork: Teamwork) -> Self {
        Self {
            project: task.project.clone(),
            id: task.id.clone(),
            teamwork: teamwork.into(),
            live: true,
            expires_at: None,
        }
    }
}

impl Record for TaskTeamwork {
    const KIND: &'static str = "plan_teamwork";

    fn key(&self) -> String {
        key(&self.project, &self.id)
    }

    fn is_live(&self) -> bool {
        self.live
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

impl Plan {
    /// Copies of a task and its teamwork, to change and [`Task::save`].
    pub(super) fn to_change(&self, id: &TaskId) -> Option<(Task, Teamwork)> {
        Some((Task::clone(self.task(id)?), self.teamwork(id).clone()))
    }
}

impl Task {
    /// Writes the task with its teamwork. Every change to its texts goes through here, for the search index.
    pub(super) fn save(self, draft: &mut Draft<'_>, mut teamwork: Teamwork) -> Arc<Self> {
        if !teamwork.is_in_review(&self)
            && let Some(review) = teamwork.review.as_mut().filter(|it| it.state == ReviewState::Waiting)
        {
            review.state = ReviewState::Withdrawn;
        }
        // An approval is of the work as it was finished.
        if !self.is_completed()
            && let Some(review) = teamwork.review.as_mut().filter(|it| it.state == ReviewState::Approved)
        {
            (review.state, review.reviewer, review.feedback) = (ReviewState::Withdrawn, None, None);
        }
        if self.blocked_reason.is_none() {
            teamwork.orphaned_by.clear();
        }
        note_texts(draft, &self);
        self.set_teamwork(draft, teamwork);
        draft.put(self)
    }

    pub(super) fn set_teamwork(&self, draft: &mut Draft<'_>, teamwork: Teamwork) {
        match &teamwork {
            same if same == draft.plan(&self.project).teamwork(&self.id) => {}
            none if *none == NO_TEAMWORK => draft.delete::<TaskTeamwork>(self.key()),
            _ => drop(draft.put(TaskTeamwork::of(self, teamwork))),
        }
    }

    /// Drops its links to the tasks of which `exists` does not hold.
    pub(super) fn drop_links(
        &mut self,
        draft: &mut Draft<'_>,
        teamwork: &mut Teamwork,
        by: &Holder,
        exists: impl Fn(&TaskId) -> bool,
    ) {
        for dependency in self.dependencies.extract_if(.., |id| !exists(id)).collect::<Vec<_>>() {
            self.record(draft, by, HistoryKind::DependencyRemoved { dependency });
        }
        if let Some(task_id) = teamwork.parent.take_if(|id| !exists(id)) {
            self.mark(draft, teamwork, by, Milestone::ParentRemoved { task_id });
        }
    }

    /// [`Task::record`], for a milestone.
    pub(super) fn mark(&mut self, draft: &mut Draft<'_>, teamwork: &mut Teamwork, by: &Holder, what: Milestone) {
        let (event, text, more): (fn(_) -> _, _, _) = match &what {
            Milestone::ReviewRequested { score } => {
                let summary = teamwork.review.as_ref().map(|review| &*review.summary);
                (PlanEvent::ReviewRequested, summary, Some(More::Check { score: *score }))
            }
            Milestone::ReviewStarted => (PlanEvent::ReviewStarted, None, None),
            Milestone::Dropped { resolution, reason } => {
                (PlanEvent::TaskDropped, Some(&**reason), Some(More::Drop { resolution: *resolution }))
            }
            Milestone::ParentRemoved { .. } => (PlanEvent::TaskParentRemoved, None, None),
            Milestone::LinkRestored { .. } => (PlanEvent::TaskLinkRestored, None, None),
        };
        self.emit(draft, by.into(), event, text, more);
        self.updated_at = draft.now();
        let milestones = &mut teamwork.milestones;
        milestones.push(MilestoneLine { at: draft.now(), by: by.to_string(), after: self.history.len(), what });
        milestones.drain(..milestones.len().saturating_sub(MILESTONES_KEPT));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MilestoneLine {
    pub at: Timestamp,
    pub by: String,
    /// How many lines the task's own history had.
    pub after: usize,
    #[serde(flatten)]
    pub what: Milestone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Milestone {
    ReviewRequested {
        score: f64,
    },
    ReviewStarted,
    Dropped {
        resolution: Resolution,
        reason: String,
    },
    ParentRemoved {
        task_id: TaskId,
    },
    /// To a dependency or a parent that is back from the archive.
    LinkRestored {
        task_id: TaskId,
    },
}

/// Dropped subtasks are in neither `done` nor `total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dropped: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    WontDo,
    Duplicate,
}

/// Why a task was finished without being done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    pub resolution: Resolution,
    pub reason: String,
    pub at: Timestamp,
    /// The task whose dropping took this one with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub along_with: Option<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewState {
    /// For a verdict. A reviewer may hold the task meanwhile.
    Waiting,
    Returned,
    Approved,
    /// The task was released, blocked or dropped before a verdict, or reopened after its approval.
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub state: ReviewState,
    /// Those who have handed the task in, the latest last. None of them may review it.
    pub authors: Vec<Holder>,
    /// The author's, for when the task is returned.
    pub lease_seconds: u32,
    pub at: Timestamp,
    pub score: f64,
    pub summary: String,
    pub reviewer: Option<String>,
    pub feedback: Option<String>,
}

// Where a task's work is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Links {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub pull_request: Option<String>,
}

impl Links {
    pub fn is_empty(&self) -> bool {
        *self == NO_TEAMWORK.links
    }

    /// Adds the commits, and replaces what else is given. A blank text clears.
    pub fn add(&mut self, given: Self) -> Result<()> {
        let texts = [&given.branch, &given.pull_request].into_iter().flatten().chain(&given.commits);
        if given.commits.len() > MAX_COMMITS || texts.map(|text| text.chars().count()).max() > Some(MAX_LINK_CHARS) {
            let advice =
                format_args!("give at most {MAX_COMMITS} commits, and {MAX_LINK_CHARS} characters for a link.");
            return Err(Error::invalid("links", advice));
        }
        let tidy = |text: String| text_or_none(text.trim().to_owned());
        self.branch = given.branch.map_or(self.branch.take(), tidy);
        self.pull_request = given.pull_request.map_or(self.pull_request.take(), tidy);
        for commit in given.commits.into_iter().filter_map(tidy) {
            if !self.commits.contains(&commit) {
                self.commits.push(commit);
            }
        }
        match self.commits.len() {
            0..=MAX_COMMITS => Ok(()),
            _ => {
                Err(Error::invalid("links.commits", format_args!("a task keeps {MAX_COMMITS}. Link a branch instead.")))
            }
        }
    }
}
