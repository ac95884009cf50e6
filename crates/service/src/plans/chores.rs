//! The plans' share of the timer: leases, deferrals, moves, the shelf, the search index and retention.

use std::time::Duration;

use taskyard_core::{ProjectId, Record, Result, Timestamp};
use taskyard_plans::{
    archive,
    archive::Archived,
    catalog::{Catalog, Chore},
    execution, key_prefix, moving,
    moving::{Move, Part, STEP},
    news, shelf,
    shelf::{Card, Drawer},
};

use super::shelf::{Shelf, TASKS, Writer};
use crate::{Scan, Service, State, Tx, auth::Caller, timer::Timer};

/// The finished tasks that a command shelves itself. The timer takes any more.
const SHELVED_BY_A_COMMAND: usize = 64;

/// How long a sweep waits before it asks again whether the time can be trusted.
const IN_DOUBT_PAUSE: Duration = Duration::from_secs(600);

pub(crate) const TIMER: Timer = Timer {
    resume: |tx, outage| {
        execution::resume(&mut tx.plans(), outage);
        Ok(())
    },
    chores: &[crate::timer::Chore::Tenant { name: "plans", next_due, run: tick }],
};

fn next_due(service: &Service, state: &State, now: Timestamp) -> Option<Timestamp> {
    let sweep = next_sweep(service, state, now).map(|(at, _)| at);
    let chore = state.plans.next_chore().map(|(at, _)| at.max(now));
    [state.plans.next_due(), chore, sweep].into_iter().flatten().min()
}

fn next_sweep<'a>(service: &Service, state: &'a State, now: Timestamp) -> Option<(Timestamp, &'a ProjectId)> {
    let (kept, (oldest, project)) = service.retention().zip(state.plans.oldest())?;
    let put_off = state.plans.plan(project).catalog()?.put_off_at.filter(|at| *at <= now);
    Some((put_off.map_or(oldest + kept, |at| (at + IN_DOUBT_PAUSE).max(oldest + kept)), project))
}

fn tick(service: &Service, tx: &mut Tx) -> Result<()> {
    let now = tx.now();
    execution::lapse(&mut tx.plans());
    execution::renew_deferrals(&mut tx.plans());
    let state = tx.state().clone();
    let is_due = |(at, _): &(Timestamp, _)| *at <= now;
    let (chore, sweep) = (state.plans.next_chore().filter(is_due), next_sweep(service, &state, now).filter(is_due));
    let Some((_, project)) = chore.or(sweep) else { return Ok(()) };
    let cutoff = service.retention().filter(|_| chore.is_none()).map(|kept| tx.trusted_now() - kept);
    // One that fails must not keep leases from ending.
    let done = tx.attempt(|tx| {
        execution::end_deferrals(&mut tx.plans(), project);
        news::expire(&mut tx.plans(), project, STEP);
        let mut writer = Writer { tx, project };
        cutoff.map_or(Ok(()), |cutoff| writer.sweep(cutoff))?;
        writer.do_chore()
    });
    if let Err(error) = done {
        tracing::error!(
            tenant = tx.tenant().as_str(),
            project = project.as_str(),
            cause = error.message,
            "chore failed"
        );
    }
    Ok(())
}

impl Service {
    pub(super) fn retention(&self) -> Option<Duration> {
        self.settings().retention_days.map(|days| Duration::from_secs(u64::from(days) * 86_400))
    }

    /// Does the project's chores for as long as the most pressing is one of `these`.
    async fn help_with(&self, caller: &Caller, these: &'static [Chore]) -> Result<()> {
        let is_due = move |state: &State, project: &ProjectId| {
            state.plans.plan(project).chore().is_some_and(|chore| these.contains(&chore))
        };
        while is_due(&*self.read(caller).await?, &caller.project) {
            let project = caller.project.clone();
            let pass = move |tx: &mut Tx| match is_due(tx.state(), &project) {
                true => Writer { tx, project: &project }.do_chore(),
                false => Ok(()),
            };
            self.store().write(caller.tenant(), self.clone(), None, pass).await?;
        }
        Ok(())
    }

