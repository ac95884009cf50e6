//! Looking at a plan: `list_tasks`, `get_task_detail` and `query_task`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{TaskReply, merged, task_values};
use crate::{
    auth::Caller,
    base::{Error, Result},
    plans::{
        Detail, Plan, Standing, Status, Task, TaskId, TaskJson,
        archive::Archived,
        checked_tags, key, key_prefix,
        search::{MAX_TERMS, Search},
    },
    service::{Scan, Service, operation as op},
};

const LIST_PAGE: usize = 10;
/// What a default list's data and text may come to, leaving room in 8 KB for the envelope.
const LIST_BYTES: usize = 7400;
const QUERY_PAGE: usize = 5;
/// Archived tasks that a search reads at a time.
const ARCHIVE_PAGE: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatusFilter {
    #[default]
    All,
    Pending,
    InProgress,
    Completed,
    Ready,
    Blocked,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListArgs {
    /// A pending task is either ready or blocked.
    pub status: Option<StatusFilter>,
    /// Only tasks with one of these.
    pub tags: Option<Vec<String>>,
    #[schemars(range(min = 1))]
    pub page: Option<usize>,
    /// Default 10, abridged.
    #[schemars(range(min = 1))]
    pub page_size: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct QueryArgs {
    /// Words that must all appear, or an id.
    pub query: String,
    pub is_id: Option<bool>,
    #[schemars(range(min = 1))]
    pub page: Option<usize>,
    /// Default 5.
    #[schemars(range(min = 1, max = 100))]
    pub page_size: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DetailArgs {
    pub task_id: TaskId,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageReply {
    pub tasks: Vec<TaskJson>,
    /// On all pages.
    pub total: usize,
    pub page: usize,
    pub page_size: usize,
    pub guidance: String,
}

#[derive(Clone, Copy)]
struct Page {
    number: usize,
    size: usize,
}

impl Page {
    fn of<T>(self, all: &[T]) -> &[T] {
        all.chunks(self.size).nth(self.number - 1).unwrap_or_default()
    }
}

impl Service {
    pub async fn list_plan_tasks(&self, caller: &Caller, args: ListArgs) -> Result<PageReply> {
        op::LIST_TASKS.authorize(caller)?;
        let page = self.page(args.page, args.page_size, LIST_PAGE)?;
        let (status, tags) = (args.status.unwrap_or_default(), checked_tags("tags", args.tags.unwrap_or_default())?);
        let plan = self.read_plan(caller).await?;
        let matching = matching(&plan, status, &tags);

        // The page keeps its tasks and says less of each, so that pages never shift.
        let budget = if args.page_size.is_none() { LIST_BYTES } else { self.limits().body_bytes };
        let plan = &*plan;
        let shown = |detail| page.of(&matching).iter().map(move |task| TaskJson::new(plan, task, detail));
        let reply = |tasks: Vec<_>| {
            let left_out = page.of(&matching).len() - tasks.len();
            let values = json!({"status": status, "counts": plan.counts(), "leftOut": left_out});
            self.page_reply("list_tasks", tasks, page, matching.len(), values)
        };
        let fits = |reply: &PageReply| json_bytes(&(reply, &reply.guidance)) <= budget;
        for detail in [Detail::Whole, Detail::Brief] {
            let Some(tasks) = within(budget, shown(detail)) else { continue };
            let reply = reply(tasks)?;
            if fits(&reply) {
                return Ok(reply);
            }
        }
        // Only imported ids far longer than a UUID make a default page's lines too long.
        let mut kept = page.of(&matching).len();
        loop {
            let reply = reply(shown(Detail::Line).take(kept).collect())?;
            if args.page_size.is_some() || kept <= 1 || fits(&reply) {
                return Ok(reply);
            }
            kept -= 1;
        }
    }

    pub async fn get_task_detail(&self, caller: &Caller, args: DetailArgs) -> Result<TaskReply> {
        op::GET_TASK_DETAIL.authorize(caller)?;
        let plan = self.read_plan(caller).await?;
        let (task, view) = self.with_history(caller, &plan, &args.task_id).await?;
        Ok(TaskReply { guidance: self.guide("get_task_detail", task_values(&plan, &task, &view))?, task: view })
    }

    pub async fn query_task(&self, caller: &Caller, args: QueryArgs) -> Result<PageReply> {
        op::QUERY_TASK.authorize(caller)?;
        let page = self.page(args.page, args.page_size, QUERY_PAGE)?;
        let plan = self.read_plan(caller).await?;
        let is_id = args.is_id == Some(true);
        let (tasks, total) = if is_id {
            let found = self.look_up(caller, &plan, args.query.parse().ok().as_slice()).await?;
            (page.of(&found).to_vec(), found.len())
        } else {
            let too_long = || Error::invalid("query", format_args!("use at most {MAX_TERMS} words or CJK characters."));
            let hits =
                self.search(caller, &plan, Search::all_words(&args.query).ok_or_else(too_long)?, |_| true).await?;
            (self.look_up(caller, &plan, page.of(&hits)).await?, hits.len())
        };
        self.page_reply("query_task", tasks, page, total, json!({"query": args.query, "isId": is_id}))
    }

    /// The ids of the matches among the `eligible` tasks of the plan and its archive, best first.
    pub(super) async fn search(
        &self,
        caller: &Caller,
        plan: &Arc<Plan>,
        search: Search,
        eligible: fn(&Task) -> bool,
    ) -> Result<Vec<TaskId>> {
        let mut search = consider(search, plan.tasks().cloned().collect(), false, eligible).await?;
        let mut scan = Scan::prefix(key_prefix(&caller.project), ARCHIVE_PAGE);
        loop {
            let entries = self.scan_page::<Archived>(caller, scan.clone()).await?;
            scan.after = entries.next;
            // A task that was removed since the plan was read has been seen already.
            let tasks = entries.items.into_iter().map(|entry| entry.task).filter(|task| plan.task(&task.id).is_none());
            search = consider(search, tasks.collect(), true, eligible).await?;
            if scan.after.is_none() {
                return Ok(search.ranked());
            }
        }
    }

    /// Those of the tasks that are in the plan or its archive.
    pub(super) async fn look_up(&self, caller: &Caller, plan: &Plan, ids: &[TaskId]) -> Result<Vec<TaskJson>> {
        let mut found = Vec::new();
        for id in ids {
            found.extend(match plan.task(id) {
                Some(task) => Some(TaskJson::new(plan, task, Detail::Whole)),
                None => self.archived(caller, id).await?.map(|entry| TaskJson::archived(&entry, Detail::Whole)),
            });
        }
        Ok(found)
    }

    pub(super) async fn archived(&self, caller: &Caller, id: &TaskId) -> Result<Option<Archived>> {
        self.stored(caller, key(&caller.project, id)).await
    }

    fn page(&self, number: Option<usize>, size: Option<usize>, default: usize) -> Result<Page> {
        let size = self.limits().page("pageSize", size, default)?.max(1);
        Ok(Page { number: number.unwrap_or(1).max(1), size })
    }

    fn page_reply(
        &self,
        tool: &str,
        tasks: Vec<TaskJson>,
        page: Page,
        total: usize,
        values: Value,
    ) -> Result<PageReply> {
        let paging = json!({
            "tasks": tasks,
            "totalTasks": total,
            "page": page.number,
            "pageSize": page.size,
            "totalPages": total.div_ceil(page.size),
        });
        let guidance = self.guide(tool, merged(values, paging))?;
        Ok(PageReply { tasks, total, page: page.number, page_size: page.size, guidance })
    }
}

/// In the plan's order, but ready tasks in the order in which they are handed out.
fn matching<'a>(plan: &'a Plan, filter: StatusFilter, tags: &[String]) -> Vec<&'a Arc<Task>> {
    let matches = |task: &&Arc<Task>| match filter {
        StatusFilter::All => true,
        StatusFilter::Pending | StatusFilter::Ready => task.status == Status::Pending,
        StatusFilter::InProgress => task.status == Status::InProgress,
        StatusFilter::Completed => task.is_completed(),
        StatusFilter::Blocked => plan.standing(task) == Standing::Blocked,
    };
    match filter {
        StatusFilter::Ready => plan.startable(tags, usize::MAX).into_iter().filter(matches).collect(),
        _ => plan.tasks().filter(|task| task.has_any_tag(tags)).filter(matches).collect(),
    }
}

/// Reading every text of a large plan takes too long for a thread that serves other calls.
async fn consider(
    mut search: Search,
    tasks: Vec<Arc<Task>>,
    archived: bool,
    eligible: fn(&Task) -> bool,
) -> Result<Search> {
    let read = move || {
        tasks.iter().filter(|task| eligible(task)).for_each(|task| search.consider(task, archived));
        search
    };
    tokio::task::spawn_blocking(read).await.map_err(Error::internal)
}

/// The tasks, unless they come to more than `budget`. It stops as soon as they do.
fn within(mut budget: usize, tasks: impl Iterator<Item = TaskJson>) -> Option<Vec<TaskJson>> {
    let fit = |task| {
        budget = budget.checked_sub(json_bytes(&task))?;
        Some(task)
    };
    tasks.map(fit).collect()
}

fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}
