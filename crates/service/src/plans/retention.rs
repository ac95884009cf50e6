//! Deleting a project's thoughts, research and finished tasks once they are older than `retention_days`.

use taskyard_core::{Record, Result, Timestamp};
use taskyard_plans::{
    key_prefix,
    project::{Catalog, Research, Sweep, SweepStage, Thought},
    search::words::{BLOCK, BUCKETS, Postings},
    storage::{
        shelf,
        shelf::{Card, CardList},
    },
};

use super::shelf::{Shelf, TASKS, Writer};
use crate::Scan;

impl Writer<'_, '_> {
    /// Reads the next page of what the project keeps, and deletes from it what was last changed by `cutoff`.
    /// While the time is in doubt, that is too early for anything.
    pub(crate) fn sweep(&mut self, cutoff: Timestamp) -> Result<()> {
        if self.plan().catalog().is_some_and(|catalog| catalog.oldest > cutoff) {
            let now = self.tx.now();
            Catalog::change(&mut self.tx.plans(), self.project, |catalog| catalog.put_off_at = Some(now));
            return Ok(());
        }
        let fresh = Sweep { stage: SweepStage::Thoughts, after: None, oldest: self.tx.trusted_now() };
        let mut sweep = self.plan().catalog().and_then(|catalog| catalog.sweep.clone()).unwrap_or(fresh);
        let next = match sweep.stage {
            SweepStage::Thoughts => {
                self.sweep_notes(&mut sweep, cutoff, |it: &Thought| it.at).map(|()| SweepStage::Research)
            }
            SweepStage::Research => {
                self.sweep_notes(&mut sweep, cutoff, |it: &Research| it.updated_at).map(|()| SweepStage::Tasks)
            }
            SweepStage::Tasks => self.sweep_tasks(&mut sweep, cutoff).map(|()| SweepStage::Words),
            SweepStage::Words => return self.sweep_words(cutoff),
        }?;
        if sweep.after.is_none() {
            sweep.stage = next;
        }
        Catalog::change(&mut self.tx.plans(), self.project, |catalog| catalog.sweep = Some(sweep));
        Ok(())
    }

    fn sweep_notes<R: Record>(&mut self, sweep: &mut Sweep, cutoff: Timestamp, at: fn(&R) -> Timestamp) -> Result<()> {
        let notes: Vec<R> =
            self.page(Scan { after: sweep.after.take(), ..Scan::prefix(key_prefix(self.project), TASKS) })?;
        sweep.after = notes.get(TASKS - 1).map(Record::key);
        for note in notes {
            match at(&note) {
                at if at <= cutoff => self.tx.plans().delete_cold::<R>(note.key()),
                at => sweep.oldest = sweep.oldest.min(at),
            }
        }
        Ok(())
    }

    /// Only tasks on the shelf go, so an unfinished task never loses a neighbour.
    fn sweep_tasks(&mut self, sweep: &mut Sweep, cutoff: Timestamp) -> Result<()> {
        let scan = Scan { after: sweep.after.take(), ..Scan::prefix(CardList::Shelf.prefix(self.project), TASKS) };
        let cards: Vec<Card> = self.page(scan)?;
        sweep.after = cards.get(TASKS - 1).map(|card| CardList::Shelf.key(self.project, card.position));
        let (old, kept): (Vec<_>, Vec<_>) = cards.iter().partition(|card| card.at <= cutoff);
        sweep.oldest = kept.iter().map(|card| card.at).fold(sweep.oldest, Timestamp::min);
        let tasks = self.shelved(old.iter().map(|card| &card.id))?;
        if !tasks.is_empty() {
            let names = self.namesakes(tasks.iter())?;
            shelf::discard(&mut self.tx.plans(), self.project, &tasks, names);
        }
        Ok(())
    }

    /// Deletes a block of the search index that has no task left, or with none such ends the sweep.
    fn sweep_words(&mut self, cutoff: Timestamp) -> Result<()> {
        let (project, plan) = (self.project, self.plan().clone());
        for &block in plan.catalog().into_iter().flat_map(|catalog| &catalog.blocks) {
            let mut firsts = Vec::from_iter(plan.tasks_from(block * BLOCK).next().map(|task| task.position));
            for list in [CardList::Shelf, CardList::Archive] {
                let after = (block * BLOCK).checked_sub(1).map(|position| list.key(project, position));
                let first: Vec<Card> = self.page(Scan { after, ..Scan::prefix(list.prefix(project), 1) })?;
                firsts.extend(first.iter().map(|card| card.position));
            }
            if firsts.iter().all(|position| position / BLOCK != block) {
                let mut draft = self.tx.plans();
                (0..BUCKETS).for_each(|bucket| draft.delete_cold::<Postings>(Postings::key_of(project, block, bucket)));
                Catalog::change(&mut draft, project, |catalog| catalog.blocks.remove(&block));
                return Ok(());
            }
        }
        Catalog::change(&mut self.tx.plans(), project, |catalog| catalog.swept(cutoff));
        Ok(())
    }
}
