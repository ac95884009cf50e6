//! Making, changing and deleting schedules.

use std::{collections::BTreeSet, sync::Arc};

use taskyard_core::{Draft, Error, Limits, Result, Timestamp, diff, fields_of};

use super::{
    NewSchedule, Terms, TermsArgs,
    overlap::{self, Meetings},
    recurrence::Recurrence,
    standby,
    terms::keep_terms,
    turns::forget_delay,
    updates::ScheduleChange,
};
use crate::{
    Actor, CreateSchedule, FleetError, FleetEvent, Frequency, Schedule, ScheduleId, ScheduleUpdates, State, Timing, Tz,
    With,
    calendar::{MINUTES_A_DAY, Rule},
    emit,
    events::Deleted,
    task::{DEFAULT_ESTIMATE_MINUTES, DEFAULT_PRIORITY, packed},
    versions::{forget_version, note_edit},
};

impl CreateSchedule {
    /// The schedule that these arguments describe. `path` is what precedes their names in an error.
    pub fn build(self, id: ScheduleId, limits: &Limits, tz: &Tz, now: Timestamp, path: &str) -> Result<Schedule> {
        NewSchedule::from(self).build(id, limits, tz, now, path).map(|(schedule, _)| schedule)
    }
}

impl NewSchedule {
    fn build(self, id: ScheduleId, limits: &Limits, tz: &Tz, now: Timestamp, path: &str) -> Result<(Schedule, Terms)> {
        let With { released: args, added } = self.0;
        let timezone = args.timezone.unwrap_or_else(|| tz.clone());
        let mut timing = Timing {
            frequency: args.frequency,
            time_slots: args.time_slots,
            created_on: timezone.day_of(now),
            timezone,
            start_date: args.start_date,
            end_date: args.end_date,
            except_dates: args.except_dates.into_iter().flatten().collect(),
            day_of_month: args.day_of_month,
            used_on: BTreeSet::new(),
            spent: false,
        };
        let terms = Terms::none(id).changed(added, &mut timing, now, path)?;
        let recurrence = Recurrence { timing: &timing, rule: terms.rule.as_ref() };
        check(recurrence, limits, path)?;
        let is_active = args.is_active.unwrap_or(true);
        let schedule = Schedule {
            schedule_id: id,
            zone_id: args.zone_id,
            task_type: args.task_type,
            priority: args.task_type.priority(args.priority.unwrap_or(DEFAULT_PRIORITY)),
            estimated_duration: args.estimated_duration.unwrap_or(DEFAULT_ESTIMATE_MINUTES),
            is_active,
            next_turn: recurrence.first_turn(now).filter(|_| is_active),
            timing,
            created_by: Actor::system().named(args.created_by.as_deref()).name,
            created_at: now,
            updated_at: now,
        };
        Ok((schedule, terms))
    }

    /// Puts the schedule on a draft that will not be committed, as made at `made_at`, for a preview of it.
    pub fn try_out(
        self,
        draft: &mut Draft<State>,
        limits: &Limits,
        (id, tz, made_at): (ScheduleId, &Tz, Timestamp),
    ) -> Result<Arc<Schedule>> {
        let (schedule, terms) = self.build(id, limits, tz, made_at, "draft.")?;
        set_terms(draft, &schedule, terms, "draft.")?;
        Ok(draft.put(schedule))
    }
}

impl Terms {
    /// These terms with what `args` gives. A rule gets its start from `timing`, which is given one if it has none.
    fn changed(self, args: TermsArgs, timing: &mut Timing, now: Timestamp, path: &str) -> Result<Self> {
        let invalid = |name: &str, problem: &str| Err(Error::invalid(format_args!("{path}{name}"), problem));
        let pattern = args.rrule.or_else(|| self.rule.as_ref().map(|rule| rule.pattern.clone()));
        if pattern.as_ref().is_some_and(|pattern| pattern.nearest_frequency() != timing.frequency) {
            return invalid("frequency", "rrule takes its place. Give one of the two.");
        }
        if pattern.is_some() && timing.day_of_month.is_some() {
            return invalid("day_of_month", "it does not go with rrule. Put it in the rule, as BYMONTHDAY.");
        }
        let rule = pattern.map(|pattern| {
            let start = *timing.start_date.get_or_insert(timing.timezone.day_of(now));
            Arc::new(Rule::new(pattern, start, &timing.timezone))
        });
        let overrides = args.overrides.unwrap_or(self.overrides_since.is_some());
        if overrides && timing.is_floating() {
            return invalid("start_date", "a once schedule that overrides needs its date. Give it.");
        }
        let metadata = args.metadata.map(|data| (!data.is_empty()).then(|| packed::pack(Arc::new(data))));
        Ok(Self {
            rule,
            overrides_since: overrides.then(|| self.overrides_since.unwrap_or(now)),
            after: args.after.map_or(self.after, |after| after.0),
            requires: args.requires.map_or(self.requires, BTreeSet::from_iter),
            metadata: metadata.unwrap_or(self.metadata),
            ..self
        })
    }
}