    pub(super) async fn finish_move(&self, caller: &Caller) -> Result<()> {
        self.help_with(caller, &[Chore::Move]).await
    }

    /// Catalogues a project that format 1 stored. That also sets the timer, which shelves and indexes it.
    pub(super) async fn catalogue(&self, caller: &Caller) -> Result<()> {
        self.help_with(caller, &[Chore::Card]).await
    }
}

impl Writer<'_, '_> {
    /// Ends a command: what it finished or fetched leaves memory in the same commit.
    pub fn tidy(&mut self) -> Result<()> {
        if self.plan().project().is_some()
            && self.plan().catalog().is_none_or(|it| it.uncarded_after.as_deref() == Some(""))
        {
            self.card()?;
        }
        if self.plan().moving().is_none() { self.shelve(SHELVED_BY_A_COMMAND) } else { Ok(()) }
    }

    fn do_chore(&mut self) -> Result<()> {
        match self.plan().chore() {
            // However many callers help, one commit takes one step.
            Some(Chore::Move) if self.tx.touched().any(|(kind, _)| *kind == Part::KIND) => Ok(()),
            Some(Chore::Move) => {
                self.step()?;
                // Restored tasks that are finished do not gather in memory.
                if self.plan().moving().is_none_or(|moving| moving.out.is_none()) { self.shelve(STEP) } else { Ok(()) }
            }
            Some(Chore::Card) => self.card(),
            Some(Chore::Shelve) => self.shelve(STEP),
            Some(Chore::Index) => self.index(),
            None => Ok(()),
        }
    }

    fn shelve(&mut self, most: usize) -> Result<()> {
        let tasks: Vec<_> = self.plan().spent().take(most).cloned().collect();
        if !tasks.is_empty() {
            let names = self.namesakes(tasks.iter())?;
            shelf::shelve(&mut self.tx.plans(), self.project, &tasks, names);
        }
        Ok(())
    }

    /// Gives cards to the next archived tasks that may have none.
    fn card(&mut self) -> Result<()> {
        let after = Catalog::open(&self.tx.plans(), self.project).uncarded_after;
        let entries: Vec<Archived> = self.page(Scan { after, ..Scan::prefix(key_prefix(self.project), TASKS) })?;
        entries.iter().for_each(|entry| self.tx.put_cold(Card::archived(&entry.task, entry.expires_at)));
        let after = entries.get(TASKS - 1).map(Record::key);
        Catalog::change(&mut self.tx.plans(), self.project, |catalog| catalog.uncarded_after = after);
        Ok(())
    }

    /// Takes the next step of a move.
    pub fn step(&mut self) -> Result<()> {
        let (project, plan) = (self.project, self.plan().clone());
        let Some(Move { by, parts, out, .. }) = plan.moving() else { return Ok(()) };
        if let Some(out) = out {
            if out.takes_finished() && plan.tasks().next().is_none_or(|task| !plan.is_leaving(task)) {
                let ids = self.ids_in(Drawer::Shelf, STEP)?;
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
        let filed = self.with_records(entries.iter().map(|entry| entry.task.clone()).collect())?;
        self.fetch(filed.iter().flat_map(|it| {
            let left = it.teamwork.left_dependents.iter().chain(&it.teamwork.left_children);
            it.task.dependencies.iter().chain(&it.teamwork.parent).chain(left)
        }))?;
        let parents = || filed.iter().filter(|it| !it.task.is_completed()).filter_map(|it| it.teamwork.parent.as_ref());
        self.fetch_around(|plan| parents().flat_map(|id| plan.reopening(id, false)).collect())?;
        let tasks = filed.into_iter().zip(entries.into_iter().map(|entry| entry.removed_at)).collect();
        archive::bring_back(&mut self.tx.plans(), project, by, tasks);
        moving::step_in(&mut self.tx.plans(), project);
        Ok(())
    }
}
