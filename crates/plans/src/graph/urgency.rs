//! What a task inherits from all that waits for it.
//!
//! One new task can change that for everything before it, so a write only marks what is stale, and it is worked out
//! when the order is next asked for.

use std::collections::{HashMap, HashSet};

use super::{
    Plan,
    queue::{Queue, Urgency},
};
use crate::task::{DEFAULT_PRIORITY, TaskId};

/// Something that can be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    /// A task's end. It comes after its dependencies, its subtasks and its parent's gate.
    End,
    /// The moment when a parent's subtasks may start. It comes after its dependencies and its own parent's gate.
    Gate,
}

/// The queue, with the urgencies that it is ordered by.
#[derive(Clone, Default)]
pub(super) struct Ranking {
    pub queue: Queue,
    /// Absent means [`Urgency::NONE`].
    inherited: taskyard_core::HashMap<(Stage, TaskId), Urgency>,
    stale: taskyard_core::HashSet<(Stage, TaskId)>,
}

impl Ranking {
    pub(crate) fn inherited(&self, stage: Stage, id: &TaskId) -> Urgency {
        self.inherited.get(&(stage, id.clone())).copied().unwrap_or(Urgency::NONE)
    }

    pub(crate) fn stale(&self) -> usize {
        self.stale.len()
    }

    pub(crate) fn mark_stale(&mut self, stage: Stage, id: &TaskId) {
        self.stale.insert((stage, id.clone()));
    }

    pub(crate) fn forget(&mut self, stage: Stage, id: &TaskId) {
        self.inherited.remove(&(stage, id.clone()));
        self.stale.remove(&(stage, id.clone()));
    }

    /// Works out what is stale and all that it waits for, each after those that wait for it.
    pub(crate) fn settle(&mut self, plan: &Plan) {
        let stale = std::mem::take(&mut self.stale);
        let before = |(stage, id)| plan.pending_before(stage, id).collect::<HashSet<_>>();

        // For each affected stage, how many of the affected ones behind it are still to be worked out.
        let mut stack: Vec<(Stage, &TaskId)> = stale.iter().map(|(stage, id)| (*stage, id)).collect();
        let mut waiting: HashMap<_, usize> = stack.iter().map(|node| (*node, 0)).collect();
        while let Some(node) = stack.pop() {
            for earlier in before(node) {
                *waiting.entry(earlier).or_insert_with(|| {
                    stack.push(earlier);
                    0
                }) += 1;
            }
        }

        stack.extend(waiting.iter().filter(|(_, count)| **count == 0).map(|(node, _)| *node));
        while let Some((stage, id)) = stack.pop() {
            let urgency = self.gathered(plan, stage, id);
            if urgency != self.inherited(stage, id) {
                self.inherited.insert((stage, id.clone()), urgency);
                if let Some(ticket) = (stage == Stage::End).then(|| self.queue.leave(id)).flatten() {
                    self.queue.enter(id, ticket, urgency);
                }
            }
            for earlier in before((stage, id)) {
                if *waiting.entry(earlier).and_modify(|count| *count -= 1).or_default() == 0 {
                    stack.push(earlier);
                }
            }
        }
    }

    fn gathered(&self, plan: &Plan, stage: Stage, id: &TaskId) -> Urgency {
        let passed_by = |id: &TaskId, priority: u8| {
            self.inherited(Stage::End, id).and(Urgency { priority, chain: 0, awaited: plan.reservers.contains(id) })
        };
        let waiters = if stage == Stage::End { &plan.dependents } else { &plan.children };
        let waiters = waiters.get(id.clone()).filter_map(|id| plan.unfinished_task(id));
        let link = u32::from(stage == Stage::End);
        let from_waiters = waiters
            .map(|task| passed_by(&task.id, task.priority).and(self.inherited(Stage::Gate, &task.id)))
            .map(|urgency| Urgency { chain: urgency.chain + link, ..urgency });
        // A parent with the default priority has said nothing, and leaves its subtasks their own.
        let parent = plan.parent(id).filter(|_| stage == Stage::End).and_then(|id| plan.unfinished_task(id));
        let from_parent = parent.map(|parent| {
            passed_by(&parent.id, if parent.priority == DEFAULT_PRIORITY { u8::MAX } else { parent.priority })
        });
        from_waiters.chain(from_parent).fold(Urgency::NONE, Urgency::and)
    }
}
