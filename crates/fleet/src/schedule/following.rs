//! Making the work that a schedule has already generated follow a change to it.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;
use taskyard_core::{Draft, Limits, Record, Result, Timestamp};

use super::{excuses::Excuse, generation::make_tasks};
use crate::{
    calendar::Day,
    ids::ScheduleId,
    records::{Actor, Outcome, Schedule, Standby, Status, Task, Window},
    state::State,
    task::end_unworked,
};

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Followed {
    /// With apply_to_pending: how many tasks were cancelled as excused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawn_count: Option<usize>,
    /// With apply_to_pending: how many were made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated_count: Option<usize>,
}

/// What a schedule has generated for one date.
pub struct DayOfWork {
    pub date: Day,
    /// The count in its mark, if it has one.
    pub marked: Option<usize>,
    /// Finished or not.
    pub tasks: Vec<Task>,
}

impl State {
    /// The dates on which a schedule has occurrences standing by.
    pub fn standby_dates(&self, schedule: ScheduleId) -> BTreeSet<Day> {
        self.standby_of(schedule).into_iter().map(|standby| standby.date).collect()
    }

    /// The slots of a date that `schedule`, as it now is, has yet to end.
    fn wanted(&self, schedule: &Schedule, date: Day, now: Timestamp) -> Vec<Window> {
        let present = self.schedules.get(&schedule.schedule_id);
        let windows = present.map(|schedule| self.contracted(schedule, date)).unwrap_or_default();
        windows.into_iter().filter(|window| window.end > now).collect()
    }
}

/// Withdraws a date's pending tasks whose slots the schedule no longer has, and brings the others up to date. A slot
/// that has ended is past excusing. It says how many it withdrew.
pub fn withdraw(draft: &mut Draft<State>, by: &Actor, schedule: &Schedule, day: &mut DayOfWork) -> usize {
    let (now, id) = (draft.now(), schedule.schedule_id);
    let (wanted, mut withdrawn) = (draft.wanted(schedule, day.date, now), 0);
    let is_active = draft.schedules.get(&id).map(|it| it.is_active);
    let change = is_active.map_or("deleted", |is_active| if is_active { "edited" } else { "paused" });
    for task in day.tasks.iter_mut().filter(|task| task.status == Status::Pending) {
        match task.window().filter(|window| window.end > now) {
            Some(window) if wanted.contains(&window) => task.follow(draft, by, schedule),
            Some(_) => {
                *task = Task::clone(&end_unworked(draft, task.clone().excused(Excuse::Withdrawn(change), now)));
                withdrawn += 1;
            }
            None => {}
        }
    }
    // Those of a schedule that is paused or deleted end as excused, unless it is resumed.
    for standby in draft.standby_of(id).into_iter().filter(|_| is_active == Some(true)) {
        if standby.date == day.date && standby.window().end > now && !wanted.contains(&standby.window()) {
            draft.delete::<Standby>(standby.key());
        }
    }
    withdrawn
}

/// Generates a date's slots that have not ended and that nothing stands for. Unless `new_slots`, those are only the
/// ones that were withdrawn. It says how many tasks it made.
pub fn refill(
    draft: &mut Draft<State>,
    limits: &Limits,
    by: &Actor,
    (schedule, day): (&Schedule, &DayOfWork),
    new_slots: bool,
) -> Result<usize> {
    let Some(mut schedule) = draft.schedules.get(&schedule.schedule_id).map(|it| Schedule::clone(it)) else {
        return Ok(0);
    };
    let (latest, standby) =
        (day.tasks.iter().filter(|task| task.retried_as().is_none()), draft.standby_of(schedule.schedule_id));
    let withdrawn = |window| latest.clone().find(|task| task.window() == Some(window) && task.excuse().is_some());
    let is_covered = |window: Window| {
        let stands_for = |task: &Task| match task.outcome() {
            None | Some(Outcome::Completed) => task.window().is_some_and(|its| its.overlaps(window)),
            Some(_) => task.window() == Some(window) && task.excuse().is_none(),
        };
        latest.clone().any(stands_for) || standby.iter().any(|it| it.window() == window)
    };
    let (planned, mut windows) =
        (draft.to_generate(&schedule, day.date), draft.wanted(&schedule, day.date, draft.now()));
    windows.retain(|window| !is_covered(*window) && withdrawn(*window).map_or(new_slots, |_| planned.contains(window)));
    if windows.is_empty() {
        return Ok(0);
    }
    draft.require_room(limits, windows.len())?;
    let made = make_tasks(draft, by, &mut schedule, (day.date, day.marked.unwrap_or(0)), &windows);
    draft.put(schedule);
    // The occurrence is one piece of work, and the new task stands for it.
    for (new, old) in made.iter().filter_map(|new: &Arc<Task>| Some((new, withdrawn(new.window()?)?))) {
        let mut old = old.clone();
        old.ending.get_or_insert_default().retried_as = Some(new.task_id);
        draft.put(old);
    }
    Ok(made.len())
}
