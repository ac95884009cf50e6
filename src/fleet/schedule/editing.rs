//! Making, changing and deleting schedules.

use std::{collections::BTreeSet, sync::Arc};

use crate::base::{Draft, Error, Limits, Result, Timestamp, diff, fields_of};
use crate::fleet::{
    Actor, CreateSchedule, FleetError, FleetEvent, Frequency, Schedule, ScheduleId, ScheduleUpdates, State, Timing, Tz,
    calendar::MINUTES_A_DAY,
    emit,
    events::Deleted,
    schedule::overlap::{self, Meetings},
    task::{DEFAULT_ESTIMATE_MINUTES, DEFAULT_PRIORITY},
    versions::{forget_version, note_edit},
};

impl CreateSchedule {
    /// The schedule that these arguments describe. `path` is what precedes their names in an error.
    pub fn build(self, id: ScheduleId, limits: &Limits, tz: &Tz, now: Timestamp, path: &str) -> Result<Schedule> {
        let timezone = self.timezone.unwrap_or_else(|| tz.clone());
        let timing = Timing {
            frequency: self.frequency,
            time_slots: self.time_slots,
            created_on: timezone.day_of(now),
            timezone,
            start_date: self.start_date,
            end_date: self.end_date,
            except_dates: self.except_dates.into_iter().flatten().collect(),
            day_of_month: self.day_of_month,
            used_on: BTreeSet::new(),
            spent: false,
        };
        check(&timing, limits, path)?;
        let is_active = self.is_active.unwrap_or(true);
        Ok(Schedule {
            schedule_id: id,
            zone_id: self.zone_id,
            task_type: self.task_type,
            priority: self.task_type.priority(self.priority.unwrap_or(DEFAULT_PRIORITY)),
            estimated_duration: self.estimated_duration.unwrap_or(DEFAULT_ESTIMATE_MINUTES),
            is_active,
            next_turn: timing.first_turn(now).filter(|_| is_active),
            timing,
            created_by: Actor::system().named(self.created_by.as_deref()).name,
            created_at: now,
            updated_at: now,
        })
    }
}

