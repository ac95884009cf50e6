//! Hand-made tasks whose window has passed. They stay pending until a person moves or cancels them, however many they
//! are, so they are set aside in a queue that claims do not walk.
//!
//! State knows no time. One record marks how far the setting aside has come, and the timer and claims move it on.
//! Where it stands changes no answer, only the cost of finding it.

use std::{
    ops::Bound::{Excluded, Included, Unbounded},
    sync::Arc,
    time::Duration,
};

use taskyard_core::{Draft, Indexes, OrdSet, Timestamp};

use super::{
    State, mark,
    queue::{Place, Queue},
};
use crate::{
    ids::TaskId,
    records::{LateMark, Task},
};

/// Fewer than this cost a claim less than a commit would.
const FEWEST: usize = 64;
const MOST: usize = 5000;
const INSTANT: Duration = Duration::from_millis(1);

impl LateMark {
    /// A generated task has none, since the timer cancels it.
    fn of(task: &Task) -> Option<Self> {
        let last = task.start_by().filter(|_| task.generated_for.is_none())?;
        Some(Self { at: last.max(task.due_at()), task: task.task_id })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Late {
    /// The tasks up to `mark`.
    pub queue: Queue,
    windows: OrdSet<LateMark>,
    mark: LateMark,
}

impl Late {
    fn ahead(&self) -> impl Iterator<Item = &LateMark> {
        self.windows.range((Excluded(self.mark), Unbounded))
    }

    /// When there will be enough to set aside.
    pub(crate) fn next_due(&self) -> Option<Timestamp> {
        self.ahead().nth(FEWEST - 1).map(|window| window.at + INSTANT)
    }

    /// Whether all that was set aside is too late, which it is unless the clock has gone back.
    pub(crate) fn has_passed(&self, now: Timestamp) -> bool {
        self.mark.at < now
    }
}

pub(crate) fn set_aside_late(draft: &mut Draft<State>) {
    let (late, now) = (&draft.late, draft.now());
    let mark = if !late.has_passed(now) {
        let too_early = late.windows.range(..=late.mark).rev().take_while(|window| window.at >= now);
        Some(too_early.copied().nth(MOST).unwrap_or(LateMark { at: now - INSTANT, task: TaskId::MAX }))
    } else {
        let passed = late.ahead().take_while(|window| window.at < now);
        passed.take(MOST).skip(FEWEST - 1).last().copied()
    };
    if let Some(mark) = mark {
        draft.put(mark);
    }
}

impl State {
    pub(crate) fn index_pending(&mut self, task: &Task, present: bool) {
        let window = LateMark::of(task);
        mark(&mut self.late.windows, window, present);
        let is_late = window.is_some_and(|window| window <= self.late.mark);
        let queue = if is_late { &mut self.late.queue } else { &mut self.queue };
        let place = Place::of(task);
        if present { queue.insert(place) } else { queue.remove(&place) }
    }

    fn move_late_mark(&mut self, new: LateMark) {
        let Late { queue: late, windows, mark } = &mut self.late;
        let old = std::mem::replace(mark, new);
        let (from, to) = if old < new { (&mut self.queue, late) } else { (late, &mut self.queue) };
        let between = windows.range((Excluded(old.min(new)), Included(old.max(new))));
        for task in between.filter_map(|window| self.tasks.get(&window.task)) {
            let place = Place::of(task);
            from.remove(&place);
            to.insert(place);
        }
    }
}

impl Indexes<LateMark> for State {
    fn insert(&mut self, mark: Arc<LateMark>) {
        self.move_late_mark(*mark);
    }

    fn remove(&mut self, _: &str) {
        self.move_late_mark(LateMark::default());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use taskyard_core::{Changes, Limits};

    use super::*;
    use crate::{calendar::Tz, records::Actor, task::create_task, timer::expire};

    #[test]
    fn the_timer_leaves_claims_few_late_tasks_to_walk() {
        let (mut state, mut changes, start) = (State::default(), Changes::new(), Timestamp::from_millis(1 << 40));
        let (limits, end) =
            (Limits { unfinished_tasks: usize::MAX, ..Limits::default() }, start + Duration::from_secs(3600));
        let task = json!({"zone_id": "lobby", "task_type": "spot", "scheduled_end": end, "estimated_duration": 5});
        for _ in 0..MOST + FEWEST + 10 {
            let (mut draft, task) = (Draft::new(&mut state, &mut changes, start), task.clone());
            create_task(&mut draft, &limits, &Tz::UTC, &Actor::system(), serde_json::from_value(task).unwrap())
                .unwrap();
        }

        let mut walked = Vec::new();
        while let Some(due) = state.next_due().filter(|_| walked.len() < 3) {
            expire(&mut Draft::new(&mut state, &mut changes, due));
            walked.push(state.queue.len());
        }

        assert_eq!(walked, [FEWEST + 10, 0]);
    }
}
