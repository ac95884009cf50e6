//! Finding the tasks that memory does not hold, in a commit or outside one.

use std::{collections::HashSet, sync::Arc};

use taskyard_core::{ProjectId, Record, Result};
use taskyard_plans::{
    Plan, Task, TaskId,
    graph::naming::id_prefixes,
    key, position_in,
    project::Archived,
    storage::{
        shelf,
        shelf::{Card, CardList, Namesakes},
    },
};

use crate::{Scan, Tx};

/// Cards that one query reads.
const CARDS: usize = 2000;
/// Tasks that one query reads.
pub(super) const TASKS: usize = 250;
/// Enough tasks of one name, or one start of an id, to pick the newest or to say that there are several.
const NAMESAKES: usize = 5;
/// The latest finished tasks, among which too a mistyped name looks for the nearest.
const RECENT: usize = 200;
/// How far a search for a cycle follows finished tasks.
const LEVELS: usize = 32;

/// A plan together with its stored records.
pub(crate) trait Shelf {
    fn project(&self) -> &ProjectId;

    fn plan(&self) -> &Arc<Plan>;

    /// Those of the records that exist.
    fn many<R: Record>(&mut self, keys: Vec<String>) -> Result<Vec<R>>;

    fn page<R: Record>(&mut self, scan: Scan) -> Result<Vec<R>>;

    /// Makes tasks from the shelf part of [`Shelf::plan`].
    fn admit(&mut self, tasks: Vec<Arc<Task>>) -> Result<()>;

