//! The plans' share of the timer: leases, deferrals, moves, the shelf, the search index and retention.

use std::time::Duration;

use taskyard_core::{ProjectId, Record, Result, Timestamp, effort};
use taskyard_plans::{
    graph::PlanChore,
    project::{Archived, Catalog, Move},
    storage::{
        archive, moving,
        moving::{Part, STEP},
        shelf,
        shelf::CardList,
    },
    task::a_batch,
    work::{deferrals, leases, news},
};

use super::shelf::{Shelf, Writer};
use crate::{
    Service, State, Tx,
    auth::Caller,
    timer::{Chore, DueProjects, Timer},
};

/// The finished tasks that a command shelves itself. The timer takes any more.
const SHELVED_BY_A_COMMAND: usize = 64;

/// How long a sweep waits before it asks again whether the time can be trusted.
const IN_DOUBT_PAUSE: Duration = Duration::from_secs(600);

pub(crate) const TIMER: Timer = Timer {
    resume: |tx, outage| {
        leases::resume(&mut tx.plans(), outage);
        Ok(())
    },
    chores: &[
        Chore::Tenant { name: "plan leases", next_due: |_, state, _| state.plans.next_due(), run: follow_the_clock },
        Chore::Projects { name: "plan upkeep", due: with_chores, run: do_chores },
        Chore::Projects { name: "plan retention", due: to_sweep, run: sweep },
    ],
};

fn follow_the_clock(_: &Service, tx: &mut Tx) -> Result<()> {
    leases::lapse(&mut tx.plans());
    deferrals::renew_deferrals(&mut tx.plans());
    Ok(())
}

fn with_chores<'a>(_: &'a Service, state: &'a State, now: Timestamp) -> DueProjects<'a> {
    Box::new(state.plans.chores().map(move |(at, project)| (at.max(now), project)))
}

fn do_chores(_: &Service, tx: &mut Tx, project: &ProjectId) -> Result<()> {
    deferrals::end_deferrals(&mut tx.plans(), project);
    news::expire(&mut tx.plans(), project, STEP);
    Writer { tx, project }.do_chore()
}

/// Doubt about the time is the same for all, so a sweep that was put off puts off those after it.
fn to_sweep<'a>(service: &'a Service, state: &'a State, now: Timestamp) -> DueProjects<'a> {
    let Some(kept) = service.retention() else { return Box::new(std::iter::empty()) };
    // A project is swept only once its other chores are done.
    let ages = state.plans.ages().filter(|(_, project)| state.plans.plan(project).chore().is_none());
    Box::new(ages.scan(Timestamp::MIN, move |not_before, (oldest, project)| {
        if let Some(at) = state.plans.plan(project).catalog()?.put_off_at.filter(|at| *at <= now) {
            *not_before = (at + IN_DOUBT_PAUSE).max(*not_before);
        }
        Some(((oldest + kept).max(*not_before), project))
    }))
}

fn sweep(service: &Service, tx: &mut Tx, project: &ProjectId) -> Result<()> {
    match service.retention().map(|kept| tx.trusted_now() - kept) {
        Some(cutoff) => Writer { tx, project }.sweep(cutoff),
        None => Ok(()),
    }
}

impl Service {
    pub(super) fn retention(&self) -> Option<Duration> {
        self.settings().retention_days.map(|days| Duration::from_secs(u64::from(days) * 86_400))
    }

    /// Takes the steps that a move of the caller's project still lacks.
    pub(super) async fn finish_move(&self, caller: &Caller) -> Result<()> {
        while self.read(caller).await?.plans.plan(&caller.project).moving().is_some() {
            let project = caller.project.clone();
            let pass = move |tx: &mut Tx| match tx.state().plans.plan(&project).moving() {
                Some(_) => Writer { tx, project: &project }.do_chore(),
                None => Ok(()),
            };
            self.store().write(caller.tenant(), self.clone(), None, pass).await?;
        }
        Ok(())
    }
}

impl Writer<'_, '_> {
    /// Ends a command: what it finished or fetched leaves memory in the same commit.
    pub(crate) fn tidy(&mut self) -> Result<()> {
        if self.plan().moving().is_none() { self.shelve(SHELVED_BY_A_COMMAND) } else { Ok(()) }
    }

    fn do_chore(&mut self) -> Result<()> {
        match self.plan().chore() {
            // However many callers help, one commit takes one step.
            Some(PlanChore::Move) if self.tx.touched().any(|(kind, _)| *kind == Part::KIND) => Ok(()),
            Some(PlanChore::Move) => {
                // The move has been decided, so no step of it may be refused.
                effort::lift();
                self.step()?;
                // Restored tasks that are finished do not gather in memory.
                if self.plan().moving().is_none_or(|moving| moving.out.is_none()) { self.shelve(STEP) } else { Ok(()) }
            }

            Some(PlanChore::Shelve) => self.shelve(STEP),
            Some(PlanChore::Index) => self.index(),
            None => Ok(()),
        }
    }

    fn shelve(&mut self, most: usize) -> Result<()> {
        let tasks = a_batch(self.plan().spent(), most);
        if tasks.iter().any(|task| task.work_to_write() > most) {
            // So large a task is left to the timer, which cannot shelve it in parts.
            if most == SHELVED_BY_A_COMMAND {
                return Ok(());
            }
            effort::lift();
        }
        if !tasks.is_empty() {
            let names = self.namesakes(tasks.iter())?;
            shelf::shelve(&mut self.tx.plans(), self.project, &tasks, names);
        }
        Ok(())
    }

    /// Takes the next step of a move.
    pub(crate) fn step(&mut self) -> Result<()> {
        let (project, plan) = (self.project, self.plan().clone());
        let Some(Move { by, parts, out, .. }) = plan.moving() else { return Ok(()) };
        if let Some(out) = out {
            if out.takes_finished() && plan.tasks().next().is_none_or(|task| !plan.is_leaving(task)) {
                let ids = self.ids_in(CardList::Shelf, STEP)?;
                self.fetch(&ids)?;
                if self.plan().shelved() == plan.shelved() {
                    // Nothing was there. A count that damage has left too high must not keep the move from ending.
                    Catalog::change(&mut self.tx.plans(), project, |catalog| {
                        (catalog.shelved, catalog.shelved_dropped) = (0, 0)
                    });
                }
            }
            if moving::step_out(&mut self.tx.plans(), project, STEP) {
                let parts = self.many((0..=*parts).map(|number| Part::key_of(project, number)).collect())?;
                moving::finish_clearing(&mut self.tx.plans(), project, parts);
            }
            return Ok(());
        }

        let part: Vec<Part> = self.many(vec![Part::key_of(project, *parts)])?;
        let entries: Vec<Archived> = self.by_id(part.iter().flat_map(|part| &part.tasks).map(|(_, id)| id))?;
        self.fetch(entries.iter().flat_map(|it| {
            let left = it.left_dependents.iter().chain(&it.left_children);
            it.task.dependencies.iter().chain(&it.task.parent).chain(left)
        }))?;
        let parents = || entries.iter().filter(|it| !it.task.is_completed()).filter_map(|it| it.task.parent.as_ref());
        self.fetch_around(|plan| parents().flat_map(|id| plan.reopening(id, false)).collect(), usize::MAX)?;
        archive::bring_back(&mut self.tx.plans(), project, by, entries);
        moving::step_in(&mut self.tx.plans(), project);
        Ok(())
    }
}
