//! From schedules to tasks: on request, by the timer, and as a preview.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::base::{Draft, Limits, Record, Result, Timestamp};
use crate::fleet::{
    Actor, Day, FleetEvent, Frequency, GenerationFacts, Schedule, ScheduleId, State, Task, TaskId, Turn, Window,
    calendar::minutes, emit, task::life,
};

/// As long as an idempotency key lasts.
const UNREPORTED_MINUTES: u32 = 24 * 60;
/// How long the timer leaves a schedule whose tasks the tenant has no room for.
const FULL_PAUSE_MINUTES: u32 = 5;

/// Says, for ever, that a schedule has been generated for a date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generated {
    pub date: Day,
    pub schedule_id: ScheduleId,
    pub tasks: usize,
}

impl Generated {
    /// What the keys of one date begin with.
    pub fn prefix(date: Day) -> String {
        format!("{date}/")
    }

    pub fn key_of(date: Day, schedule: ScheduleId) -> String {
        format!("{date}/{schedule}")
    }
}

impl Record for Generated {
    const KIND: &'static str = "fleet_generated";

    fn key(&self) -> String {
        Self::key_of(self.date, self.schedule_id)
    }

    fn is_live(&self) -> bool {
        false
    }
}

/// What the steps of a large generation have made, until the call that finishes the date reports it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unreported {
    pub date: Day,
    pub tasks: usize,
    /// The first page of them.
    pub first: Vec<TaskId>,
    pub expires_at: Timestamp,
}

impl Record for Unreported {
    const KIND: &'static str = "fleet_generated_unreported";

