//! Reading a plan with its shelf and its archive, on a thread that may wait for the database.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, Result};
use taskyard_plans::{
    Counts, Detail, Plan, Status, Task, TaskId, TaskView,
    graph::{
        Filter, Standing,
        naming::{ambiguous, id_prefixes},
    },
    key, key_prefix, position_in,
    project::Archived,
    search::Search,
    storage::shelf::{Card, CardList},
    task::has_any_tag,
};

use super::shelf::{Shelf, TASKS};
use crate::{Scan, Service, auth::Caller};

/// How often a read starts again because a task left the shelf meanwhile. The last may lack that task.
const TRIES: usize = 3;
/// More records are read in several queries, so that other tenants' come between them.
const RECORDS: usize = 4 * TASKS;

/// A snapshot of a plan, which gains the tasks that are fetched.
pub(crate) struct Reader {
    service: Service,
    caller: Caller,

    plan: Arc<Plan>,
    has_queried: bool,
}

impl Service {
    /// The caller's plan as memory holds it, with no move under way.
    pub(crate) async fn live_plan(&self, caller: &Caller) -> Result<Arc<Plan>> {
        loop {
            let plan = self.read(caller).await?.plans.plan(&caller.project).clone();
            match plan.moving() {
                Some(_) => self.finish_move(caller).await?,
                None => return Ok(plan),
            }
        }
    }

    /// Runs `read` on `plan`, or on a later one if tasks move while it reads.
    pub(crate) async fn look<T: Send + 'static>(
        &self,
        caller: &Caller,
        mut plan: Arc<Plan>,
        read: impl Fn(&mut Reader) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (room, mut tries) = (self.room(caller), 0);
        let state = |plan: &Plan| plan.catalog().map_or((0, 0), |catalog| (catalog.moves, catalog.revision));
        loop {
            let reading = room.compute(|| {
                let mut reader =
                    Reader { service: self.clone(), caller: caller.clone(), plan: plan.clone(), has_queried: false };
                (read(&mut reader), reader.has_queried)
            });
            let ((result, has_queried), before) = (reading.await?, state(&plan));
            if !has_queried {
                return result;
            }
            let after = state(self.store().read(caller.tenant(), None).await?.plans.plan(&caller.project));
            tries += 1;
            if after.0 == before.0 && (after.1 == before.1 || tries >= TRIES) {
                return result;
            }
            plan = self.live_plan(caller).await?;
        }
    }
}

/// Waits for a query. The database's own threads answer it, so it needs nothing of the runtime.
fn wait_for<T>(query: impl Future<Output = T>) -> T {
    futures::executor::block_on(tokio::task::unconstrained(query))
}

impl Shelf for Reader {
    fn project(&self) -> &ProjectId {
        &self.caller.project
    }

    fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    fn many<R: Record>(&mut self, keys: Vec<String>) -> Result<Vec<R>> {
        let mut found = Vec::new();
        for keys in keys.chunks(RECORDS) {
            self.has_queried = true;
            found.extend(wait_for(self.service.stored_many(&self.caller, keys.to_vec()))?.into_iter().flatten());
        }
        Ok(found)
    }

    fn page<R: Record>(&mut self, scan: Scan) -> Result<Vec<R>> {
        self.has_queried = true;
        wait_for(self.service.scan(&self.caller, scan))
    }

    fn admit(&mut self, tasks: Vec<Arc<Task>>) -> Result<()> {
        tasks.into_iter().for_each(|task| Arc::make_mut(&mut self.plan).lend(task));
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StatusFilter {
    #[default]
    All,
    Pending,
    InProgress,
    Completed,
    Ready,
    Blocked,
}

impl StatusFilter {
    fn admits(self, plan: &Plan, task: &Task) -> bool {
        match self {
            Self::All => true,
            Self::Pending => task.status == Status::Pending,
            Self::InProgress => task.status == Status::InProgress,
            Self::Completed => task.is_completed(),
            Self::Ready => plan.standing(task) == Standing::Ready,
            Self::Blocked => plan.standing(task) == Standing::Blocked,
        }
    }

    /// The tasks in memory that it may admit, oldest first.
    fn candidates(self, plan: &Plan) -> Box<dyn Iterator<Item = &Arc<Task>> + '_> {
        Box::new(plan.with_status(match self {
            Self::All => return Box::new(plan.tasks()),
            Self::Pending | Self::Ready | Self::Blocked => Status::Pending,
            Self::InProgress => Status::InProgress,
            Self::Completed => Status::Completed,
        }))
    }

    /// How many of a plan's tasks it admits.
    fn count(self, counts: Counts) -> usize {
        match self {
            Self::All => counts.total,
            Self::Pending => counts.ready + counts.blocked,
            Self::InProgress => counts.running,
            Self::Completed => counts.completed + counts.dropped,
            Self::Ready => counts.ready,
            Self::Blocked => counts.blocked,
        }
    }
}

type Keeps<'a> = &'a dyn Fn(&Plan, &Task) -> bool;

/// Which tasks a list is of.
pub(crate) struct Selection<'a> {
    /// A parent itself is left out.
    pub filter: Filter<'a>,
    pub status: StatusFilter,
    /// A further test, which no finished task passes.
    pub keeps: Option<Keeps<'a>>,
}

impl From<StatusFilter> for Selection<'_> {
    fn from(status: StatusFilter) -> Self {
        Self { filter: Filter::default(), status, keeps: None }
    }
}

impl Reader {
    pub(crate) fn service(&self) -> &Service {
        &self.service
    }