fn check(timing: &Timing, limits: &Limits, path: &str) -> Result<()> {
    let invalid = |name: &str, problem: &str| Err(Error::invalid(format_args!("{path}{name}"), problem));
    let slots = &timing.time_slots;
    if slots.is_empty() {
        return invalid("time_slots", r#"give at least one, such as {"start": "08:00", "end": "10:00"}."#);
    }
    if slots.len() > limits.slots_per_schedule {
        let problem = format!("{path}time_slots has {} slots.", slots.len());
        return Err(Error::limit("slots_per_schedule", limits.slots_per_schedule, problem));
    }
    for (place, slot) in slots.iter().enumerate() {
        if slot.start.minute_of_day() == MINUTES_A_DAY {
            return invalid(&format!("time_slots[{place}].start"), "24:00 can only end a slot. Use 00:00.");
        }
        if slot.start == slot.end {
            let problem = "it equals the start. Give another time; a whole day is 00:00 to 24:00.";
            return invalid(&format!("time_slots[{place}].end"), problem);
        }
    }
    if let (Some(start), Some(end)) = (timing.start_date, timing.end_date)
        && end < start
    {
        return invalid("end_date", &format!("{end} is before start_date, {start}. Give that date or a later one."));
    }
    if timing.day_of_month == Some(0) {
        return invalid("day_of_month", "0 is no day. Use 1 to 31, or -1 for the last.");
    }
    if let Some((first, second)) = overlap::clashing_slots(timing) {
        let problem = format!("it overlaps time_slots[{first}]. Join them, or give them different times or days.");
        return invalid(&format!("time_slots[{second}]"), &problem);
    }
    Ok(())
}

impl State {
    /// Refuses an active schedule that can meet another of its zone.
    pub fn require_no_overlap(&self, schedule: &Schedule, now: Timestamp) -> Result<(), FleetError> {
        self.require_no_meeting(schedule, now, &Meetings::default())
    }

    fn require_no_meeting(&self, schedule: &Schedule, now: Timestamp, meetings: &Meetings) -> Result<(), FleetError> {
        let tz = &schedule.timing.timezone;
        let conflict = self
            .schedules_in(&schedule.zone_id)
            .filter(|other| schedule.is_active && other.is_active && other.schedule_id != schedule.schedule_id)
            .find_map(|other| Some((other, meetings.of(&schedule.timing, other, tz.day_of(now))?)));
        conflict.map_or(Ok(()), |(other, at)| Err(FleetError::Overlap { other: other.schedule_id, at: tz.local(at) }))
    }
}

pub fn create_schedule(
    draft: &mut Draft<State>,
    limits: &Limits,
    tz: &Tz,
    args: CreateSchedule,
) -> Result<Arc<Schedule>> {
    create_rehearsed(draft, limits, tz, args, &Meetings::default())
}

pub(crate) fn create_rehearsed(
    draft: &mut Draft<State>,
    limits: &Limits,
    tz: &Tz,
    args: CreateSchedule,
    meetings: &Meetings,
) -> Result<Arc<Schedule>> {
    let schedule = args.build(ScheduleId(draft.ordered_id()), limits, tz, draft.now(), "")?;
    draft.require_zone(&schedule.zone_id)?;
    if draft.schedules.len() >= limits.schedules {
        return Err(Error::limit("schedules", limits.schedules, "The tenant has too many schedules. Delete some."));
    }
    draft.require_no_meeting(&schedule, draft.now(), meetings)?;
    emit(draft, FleetEvent::ScheduleCreated((&schedule).into()));
    Ok(draft.put(schedule))
}

/// Changes a schedule. The tasks that it has generated stay as they are.
pub fn update_schedule(
    draft: &mut Draft<State>,
    limits: &Limits,
    id: ScheduleId,
    updates: ScheduleUpdates,
) -> Result<Arc<Schedule>> {
    update_rehearsed(draft, limits, id, updates, &Meetings::default())
}

pub(crate) fn update_rehearsed(
    draft: &mut Draft<State>,
    limits: &Limits,
    id: ScheduleId,
    updates: ScheduleUpdates,
    meetings: &Meetings,
) -> Result<Arc<Schedule>> {
    use crate::fleet::ScheduleField::{DayOfMonth, EndDate, StartDate};

    let (old, now) = (draft.schedule(id)?.clone(), draft.now());
    if updates == ScheduleUpdates::default() {
        return Err(Error::invalid("updates", "it is empty. Give a field to change, such as is_active or time_slots."));
    }
    let kept = |field| !updates.clear.iter().flatten().any(|cleared| *cleared == field);
    let was = &old.timing;
    let mut timing = Timing {
        start_date: updates.start_date.or(was.start_date.filter(|_| kept(StartDate))),
        end_date: updates.end_date.or(was.end_date.filter(|_| kept(EndDate))),
        day_of_month: updates.day_of_month.or(was.day_of_month.filter(|_| kept(DayOfMonth))),
        frequency: updates.frequency.unwrap_or(was.frequency),
        time_slots: updates.time_slots.unwrap_or_else(|| was.time_slots.clone()),
        timezone: updates.timezone.unwrap_or_else(|| was.timezone.clone()),
        except_dates: updates.except_dates.map_or_else(|| was.except_dates.clone(), BTreeSet::from_iter),
        ..was.clone()
    };
    let retimed = timing != *was;
    if retimed {
        if timing.frequency != Frequency::Once {
            timing.used_on.clear();
        }
        timing.spent = !timing.used_on.is_empty();
        check(&timing, limits, "updates.")?;
    }
    let is_active = updates.is_active.unwrap_or(old.is_active);
    let starts_afresh = retimed || !old.is_active;
    let schedule = Schedule {
        priority: old.task_type.priority(updates.priority.unwrap_or(old.priority)),
        estimated_duration: updates.estimated_duration.unwrap_or(old.estimated_duration),
        is_active,
        next_turn: if starts_afresh { timing.first_turn(now) } else { old.next_turn }.filter(|_| is_active),
        timing,
        updated_at: now,
        ..Schedule::clone(&old)
    };
    if starts_afresh {
        draft.require_no_meeting(&schedule, now, meetings)?;
    }
    let changes = diff(&old.fields(), &schedule.fields());

    note_edit(draft, (&*old, &schedule), changes, (&schedule).into(), FleetEvent::ScheduleEdited);
    Ok(draft.put(schedule))
}

/// Deletes a schedule, and leaves its tasks.
pub fn delete_schedule(draft: &mut Draft<State>, id: ScheduleId) -> Result<Arc<Schedule>> {
    let schedule = draft.schedule(id)?.clone();
    emit(draft, FleetEvent::ScheduleDeleted(Deleted { of: (&*schedule).into(), was: fields_of(&schedule.fields()) }));
    forget_version::<Schedule>(draft, &id.to_string());
    draft.delete::<Schedule>(id.to_string());
    Ok(schedule)
}