    fn key(&self) -> String {
        self.date.to_string()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

/// The schedules that have been generated for one date, and how many tasks each made.
pub type Marks = BTreeMap<ScheduleId, usize>;

impl State {
    /// The slots for which generating `day` makes tasks, if it has not been generated. Generation, the timer and the
    /// preview all ask here.
    pub fn planned(&self, schedule: &Schedule, day: Day) -> Vec<Window> {
        let mut windows: Vec<Window> = schedule.timing.windows(day).collect();
        if windows.is_empty() || !schedule.is_active || self.is_held(schedule, day) {
            return Vec::new();
        }
        windows.sort();
        windows
    }

    /// How many slots [`State::planned`] has, without working out their instants.
    fn count_planned(&self, schedule: &Schedule, day: Day) -> usize {
        let slots = schedule.timing.time_slots.iter().filter(|slot| schedule.timing.falls_on(slot, day));
        if schedule.is_active && !self.is_held(schedule, day) { slots.count() } else { 0 }
    }

    /// The schedules that have tasks to make for `day`, in steps of about `size` tasks, and how many tasks that is.
    /// There are no steps if one commit will do, or if it will be refused.
    pub(crate) fn generation_steps(
        &self,
        limits: &Limits,
        day: Day,
        marks: &Marks,
        size: usize,
    ) -> (Vec<Vec<ScheduleId>>, usize) {
        let (mut steps, mut total) = (Vec::<Vec<_>>::new(), 0);
        for schedule in self.schedules().filter(|schedule| !marks.contains_key(&schedule.schedule_id)) {
            let tasks = self.count_planned(schedule, day);
            if tasks > 0 {
                match steps.get_mut(total / size) {
                    Some(step) => step.push(schedule.schedule_id),
                    None => steps.push(vec![schedule.schedule_id]),
                }
                total += tasks;
            }
        }
        (if total > size && self.require_room(limits, total).is_ok() { steps } else { Vec::new() }, total)
    }

    fn is_held(&self, schedule: &Schedule, day: Day) -> bool {
        self.settings.closed_dates.contains(&day) || !self.is_zone_active(&schedule.zone_id)
    }

    /// The schedule whose turn with the timer has come, and the dates that it may have slots left on.
    pub fn next_in_turn(&self, now: Timestamp) -> Option<(Arc<Schedule>, Vec<Day>)> {
        let (_, id) = self.schedule_turns.get_min().filter(|(at, _)| self.settings.auto_generate && *at <= now)?;
        let schedule = self.schedules.get(id)?;
        let first = schedule.next_turn?.day;
        let today = schedule.timing.timezone.day_of(now).max(first);
        // After downtime, last night's slot may still be open.
        Some((schedule.clone(), first.max(today - 1).through(today).collect()))
    }
}

/// Makes a schedule's tasks for one date, and notes on `schedule` if that uses it up.
fn make_tasks(
    draft: &mut Draft<State>,
    by: &Actor,
    schedule: &mut Schedule,
    date: Day,
    windows: &[Window],
) -> Vec<Arc<Task>> {
    draft.put_cold(Generated { date, schedule_id: schedule.schedule_id, tasks: windows.len() });
    if schedule.timing.frequency == Frequency::Once {
        schedule.timing.used_on.insert(date);
        schedule.timing.spent |= schedule.timing.is_floating();
    }
    let make = |window: &Window| {
        let id = TaskId(draft.ordered_id());
        let task = Task {
            priority: schedule.priority,
            scheduled_start: Some(window.start),
            scheduled_end: Some(window.end),
            estimated_duration: Some(schedule.estimated_duration),
            schedule_id: Some(schedule.schedule_id),
            generated_for: Some(date),
            ..Task::new(id, schedule.zone_id.clone(), schedule.task_type, by, draft.now())
        };
        life::enqueue(draft, task, by)
    };
    windows.iter().map(make).collect()
}

/// Generates one date for every active schedule. It returns the new tasks, and how many earlier calls had made.
pub fn generate(
    draft: &mut Draft<State>,
    limits: &Limits,
    by: &Actor,
    date: Day,
    marks: &Marks,
) -> Result<(Vec<Arc<Task>>, usize)> {
    finish_generating(draft, limits, by, date, marks, 0)
}

/// The same after steps that made `unreported` tasks, which count as this call's.
pub(crate) fn finish_generating(
    draft: &mut Draft<State>,
    limits: &Limits,
    by: &Actor,
    date: Day,
    marks: &Marks,
    unreported: usize,
) -> Result<(Vec<Arc<Task>>, usize)> {
    let (mut marked, mut unmarked) = (0_usize, Vec::new());
    for schedule in draft.schedules().filter(|schedule| schedule.is_active) {
        match marks.get(&schedule.schedule_id) {
            Some(tasks) => marked += tasks,
            None => unmarked.push(schedule.clone()),
        }
    }
    let (made, skipped) = (generate_for(draft, limits, by, date, unmarked)?, marked.saturating_sub(unreported));
    if unreported > 0 {
        draft.delete_cold::<Unreported>(date.to_string());
    }
    emit(draft, FleetEvent::TasksGenerated(GenerationFacts { date, generated: unreported + made.len(), skipped }));
    Ok((made, skipped))
}

/// One step of a large generation: it generates `date` for schedules that have no mark, and adds to `earlier`.
pub(crate) fn generate_step(
    draft: &mut Draft<State>,
    limits: &Limits,
    by: &Actor,
    date: Day,
    unmarked: &[ScheduleId],
    earlier: Option<Unreported>,
) -> Result<Vec<Arc<Task>>> {
    let schedules = unmarked.iter().filter_map(|id| draft.schedules.get(id).cloned()).collect();
    let made = generate_for(draft, limits, by, date, schedules)?;
    if !made.is_empty() {
        let (tasks, mut first) = earlier.map(|earlier| (earlier.tasks, earlier.first)).unwrap_or_default();
        first.extend(made.iter().map(|task| task.task_id).take(limits.page_size.saturating_sub(first.len())));
        let expires_at = draft.now() + minutes(UNREPORTED_MINUTES);
        draft.put_cold(Unreported { date, tasks: tasks + made.len(), first, expires_at });
    }
    Ok(made)
}

fn generate_for(
    draft: &mut Draft<State>,
    limits: &Limits,
    by: &Actor,
    date: Day,
    schedules: Vec<Arc<Schedule>>,
) -> Result<Vec<Arc<Task>>> {
    draft.require_room(limits, schedules.iter().map(|schedule| draft.count_planned(schedule, date)).sum())?;
    let mut made = Vec::new();
    for old in schedules {
        let windows = draft.planned(&old, date);
        if windows.is_empty() {
            continue;
        }
        let mut schedule = Schedule::clone(&old);
        made.extend(make_tasks(draft, by, &mut schedule, date, &windows));
        if schedule != *old {
            schedule.next_turn.take_if(|_| schedule.timing.spent);
            draft.put(schedule);
        }
    }
    Ok(made)
}

/// The timer's visit to a schedule: it makes the slots of `days` that have not ended, leaving out the dates in `done`,
/// and books the next visit. If the tenant has no room, it returns the refusal and comes back soon.
pub fn take_turn(
    draft: &mut Draft<State>,
    limits: &Limits,
    schedule: &Schedule,
    days: &[Day],
    done: &[Day],
) -> (Vec<Arc<Task>>, Result<()>) {
    let (now, by, mut schedule, mut made) = (draft.now(), Actor::system(), schedule.clone(), Vec::new());
    for &day in days.iter().filter(|day| !done.contains(day)) {
        let mut windows = draft.planned(&schedule, day);
        windows.retain(|window| window.end > now);
        if windows.is_empty() {
            continue;
        }
        if let Err(full) = draft.require_room(limits, windows.len()) {
            schedule.next_turn = Some(Turn { day, at: now + minutes(FULL_PAUSE_MINUTES) });
            draft.put(schedule);
            return (made, Err(full));
        }
        made.extend(make_tasks(draft, &by, &mut schedule, day, &windows));
    }
    let Some(&today) = days.last() else { return (made, Ok(())) };
    // A date that is closed, or a zone that is inactive, may have opened by the time that the next slot does.
    let is_held = draft.is_held(&schedule, today);
    let next_slot = is_held.then(|| schedule.timing.first_turn(now)).flatten().filter(|turn| turn.at > now);
    schedule.next_turn = next_slot.or_else(|| schedule.timing.turn_after(today));
    draft.put(schedule);
    (made, Ok(()))
}