    fn by_id<'a, R: Record>(&mut self, ids: impl IntoIterator<Item = &'a TaskId>) -> Result<Vec<R>> {
        let keys = ids.into_iter().map(|id| key(self.project(), id)).collect();
        self.many(keys)
    }

    /// Those of the tasks that are on the shelf.
    fn shelved<'a>(&mut self, ids: impl IntoIterator<Item = &'a TaskId>) -> Result<Vec<Arc<Task>>> {
        let (plan, mut seen) = (self.plan().clone(), HashSet::new());
        let absent = ids.into_iter().filter(|id| plan.shelved() > 0 && plan.task(id).is_none() && seen.insert(*id));
        let tasks = self.by_id::<Task>(absent)?.into_iter().filter(|task| task.position <= plan.last_position());
        Ok(tasks.map(Arc::new).collect())
    }

    fn fetch<'a>(&mut self, ids: impl IntoIterator<Item = &'a TaskId>) -> Result<()> {
        let tasks = self.shelved(ids)?;
        if tasks.is_empty() { Ok(()) } else { self.admit(tasks) }
    }

    fn cards_at(&mut self, list: CardList<'_>, positions: impl IntoIterator<Item = u64>) -> Result<Vec<Card>> {
        let keys = positions.into_iter().map(|position| list.key(self.project(), position)).collect();
        self.many(keys)
    }

    /// Shows `each` the first `most` cards of a list.
    fn each_card(&mut self, list: CardList<'_>, mut most: usize, mut each: impl FnMut(Card)) -> Result<()> {
        let mut after = None;
        while most > 0 && self.plan().shelved() > 0 {
            let limit = most.min(CARDS);
            let cards: Vec<Card> = self.page(Scan { after, ..Scan::prefix(list.prefix(self.project()), limit) })?;
            after = cards.last().map(|card| list.key(self.project(), card.position));
            most = if cards.len() < limit { 0 } else { most - limit };
            cards.into_iter().for_each(&mut each);
        }
        Ok(())
    }

    fn ids_in(&mut self, list: CardList<'_>, most: usize) -> Result<Vec<TaskId>> {
        let mut ids = Vec::new();
        self.each_card(list, most, |card| ids.push(card.id))?;
        Ok(ids)
    }

    /// The tasks at these positions, wherever they are, in order and each with whether it is archived.
    fn tasks_at(&mut self, positions: &[u64]) -> Result<Vec<(Arc<Task>, bool)>> {
        let plan = self.plan().clone();
        let mut found: Vec<_> = positions.iter().filter_map(|at| Some((plan.at(*at)?.clone(), false))).collect();
        let mut rest: Vec<_> = positions.iter().copied().filter(|at| plan.at(*at).is_none()).collect();
        let cards = self.cards_at(CardList::Shelf, rest.iter().copied().take_while(|_| plan.shelved() > 0))?;
        rest.retain(|at| cards.iter().all(|card| card.position != *at));
        found.extend(
            self.by_id::<Task>(cards.iter().map(|card| &card.id))?.into_iter().map(|task| (task.into(), false)),
        );
        let cards = self.cards_at(CardList::Archive, rest)?;
        found.extend(self.by_id::<Archived>(cards.iter().map(|card| &card.id))?.into_iter().map(|it| (it.task, true)));
        found.sort_by_key(|(task, _)| task.position);
        Ok(found)
    }

    /// Fetches the tasks that have these names or old ids.
    fn fetch_named<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let plan = self.plan().clone();
        let keys = names
            .into_iter()
            .take_while(|_| plan.shelved() > 0)
            .flat_map(|name| Namesakes::keys_for(self.project(), name))
            .collect();
        let newest =
            self.many::<Namesakes>(keys)?.into_iter().flat_map(|it| it.positions.into_iter().rev().take(NAMESAKES));
        let cards = self.cards_at(CardList::Shelf, newest)?;
        self.fetch(cards.iter().map(|card| &card.id))
    }

    /// Fetches all that these ids, keys, names or starts of ids may mean.
    fn fetch_meant<'a>(&mut self, given: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let is_certain = |plan: &Plan, given: &str| {
            plan.task_with_id_or_key(given).is_some()
                || position_in(given).is_none() && plan.called(given).next().is_some()
        };
        let plan = self.plan().clone();
        let open = |given: &&str| plan.shelved() > 0 && !given.is_empty() && plan.task_with_id_or_key(given).is_none();
        let mut given: Vec<_> = given.into_iter().filter(open).collect();
        self.fetch_named(given.iter().copied())?;
        given.retain(|given| !is_certain(self.plan(), given));
        let cards = self.cards_at(CardList::Shelf, given.iter().filter_map(|given| position_in(given)))?;
        let ids: Vec<TaskId> = given.iter().filter_map(|given| given.parse().ok()).collect();
        self.fetch(cards.iter().map(|card| &card.id).chain(&ids))?;
        for given in given {
            if is_certain(self.plan(), given) || self.plan().named(given).next().is_some() {
                continue;
            }
            let mut found = Vec::new();
            for prefix in id_prefixes(given) {
                found.extend(self.page::<Task>(Scan::prefix(key(self.project(), prefix), NAMESAKES))?);
            }
            if found.is_empty() {
                // The call will be refused, so the rest need no look.
                return Ok(());
            }
            self.fetch(found.iter().map(|task| &task.id))?;
        }
        Ok(())
    }

    /// Fetches the latest finished tasks if one of the references means nothing, for the refusal's nearest name.
    fn fetch_hints<'a>(&mut self, mut given: impl Iterator<Item = &'a str>) -> Result<()> {
        let plan = self.plan().clone();
        let is_unknown = |given: &str| given.parse().is_ok_and(|id| matches!(plan.find("", &id), Ok(None)));
        if plan.shelved() > 0 && given.any(is_unknown) {
            let scan = Scan { descending: true, ..Scan::prefix(CardList::Shelf.prefix(self.project()), RECENT) };
            let cards = self.page::<Card>(scan)?;
            self.fetch(cards.iter().map(|card| &card.id))?;
        }
        Ok(())
    }

    /// Fetches the dependencies, dependents, parents and subtasks of the finished tasks that `reach` gives, until it gives
    /// no more. It stops, and says so with `false`, if they come to more than `most`.
    fn fetch_around(&mut self, reach: impl Fn(&Plan) -> Vec<TaskId>, most: usize) -> Result<bool> {
        let (mut seen, mut fetched) = (HashSet::new(), 0);
        loop {
            let (plan, mut around) = (self.plan().clone(), HashSet::new());
            let mut ids = reach(&plan);
            ids.retain(|id| plan.shelved() > 0 && plan.unfinished_task(id).is_none() && seen.insert(id.clone()));
            if ids.is_empty() {
                return Ok(true);
            }
            for id in &ids {
                let before = plan.task(id).into_iter().flat_map(|task| task.dependencies.iter().chain(&task.parent));
                let behind = self.ids_in(CardList::Behind(id), most.saturating_add(1))?;
                around.extend(before.cloned().chain(behind).filter(|id| plan.task(id).is_none()));
                if fetched + around.len() > most {
                    return Ok(false);
                }
            }
            fetched += around.len();
            self.fetch(&around)?;
        }
    }

    /// Fetches what finished tasks among these depend on, and so on, for a search for cycles. One that lies deeper
    /// does no harm while its tasks are finished, and is refused when they are reopened.
    fn fetch_ancestry(&mut self, mut ids: Vec<TaskId>) -> Result<()> {
        let mut seen = HashSet::new();
        for _ in 0..LEVELS {
            let plan = self.plan().clone();
            let tasks = ids.iter().filter_map(|id| plan.task(id)).filter(|task| seen.insert(task.id.clone()));
            ids = tasks.flat_map(|task| &task.dependencies).take(TASKS).cloned().collect();
            self.fetch(&ids)?;
        }
        Ok(())
    }
}

/// A project in a commit. What it fetches is live again, until the end of the command or a later chore shelves it.
pub(crate) struct Writer<'a, 't> {
    pub tx: &'a mut Tx<'t>,
    pub project: &'a ProjectId,
}

impl Writer<'_, '_> {
    pub(crate) fn namesakes<'a>(&mut self, tasks: impl Iterator<Item = &'a Arc<Task>>) -> Result<Vec<Namesakes>> {
        self.many(tasks.flat_map(|task| Namesakes::keys_of(task)).collect())
    }
}

impl Shelf for Writer<'_, '_> {
    fn project(&self) -> &ProjectId {
        self.project
    }

    fn plan(&self) -> &Arc<Plan> {
        self.tx.state().plans.plan(self.project)
    }

    fn many<R: Record>(&mut self, keys: Vec<String>) -> Result<Vec<R>> {
        Ok(self.tx.get_many(&keys)?.into_iter().flatten().collect())
    }

    fn page<R: Record>(&mut self, scan: Scan) -> Result<Vec<R>> {
        self.tx.scan(scan)
    }

    fn admit(&mut self, tasks: Vec<Arc<Task>>) -> Result<()> {
        let names = self.namesakes(tasks.iter())?;
        shelf::recall(&mut self.tx.plans(), self.project, tasks, names);
        Ok(())
    }
}