    /// The records under `stems`, of which each has about `each`.
    pub(crate) fn under<R: Record>(&mut self, stems: &[String], each: usize) -> Result<Vec<R>> {
        let mut found = Vec::new();
        for stems in stems.chunks(RECORDS.div_ceil(each.max(1))) {
            self.has_queried = true;
            found.extend(wait_for(self.service.store().get_under(self.caller.tenant(), stems.to_vec()))?);
        }
        Ok(found)
    }

    /// Runs `read`, and then lets go of what it fetched.
    pub(crate) fn forgetting<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let plan = self.plan.clone();
        let result = read(self);
        self.plan = plan;
        result
    }

    /// Fetches the whole shelf.
    pub(crate) fn fetch_all(&mut self) -> Result<()> {
        let (mut scan, last) = (Scan::prefix(key_prefix(self.project()), TASKS), self.plan.last_position());
        // By the tasks' own records, which stay where they are when a task leaves the shelf.
        while self.plan.shelved() > 0 {
            let tasks: Vec<Task> = self.page(scan.clone())?;
            scan.after = tasks.get(TASKS - 1).map(Record::key);
            let absent = tasks.into_iter().filter(|task| task.position <= last && self.plan.task(&task.id).is_none());
            self.admit(absent.map(Arc::new).collect())?;
            if scan.after.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Up to `take` tasks in the plan's order, after the first `skip`, and how many there are in all.
    pub(crate) fn list(
        &mut self,
        selection: Selection<'_>,
        skip: usize,
        take: usize,
    ) -> Result<(Vec<Arc<Task>>, usize)> {
        let (Selection { filter, status, keeps }, plan) = (selection, self.plan.clone());
        let end = skip.saturating_add(take);
        let with_finished = keeps.is_none() && matches!(status, StatusFilter::All | StatusFilter::Completed);
        let known_total = (filter.is_open() && keeps.is_none()).then(|| status.count(plan.counts()));
        let wanted = |task: &&Arc<Task>| {
            task.has_any_tag(filter.tags) && status.admits(&plan, task) && keeps.is_none_or(|keeps| keeps(&plan, task))
        };
        let place = |task: &Arc<Task>| (task.position, task.id.clone());
        let (mut found, mut unread) = (Vec::new(), 0);
        if let Some(parent) = filter.parent.and_then(|id| plan.task(id)) {
            let below = plan.subtree(parent);
            found.extend(below[1..].iter().copied().filter(wanted).map(place));
            let is_finished_parent = |task: &&Arc<Task>| task.progress.is_some();
            let mut parents: Vec<_> =
                below.into_iter().filter(is_finished_parent).map(|task| task.id.clone()).collect();
            while let Some(id) = parents.pop().filter(|_| with_finished) {
                let mut cards = Vec::new();
                self.each_card(CardList::Behind(&id), usize::MAX, |card| cards.push(card))?;
                for card in cards.into_iter().filter(|card| card.parent.as_ref() == Some(&id)) {
                    parents.extend(card.has_subtasks.then(|| card.id.clone()));
                    found.extend(has_any_tag(&card.tags, filter.tags).then_some((card.position, card.id)));
                }
            }
        } else {
            let mut live = status.candidates(&plan).filter(wanted);
            found.extend(live.by_ref().take(known_total.map_or(end, |total| total.min(end))).map(place));
            unread = if known_total.is_some() { 0 } else { live.count() };
            if with_finished {
                self.each_card(CardList::Shelf, if known_total.is_some() { end } else { usize::MAX }, |card| {
                    // One that was shelved since the snapshot has been counted already.
                    let is_new = plan.task(&card.id).is_none() && card.position <= plan.last_position();
                    if is_new && has_any_tag(&card.tags, filter.tags) {
                        found.push((card.position, card.id));
                    }
                })?;
            }
        }
        found.sort_unstable();
        found.dedup();
        let total = known_total.unwrap_or(found.len() + unread);
        let page = found.iter().skip(skip).take(take).map(|(_, id)| id);
        self.fetch(page.clone())?;
        Ok((page.filter_map(|id| self.plan.task(id)).cloned().collect(), total))
    }

    /// The archived task that an id, a key, a name, an old id or the start of an id means.
    pub(crate) fn find_archived(&mut self, path: &str, given: &TaskId) -> Result<Option<Archived>> {
        if let Some(entry) = self.by_id([given])?.pop() {
            return Ok(Some(entry));
        }
        let cards: Vec<Card> = self.cards_at(CardList::Archive, position_in(given.as_str()))?;
        let mut found: Vec<Archived> = self.by_id(cards.iter().map(|card| &card.id))?;
        if let Some(search) = Search::all_words(given.as_str()).filter(|_| found.is_empty()) {
            let ids = self.search(search, &|task, archived| archived && task.is_called(given.as_str()))?;
            found = self.by_id(ids.iter().take(TASKS))?;
        }
        for prefix in id_prefixes(given.as_str()).into_iter().filter(|_| found.is_empty()).collect::<Vec<_>>() {
            found.extend(self.page(Scan::prefix(key(self.project(), prefix), 5))?);
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            _ => Err(ambiguous(path, given.as_str(), found.iter().map(|entry| &entry.task)).into()),
        }
    }

    /// Views of those of the tasks that are in the plan or its archive.
    pub(crate) fn views(&mut self, ids: &[TaskId], detail: Detail) -> Result<Vec<TaskView>> {
        self.fetch(ids)?;
        let plan = self.plan.clone();
        let entries = self.by_id::<Archived>(ids.iter().filter(|id| plan.task(id).is_none()))?;
        let mut archived = entries.iter().peekable();
        let view = |id: &TaskId| match plan.task(id) {
            Some(task) => Some(TaskView::new(&plan, task, detail)),
            None => archived.next_if(|entry| entry.task.id == *id).map(|entry| TaskView::archived(entry, detail)),
        };
        Ok(ids.iter().filter_map(view).collect())
    }
}
