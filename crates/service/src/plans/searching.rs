//! Searching through the stored index, and keeping that index up to date.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use taskyard_core::Result;
use taskyard_plans::{
    Task, TaskId,
    project::Catalog,
    search::{
        Search,
        words::{BLOCK, Postings, Sieve, buckets_of},
    },
};

use super::{
    reader::Reader,
    shelf::{Shelf, Writer},
};

/// One pass of the indexer ends after so many tasks, or so much text.
const PASS_TASKS: usize = 1024;
const PASS_BYTES: usize = 1 << 20;
/// The likeliest tasks that are read to find those that resemble a text.
const RESEMBLING: usize = 200;
/// What things cost, where reading a task in memory costs 1: a stored task, a second sifting, and each block of that.
const STORED_TASK: usize = 4;
const SIFTING: usize = 10;
const SIFTING_A_BLOCK: usize = 2;

/// Whether a task may be a result. It is told whether the task is archived.
pub(crate) type Eligible<'a> = &'a dyn Fn(&Task, bool) -> bool;

/// Reads tasks by position, so few at a time that long ones never fill memory.
struct Pages<'a> {
    rest: &'a [u64],
    size: usize,
}

impl<'a> Pages<'a> {
    const FIRST: usize = 8;
    const LARGEST: usize = 64;
    const BYTES: usize = 512 * 1024;

    fn of(positions: &'a [u64]) -> Self {
        Self { rest: positions, size: Self::FIRST }
    }

    /// The next tasks, each with whether it is archived.
    fn next(&mut self, shelf: &mut impl Shelf) -> Result<Option<Vec<Found>>> {
        let Some(page) = self.rest.split_off(..self.size.min(self.rest.len())).filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let tasks = shelf.tasks_at(page)?;
        let longest = tasks.iter().map(|(task, _)| task.text_bytes()).max().unwrap_or(0);
        self.size = (Self::BYTES / longest.max(1)).clamp(1, Self::LARGEST);
        Ok(Some(tasks))
    }
}

type Found = (Arc<Task>, bool);

impl Reader {
    /// The ids of the matches among the eligible tasks of the plan and its archive, best first.
    pub(crate) fn search(&mut self, search: Search, eligible: Eligible<'_>) -> Result<Vec<TaskId>> {
        let positions = self.sifted(&Sieve::new(&search), &self.blocks())?;
        self.rank(search, positions, eligible)
    }

    /// The ids of the finished tasks that resemble a text, best first.
    pub(crate) fn resembling(&mut self, text: &str) -> Result<Vec<TaskId>> {
        let (search, blocks) = (Search::related_to(text), self.blocks());
        let sieve = Sieve::new(&search);
        let postings = self.postings(&blocks, &sieve.buckets())?;
        let positions = sieve.resembling(&postings, &blocks, self.plan()).take(RESEMBLING).collect();
        self.rank(search, positions, &|task, _| task.is_completed())
    }

    fn blocks(&self) -> BTreeSet<u64> {
        self.plan().catalog().map(|it| it.blocks.clone()).unwrap_or_default()
    }

    /// Shows the search the tasks that the index has found, and those that it lacks.
    fn rank(
        &mut self,
        mut search: Search,
        mut positions: BTreeSet<u64>,
        eligible: Eligible<'_>,
    ) -> Result<Vec<TaskId>> {
        let plan = self.plan().clone();
        positions.extend(plan.unindexed().filter(|at| plan.at(*at).is_none_or(|task| eligible(task, false))));
        let positions = Vec::from_iter(positions);
        let mut pages = Pages::of(&positions);
        while let Some(tasks) = pages.next(self)? {
            let tasks = tasks.into_iter().filter(|(task, archived)| eligible(task, *archived));
            tasks.for_each(|(task, archived)| search.consider(&task, archived));
        }
        Ok(search.among(plan.last_position() as usize).ranked())
    }

    /// Sifts coarsely, and then finely if that costs less than reading the tasks that are left.
    fn sifted(&mut self, sieve: &Sieve<'_>, blocks: &BTreeSet<u64>) -> Result<BTreeSet<u64>> {
        let coarse = sieve.coarse();
        let mut postings = self.postings(blocks, &coarse.buckets())?;
        let rough = coarse.matching(&postings, blocks);
        let budget = SIFTING + SIFTING_A_BLOCK * blocks.len();
        let cost = |at: &u64| if self.plan().at(*at).is_some() { 1 } else { STORED_TASK };
        if rough.len() <= budget && rough.iter().map(cost).sum::<usize>() <= budget {
            return Ok(rough.into_iter().collect());
        }
        postings.extend(self.postings(blocks, &(&sieve.buckets() - &coarse.buckets()))?);
        Ok(sieve.matching(&postings, blocks).into_iter().collect())
    }

    fn postings(&mut self, blocks: &BTreeSet<u64>, buckets: &BTreeSet<u16>) -> Result<Vec<Postings>> {
        let buckets = buckets.iter().take_while(|_| !blocks.is_empty());
        let stems: Vec<_> = buckets.map(|bucket| Postings::stem_of(self.project(), *bucket)).collect();
        self.under(&stems, blocks.len())
    }
}

impl Writer<'_, '_> {
    /// Adds some of the tasks that the index lacks.
    pub(crate) fn index(&mut self) -> Result<()> {
        let (mut having, mut bytes) = (BTreeMap::<u16, Vec<u64>>::new(), 0);
        let positions = self.plan().next_to_index(PASS_TASKS);
        let (mut pages, mut done) = (Pages::of(&positions), &positions[..]);
        'pass: while let Some(tasks) = pages.next(self)? {
            for (task, _) in tasks {
                if task.text_bytes() > PASS_BYTES {
                    // A task cannot be indexed in parts.
                    taskyard_core::effort::lift();
                }
                let (buckets, read) = buckets_of(&task);
                buckets.into_iter().for_each(|bucket| having.entry(bucket).or_default().push(task.position));
                bytes += read;
                if bytes >= PASS_BYTES {
                    done = &positions[..positions.partition_point(|at| *at <= task.position)];
                    break 'pass;
                }
            }
        }
        let Some(&last) = done.last() else { return Ok(()) };
        let keys: Vec<_> = having.keys().map(|bucket| Postings::key_of(self.project, last / BLOCK, *bucket)).collect();
        for (stored, (bucket, positions)) in self.tx.get_many(&keys)?.into_iter().zip(&having) {
            if let Some(postings) = Postings::with(stored, self.project, *bucket, positions) {
                self.tx.put_cold(postings);
            }
        }
        Catalog::change(&mut self.tx.plans(), self.project, |catalog| {
            for position in done {
                catalog.changed.remove(position);
            }
            catalog.indexed = catalog.indexed.max(last);
            catalog.blocks.extend((!having.is_empty()).then_some(last / BLOCK));
        });
        Ok(())
    }
}
