//! The order in which free tasks are handed out.
//!
//! A task's chain is the longest run of unfinished tasks that wait on it. One new task can lengthen the chain of all
//! its ancestors, so a write only marks what is stale, and chains are worked out when the order is next asked for.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use super::{Plan, TaskId, index::Index};

/// Priority, then the longest chain, then the plan's order.
pub(super) type Rank = (u8, Reverse<u32>, u64);

#[derive(Clone, Default)]
pub(super) struct Queue {
    pub order: Index<Rank>,
    ranks: imbl::HashMap<TaskId, Rank>,
    /// Absent means 0.
    chains: imbl::HashMap<TaskId, u32>,
    stale: imbl::HashSet<TaskId>,
}

impl Queue {
    /// Enters a task with its priority and position, or takes it out.
    pub fn place(&mut self, id: &TaskId, place: Option<(u8, u64)>) {
        let new = place.map(|(priority, position)| (priority, Reverse(self.chain(id)), position));
        if self.ranks.get(id) != new.as_ref() {
            let old = match new {
                Some(rank) => self.ranks.insert(id.clone(), rank),
                None => self.ranks.remove(id),
            };
            self.order.replace(id, Vec::from_iter(old), Vec::from_iter(new));
        }
    }

    pub fn mark_stale(&mut self, id: &TaskId) {
        self.stale.insert(id.clone());
    }

    pub fn forget(&mut self, id: &TaskId) {
        self.chains.remove(id);
        self.stale.remove(id);
    }

    fn chain(&self, id: &TaskId) -> u32 {
        self.chains.get(id).copied().unwrap_or(0)
    }

    /// Works out the chains of the stale tasks and their ancestors, each after those that wait on it.
    pub fn settle(&mut self, plan: &Plan) {
        let stale = std::mem::take(&mut self.stale);
        let unfinished_dependencies = |id: &TaskId| -> HashSet<&TaskId> {
            plan.task(id).into_iter().flat_map(|task| &task.dependencies).filter(|id| plan.is_unfinished(id)).collect()
        };

        // For each affected task, how many of its affected dependents are still to be worked out.
        let mut waiting: HashMap<&TaskId, usize> = stale.iter().map(|id| (id, 0)).collect();
        let mut stack: Vec<&TaskId> = stale.iter().collect();
        while let Some(id) = stack.pop() {
            for dependency in unfinished_dependencies(id) {
                *waiting.entry(dependency).or_insert_with(|| {
                    stack.push(dependency);
                    0
                }) += 1;
            }
        }

        stack.extend(waiting.iter().filter(|(_, count)| **count == 0).map(|(id, _)| *id));
        while let Some(id) = stack.pop() {
            let behind = plan.dependents(id).filter(|task| !task.is_completed());
            let chain = behind.map(|task| self.chain(&task.id) + 1).max().unwrap_or(0);
            if chain != self.chain(id) {
                self.chains.insert(id.clone(), chain);
                self.place(id, self.ranks.get(id).map(|(priority, _, position)| (*priority, *position)));
            }
            for dependency in unfinished_dependencies(id) {
                if *waiting.entry(dependency).and_modify(|count| *count -= 1).or_default() == 0 {
                    stack.push(dependency);
                }
            }
        }
    }
}
