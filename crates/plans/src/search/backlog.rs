//! Which tasks the search index has yet to read.

use super::{texts, words::BLOCK};
use crate::{
    graph::{Draft, Plan},
    project::{BACKLOG, Catalog},
    task::Task,
};

/// Notes that the search index must read a task again, if it has read it and its texts are about to differ. The
/// index covers the archive too, so a task that comes back from there need not be read.
pub(crate) fn note_texts(draft: &mut Draft<'_>, task: &Task) {
    let plan = draft.plan(&task.project);
    let has_read = |catalog: &Catalog| task.position <= catalog.indexed && !catalog.changed.contains(&task.position);
    if plan.catalog().is_some_and(has_read) && plan.task(&task.id).is_some_and(|old| texts(old) != texts(task)) {
        Catalog::change(draft, &task.project, |catalog| catalog.changed.insert(task.position));
    }
}

impl Plan {
    /// The positions that the search index lacks, or has an older text of.
    pub fn unindexed(&self) -> impl Iterator<Item = u64> {
        let changed = self.catalog().into_iter().flat_map(|catalog| &catalog.changed).copied();
        changed.chain(self.catalog().map_or(0, |catalog| catalog.indexed) + 1..=self.last_position())
    }

    /// About `most` of those, all from one block.
    pub fn next_to_index(&self, most: usize) -> Vec<u64> {
        let Some(catalog) = self.catalog() else { return Vec::new() };
        let positions: Vec<_> = match catalog.changed.len() as u64 >= BACKLOG / 2 {
            true => catalog.changed.iter().copied().collect(),
            // The last few come too, or each search would read them.
            false => (catalog.indexed + 1..=self.last_position()).take(most + BACKLOG as usize).collect(),
        };
        let mut blocks = positions.chunk_by(|a, b| a / BLOCK == b / BLOCK);
        // New positions are indexed in their order.
        let block = if positions.first() > Some(&catalog.indexed) {
            blocks.next()
        } else {
            blocks.max_by_key(|block| block.len())
        };
        let block = block.unwrap_or_default();
        block[..if block.len() < most + BACKLOG as usize { block.len() } else { most }].to_vec()
    }
}
