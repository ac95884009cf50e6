//! A plan as rows for a graph or a list, one task with its neighbours, and the archive.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Page, Result, Timestamp, clip};
use taskyard_plans::{
    Counts, Plan, Status, Task, TaskId, TaskView,
    graph::{Blocker, Standing},
    task::{MAX_FAILURES, Resolution, SubtaskCounts},
};

use super::{rows, search::matches};
use crate::{
    Service,
    auth::{Access, Caller},
    plans::{Reader, RemovalSummary, Selection, Shelf, StatusFilter, holder},
};

const REMOVALS_ON_A_PAGE: usize = 20;
const TASKS_OF_A_REMOVAL: usize = 20;
const TASKS_ON_A_PAGE: usize = 200;
const DEPENDENTS_SHOWN: usize = 200;
const REASON_BYTES: usize = 200;
/// The `agent` under which the page reviews, which tells a person from the agents on the same token.
const REVIEWER: &str = "board";

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum StateFilter {
    Ready,
    Blocked,
    Running,
    Completed,
    Unfinished,
    Review,
    /// Blocked for a reason that only a person will lift.
    Stuck,
}

impl StateFilter {
    fn admits(self, plan: &Plan, task: &Task) -> bool {
        let standing = plan.standing(task);
        match self {
            Self::Review => task.is_in_review(),
            Self::Stuck => task.blocked_reason.is_some() && standing == Standing::Blocked,
            Self::Ready => standing == Standing::Ready,
            Self::Blocked => standing == Standing::Blocked,
            Self::Running => standing == Standing::Running,
            Self::Completed => standing == Standing::Completed,
            Self::Unfinished => standing != Standing::Completed,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanQuery {
    search: Option<String>,
    state: Option<StateFilter>,
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    id: TaskId,
    key: String,
    name: String,
    state: Standing,
    priority: u8,
    tags: Vec<String>,
    dependencies: Vec<TaskId>,
    updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    holder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_heard: Option<Timestamp>,
    /// Only the first cause. A running task has one if a dependency has been reopened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocked_by: Vec<Blocker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<SubtaskCounts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assignee: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolution: Option<Resolution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    defer_until: Option<Timestamp>,
}

impl Row {
    fn of(plan: &Plan, task: &Task) -> Self {
        let state = plan.standing(task);
        let counts = |cause: &Blocker| state == Standing::Blocked || matches!(cause, Blocker::Dependency { .. });
        let is_waiting = matches!(state, Standing::Blocked | Standing::Running);
        let causes = plan.blockers(task).take_while(|_| is_waiting).filter(counts).take(1).map(|cause| match cause {
            Blocker::Reason { reason } => Blocker::Reason { reason: clip(&reason, REASON_BYTES) },
            other => other,
        });
        Self {
            id: task.id.clone(),
            name: task.name.clone(),
            state,
            priority: task.priority,
            tags: task.tags.clone(),
            dependencies: task.dependencies.clone(),
            updated_at: task.updated_at,
            holder: task.hold.as_ref().map(|hold| hold.holder.to_string()),
            last_heard: task.hold.as_ref().map(|hold| hold.last_heard()),
            blocked_by: causes.collect(),
            key: task.short_key(),
            parent: task.parent.clone(),
            progress: plan.progress(&task.id),
            assignee: task.assignee.clone(),
            resolution: task.closure.as_ref().map(|closure| closure.resolution),
            review: task.review.as_ref().map(|review| serde_json::json!({"state": review.state})),
            defer_until: task.defer_until,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Rows {
    /// Of the whole plan.
    counts: Counts,
    /// How many of them need a person.
    stuck: usize,
    tasks: Vec<Row>,
    /// How many match.
    total: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskQuery {
    id: TaskId,
}

/// Which of `update_task`'s switches this caller can use on the task as it stands.
#[derive(Default, Serialize, JsonSchema)]
struct May {
    release: bool,
    unblock: bool,
    reopen: bool,
    drop: bool,
    /// With `verify_task`.
    review: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskDetail {
    pub task: TaskView,
    dependencies: Vec<Row>,
    dependents: Vec<Row>,
    parent: Option<Row>,
    subtasks: Vec<Row>,
    may: May,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArchiveQuery {
    before: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemovalQuery {
    id: uuid::Uuid,
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct ArchivePage {
    removals: Vec<RemovalSummary>,
    /// The `before` of the next page.
    next: Option<uuid::Uuid>,
}

impl Service {
    /// Tasks in the plan's order, or with a search the best match first.
    pub async fn plan_rows(&self, caller: &Caller, query: PlanQuery) -> Result<Rows> {
        caller.require(Access::PlansRead)?;
        self.look(caller, self.live_plan(caller).await?, move |reader| select(reader, &query)).await
    }

    /// Unlike `get_task_detail`, it renews no lease: a person who looks at a task is not working on it.
    pub async fn plan_detail(&self, caller: &Caller, query: TaskQuery) -> Result<TaskDetail> {
        caller.require(Access::PlansRead)?;
        let (plan, task, view) = self.with_history(caller, self.live_plan(caller).await?, query.id).await?;
        let may = plan.task(&task.id).map(|task| may(caller, task)).unwrap_or_default();
        let mut subtasks: Vec<_> = plan.children(&task.id).take(DEPENDENTS_SHOWN).collect();
        subtasks.sort_by_key(|task| task.position);
        let row = |task: &Arc<Task>| Row::of(&plan, task);
        Ok(TaskDetail {
            task: view,
            dependencies: task.dependencies.iter().filter_map(|id| plan.task(id)).map(row).collect(),
            dependents: plan.dependents(&task.id).take(DEPENDENTS_SHOWN).map(row).collect(),
            parent: plan.parent(&task.id).and_then(|id| plan.task(id)).map(row),
            subtasks: subtasks.into_iter().map(row).collect(),
            may,
        })
    }

    pub async fn plan_archive(&self, caller: &Caller, query: ArchiveQuery) -> Result<ArchivePage> {
        let size = REMOVALS_ON_A_PAGE.min(self.limits().page_size);
        let Page { items, next } = self.removals(caller, query.before.as_deref(), size, TASKS_OF_A_REMOVAL).await?;
        Ok(ArchivePage { removals: items, next })
    }

    pub async fn plan_removal(&self, caller: &Caller, query: RemovalQuery) -> Result<RemovalSummary> {
        let size = TASKS_ON_A_PAGE.min(self.limits().page_size);
        self.removal(caller, &query.id.to_string(), query.offset.unwrap_or(0), size).await
    }
}

fn select(reader: &mut Reader, query: &PlanQuery) -> Result<Rows> {
    let keeps = |plan: &Plan, task: &Task| query.state.is_none_or(|state| state.admits(plan, task));
    let (tasks, total) = match query.search.as_deref().map(str::trim).filter(|words| !words.is_empty()) {
        None => {
            let selection = match query.state {
                None => StatusFilter::All.into(),
                Some(StateFilter::Ready) => StatusFilter::Ready.into(),
                Some(StateFilter::Blocked) => StatusFilter::Blocked.into(),
                Some(StateFilter::Running) => StatusFilter::InProgress.into(),
                Some(StateFilter::Completed) => StatusFilter::Completed.into(),
                Some(_) => Selection { keeps: Some(&keeps), ..StatusFilter::All.into() },
            };
            reader.list(selection, 0, rows(query.limit))?
        }
        Some(words) => {
            let plan = reader.plan().clone();
            let found = matches(reader, words, &|task, archived| !archived && keeps(&plan, task))?;
            let shown = &found[..found.len().min(rows(query.limit))];
            reader.fetch(shown)?;
            (shown.iter().filter_map(|id| reader.plan().task(id)).cloned().collect(), found.len())
        }
    };
    let plan = reader.plan();
    let stuck = plan.tasks().filter(|task| StateFilter::Stuck.admits(plan, task)).count();
    Ok(Rows { counts: plan.counts(), stuck, tasks: tasks.iter().map(|task| Row::of(plan, task)).collect(), total })
}

fn may(caller: &Caller, task: &Task) -> May {
    let (planner, writer) = (caller.can(Access::PlansPlan), caller.can(Access::PlansWrite));
    let own = task.hold.as_ref().is_none_or(|hold| hold.holder.yields_to(&holder(caller, None)));

    let (in_review, reviewer) = (task.is_in_review(), holder(caller, REVIEWER.parse().ok()));
    let free = task.hold.as_ref().is_none_or(|hold| hold.holder.yields_to(&reviewer));
    May {
        release: task.status == Status::InProgress && (planner || writer && own && !in_review),
        review: in_review && free && caller.can(Access::PlansExecute) && !task.may_be_by(&reviewer),
        drop: planner && !task.is_completed(),
        unblock: task.blocked_reason.is_some()
            && (planner || writer && task.failures_in_a_row < MAX_FAILURES && task.orphaned_by.is_empty()),
        reopen: task.is_completed() && planner,
    }
}
