//! A plan as rows for a graph or a list, one task with its neighbours, and the archive.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rows;
use crate::{
    auth::{Access, Caller},
    base::{Error, Page, Result, Timestamp},
    plans::{
        self, Blocker, Counts, Plan, Standing, Status, Task, TaskId, TaskJson,
        execution::MAX_FAILURES,
        search::{MAX_TERMS, Search},
    },
    service::{
        Service,
        plans::{RemovalSummary, holder},
    },
};

const REMOVALS_ON_A_PAGE: usize = 20;
const TASKS_OF_A_REMOVAL: usize = 20;
const DEPENDENTS_SHOWN: usize = 200;
const REASON_BYTES: usize = 200;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StateFilter {
    Ready,
    Blocked,
    Running,
    Completed,
    Unfinished,
}

impl StateFilter {
    fn admits(self, standing: Standing) -> bool {
        match self {
            Self::Ready => standing == Standing::Ready,
            Self::Blocked => standing == Standing::Blocked,
            Self::Running => standing == Standing::Running,
            Self::Completed => standing == Standing::Completed,
            Self::Unfinished => standing != Standing::Completed,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanQuery {
    search: Option<String>,
    state: Option<StateFilter>,
    limit: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    id: TaskId,
    name: String,
    state: Standing,
    priority: u8,
    tags: Vec<String>,
    dependencies: Vec<TaskId>,
    updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    holder: Option<String>,
    /// Only the first cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocked_by: Vec<Blocker>,
}

impl Row {
    fn of(plan: &Plan, task: &Task) -> Self {
        let state = plan.standing(task);
        let causes = plan.blockers(task).take(usize::from(state == Standing::Blocked)).map(|cause| match cause {
            Blocker::Reason { reason } => Blocker::Reason { reason: plans::clip(&reason, REASON_BYTES) },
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
            blocked_by: causes.collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Rows {
    /// Of the whole plan.
    counts: Counts,
    tasks: Vec<Row>,
    /// How many match.
    total: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskQuery {
    id: TaskId,
}

/// Which of `update_task`'s switches this caller can use on the task as it stands.
#[derive(Default, Serialize)]
struct May {
    release: bool,
    unblock: bool,
    reopen: bool,
}

#[derive(Serialize)]
pub struct TaskDetail {
    task: TaskJson,
    dependencies: Vec<Row>,
    dependents: Vec<Row>,
    may: May,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArchiveQuery {
    before: Option<String>,
}

#[derive(Serialize)]
pub struct ArchivePage {
    removals: Vec<RemovalSummary>,
    /// The `before` of the next page.
    next: Option<uuid::Uuid>,
}

impl Service {
    /// Tasks in the plan's order, or with a search the best match first.
    pub async fn plan_rows(&self, caller: &Caller, query: PlanQuery) -> Result<Rows> {
        let plan = self.plan(caller).await?;
        // A search through 100,000 tasks would hold up other calls on this thread.
        tokio::task::spawn_blocking(move || select(&plan, query)).await.map_err(Error::internal)?
    }

    /// Unlike `get_task_detail`, it renews no lease: a person who looks at a task is not working on it.
    pub async fn plan_detail(&self, caller: &Caller, query: TaskQuery) -> Result<TaskDetail> {
        let plan = self.plan(caller).await?;
        let (task, view) = self.with_history(caller, &plan, &query.id).await?;
        let may = plan.task(&task.id).map(|task| may(caller, task)).unwrap_or_default();
        let row = |task: &Arc<Task>| Row::of(&plan, task);
        Ok(TaskDetail {
            task: view,
            dependencies: task.dependencies.iter().filter_map(|id| plan.task(id)).map(row).collect(),
            dependents: plan.dependents(&task.id).take(DEPENDENTS_SHOWN).map(row).collect(),
            may,
        })
    }

    pub async fn plan_archive(&self, caller: &Caller, query: ArchiveQuery) -> Result<ArchivePage> {
        let size = REMOVALS_ON_A_PAGE.min(self.limits().page_size);
        let Page { items, next } =
            self.page_of_removals(caller, query.before.as_deref(), size, TASKS_OF_A_REMOVAL).await?;
        Ok(ArchivePage { removals: items, next })
    }
}

fn select(plan: &Plan, query: PlanQuery) -> Result<Rows> {
    let admitted = plan.tasks().filter(|task| query.state.is_none_or(|state| state.admits(plan.standing(task))));
    let found: Vec<_> = match query.search.as_deref().map(str::trim).filter(|words| !words.is_empty()) {
        None => admitted.collect(),
        Some(words) => {
            let too_long = || Error::invalid("search", format_args!("use at most {MAX_TERMS} words."));
            let mut search = Search::all_words(words).ok_or_else(too_long)?;
            admitted.for_each(|task| search.consider(task, false));
            search.ranked().iter().filter_map(|id| plan.task(id)).collect()
        }
    };
    let tasks = found.iter().take(rows(query.limit)).map(|task| Row::of(plan, task)).collect();
    Ok(Rows { counts: plan.counts(), tasks, total: found.len() })
}

fn may(caller: &Caller, task: &Task) -> May {
    let (planner, writer) = (caller.can(Access::PlansPlan), caller.can(Access::PlansWrite));
    let own = task.hold.as_ref().is_none_or(|hold| hold.holder.yields_to(&holder(caller, None)));
    May {
        release: task.status == Status::InProgress && (planner || writer && own),
        unblock: task.blocked_reason.is_some() && (planner || writer && task.failures_in_a_row < MAX_FAILURES),
        reopen: task.is_completed() && planner,
    }
}