fn check(timing: Recurrence, limits: &Limits, path: &str) -> Result<()> {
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
    if timing.rule.is_some() && timing.dates_from(timing.anchor()).next().is_none() {
        let start = timing.anchor();
        let advice = "Check its parts against each other, against end_date, and against the slots' days.";
        return invalid("rrule", &format!("it never occurs from {start} on. {advice}"));
    }
    if let Some((first, second)) = overlap::clashing_slots(timing) {
        let problem = format!("it overlaps time_slots[{first}]. Join them, or give them different times or days.");
        return invalid(&format!("time_slots[{second}]"), &problem);
    }
    Ok(())
}

fn set_terms(draft: &mut Draft<State>, schedule: &Schedule, terms: Terms, path: &str) -> Result<()> {
    if let Some(after) = terms.after {
        draft.check_after(schedule, after, path)?;
    }
    keep_terms(draft, terms);
    Ok(())
}

impl State {
    /// Refuses an active schedule that can meet another of its zone, unless one overrides or follows the other.
    pub fn require_no_overlap(&self, schedule: &Schedule, now: Timestamp) -> Result<(), FleetError> {
        self.require_no_meeting(schedule, now, &Meetings::default())
    }

    fn require_no_meeting(&self, schedule: &Schedule, now: Timestamp, meetings: &Meetings) -> Result<(), FleetError> {
        let (id, tz, overrides) =
            (schedule.schedule_id, &schedule.timing.timezone, |id| self.overrides_since(id).is_some());
        let is_rival = |other| other != id && overrides(other) == overrides(id) && !self.are_ordered(id, other);
        let conflict = self
            .schedules_in(&schedule.zone_id)
            .filter(|other| schedule.is_active && other.is_active && is_rival(other.schedule_id))
            .find_map(|other| Some((other, meetings.of(self, schedule, other, tz.day_of(now))?)));
        conflict.map_or(Ok(()), |(other, at)| Err(FleetError::Overlap { other: other.schedule_id, at: tz.local(at) }))
    }
}

pub fn create_schedule(
    draft: &mut Draft<State>,
    limits: &Limits,
    tz: &Tz,
    args: CreateSchedule,
) -> Result<Arc<Schedule>> {
    create_rehearsed(draft, limits, tz, args.into(), &Meetings::default())
}

pub fn create_rehearsed(
    draft: &mut Draft<State>,
    limits: &Limits,
    tz: &Tz,
    args: NewSchedule,
    meetings: &Meetings,
) -> Result<Arc<Schedule>> {
    let (schedule, terms) = args.build(ScheduleId(draft.ordered_id()), limits, tz, draft.now(), "")?;
    draft.require_zone(&schedule.zone_id)?;
    if draft.schedules.len() >= limits.schedules {
        return Err(Error::limit("schedules", limits.schedules, "The tenant has too many schedules. Delete some."));
    }
    set_terms(draft, &schedule, terms, "")?;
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
    update_rehearsed(draft, limits, id, updates.into(), &Meetings::default())
}

impl Timing {
    fn updated(&self, updates: &ScheduleUpdates) -> Self {
        use crate::ScheduleField::{DayOfMonth, EndDate, StartDate};

        let kept = |field| !updates.clear.iter().flatten().any(|cleared| *cleared == field);
        Self {
            start_date: updates.start_date.or(self.start_date.filter(|_| kept(StartDate))),
            end_date: updates.end_date.or(self.end_date.filter(|_| kept(EndDate))),
            day_of_month: updates.day_of_month.or(self.day_of_month.filter(|_| kept(DayOfMonth))),
            frequency: updates.frequency.unwrap_or(self.frequency),
            time_slots: updates.time_slots.as_ref().unwrap_or(&self.time_slots).clone(),
            timezone: updates.timezone.as_ref().unwrap_or(&self.timezone).clone(),
            except_dates: updates.except_dates.clone().map_or_else(|| self.except_dates.clone(), BTreeSet::from_iter),
            ..self.clone()
        }
    }
}

pub fn update_rehearsed(
    draft: &mut Draft<State>,
    limits: &Limits,
    id: ScheduleId,
    With { released: updates, added }: ScheduleChange,
    meetings: &Meetings,
) -> Result<Arc<Schedule>> {
    let (old, was, now) = (draft.schedule(id)?.clone(), draft.terms_of(id), draft.now());
    if updates == ScheduleUpdates::default() && added == TermsArgs::default() {
        return Err(Error::invalid("updates", "it is empty. Give a field to change, such as is_active or time_slots."));
    }
    let (fields, mut timing) = (draft.fields_of(&old), old.timing.updated(&updates));
    // Each of frequency and rrule takes the other's place.
    if let Some(pattern) = &added.rrule {
        timing.frequency = updates.frequency.unwrap_or(pattern.nearest_frequency());
        timing.day_of_month = updates.day_of_month;
    }
    let kept = Terms { rule: was.rule.clone().filter(|_| updates.frequency.is_none()), ..was.clone() };
    let mut terms = kept.changed(added, &mut timing, now, "updates.")?;
    let retimed = timing != old.timing || terms.rule != was.rule;
    if retimed {
        if timing.frequency != Frequency::Once {
            timing.used_on.clear();
        }
        timing.spent = !timing.used_on.is_empty();
        check(Recurrence { timing: &timing, rule: terms.rule.as_ref() }, limits, "updates.")?;
    }
    let (is_active, starts_afresh) = (updates.is_active.unwrap_or(old.is_active), retimed || !old.is_active);
    let mut next_turn = old.next_turn;
    if starts_afresh {
        next_turn = Recurrence { timing: &timing, rule: terms.rule.as_ref() }.first_turn(now);
        terms.overrides_since = terms.overrides_since.map(|_| now);
        forget_delay(draft, id);
    }
    let schedule = Schedule {
        priority: old.task_type.priority(updates.priority.unwrap_or(old.priority)),
        estimated_duration: updates.estimated_duration.unwrap_or(old.estimated_duration),
        is_active,
        next_turn: next_turn.filter(|_| is_active),
        timing,
        updated_at: now,
        ..Schedule::clone(&old)
    };
    let (reordered, reranked) = (terms.after != was.after, terms.overrides_since != was.overrides_since);
    set_terms(draft, &schedule, terms, "updates.")?;
    if starts_afresh || reordered || reranked {
        draft.require_no_meeting(&schedule, now, meetings)?;
    }
    // Those that follow it may have shared a window with what it followed.
    for follower in draft.schedules_in(&old.zone_id) {
        if reordered && draft.predecessors(follower.schedule_id).any(|before| before == id) {
            draft.require_no_overlap(follower, now)?;
        }
    }
    let changes = diff(&fields, &draft.fields_of(&schedule));
    note_edit(draft, (&*old, &schedule), changes, (&schedule).into(), FleetEvent::ScheduleEdited);
    let schedule = draft.put(schedule);
    standby::review(draft, &schedule.zone_id);
    Ok(schedule)
}

/// Deletes a schedule, and leaves its tasks. Those that followed it now follow what it followed.
pub fn delete_schedule(draft: &mut Draft<State>, id: ScheduleId) -> Result<Arc<Schedule>> {
    let (schedule, after) = (draft.schedule(id)?.clone(), draft.terms_of(id).after);
    let was = fields_of(&draft.fields_of(&schedule));
    emit(draft, FleetEvent::ScheduleDeleted(Deleted { of: (&*schedule).into(), was }));
    for other in draft.schedules_in(&schedule.zone_id).cloned().collect::<Vec<_>>() {
        let terms = draft.terms_of(other.schedule_id);
        if terms.after == Some(id) {
            let fields = draft.fields_of(&other);
            keep_terms(draft, Terms { after, ..terms });
            let changes = diff(&fields, &draft.fields_of(&other));
            note_edit(draft, (&*other, &*other), changes, (&*other).into(), FleetEvent::ScheduleEdited);
            draft.put(Schedule { updated_at: draft.now(), ..Schedule::clone(&other) });
        }
    }
    forget_version::<Schedule>(draft, &id.to_string());
    forget_delay(draft, id);
    keep_terms(draft, Terms::none(id));
    draft.delete::<Schedule>(id.to_string());
    standby::review(draft, &schedule.zone_id);
    Ok(schedule)
}
