//! Whether two schedules can really be open at one instant.
//!
//! The answer always comes from comparing the windows that generation would make. The rest of this file only
//! chooses the dates that are worth comparing.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use parking_lot::Mutex;
use taskyard_core::{Timestamp, effort};

use crate::{
    calendar::{Day, MINUTES_A_DAY},
    ids::ScheduleId,
    records::{Schedule, Slot, Timing, Window},
};

/// Weekdays, month lengths and so clock changes repeat every 28 years.
const CYCLE_DAYS: i32 = 28 * 365 + 7;
/// How far apart two dates can be whose slots meet: a night, and the widest gap between time zones.
const REACH_DAYS: i32 = 3;
const YEAR_DAYS: i32 = 366;

/// An instant at which both are open, on the earliest date that has one.
fn meeting(a: &Timing, b: &Timing, today: Day) -> Option<Timestamp> {
    let (first, last) = common_dates(a, b, today)?;
    effort::spend(2000);
    let (from, until) = (a.timezone.start_of(first - REACH_DAYS), a.timezone.end_of(last + REACH_DAYS));
    let mut changes: BTreeSet<Timestamp> = a.timezone.changes(from, until).collect();
    if a.timezone != b.timezone {
        changes.extend(b.timezone.changes(from, until));
    }
    let lead = |at: &Timestamp| a.timezone.offset_at(*at) - b.timezone.offset_at(*at);
    let leads: BTreeSet<i32> = changes.iter().chain([&from]).map(lead).collect();
    let come_within = |slack: i32| leads.iter().any(|lead| wall_clocks_meet(a, b, *lead, slack));

    let jump = |at: &Timestamp| {
        let before = *at - Duration::from_secs(1);
        [a, b].map(|timing| (timing.timezone.offset_at(*at) - timing.timezone.offset_at(before)).abs()).iter().sum()
    };
    let longest_jump = changes.iter().map(jump).max();
    // Slots that are apart on the wall clock can still be pushed together by a clock change.
    let always = come_within(0);
    if !always && !come_within(longest_jump?) {
        return None;
    }

    // Windows cost much more than dates, so they are compared only where the dates allow a meeting.
    let slack = 2 * longest_jump.unwrap_or(0);
    let mut gaps = BTreeSet::new();
    for (x, y) in slot_pairs(a, b) {
        gaps.extend(leads.iter().flat_map(|lead| day_gaps(x, y, *lead, slack)));
    }
    let (a_falls_on, b_falls_on) = (a.dates(), b.dates());
    let compare = |day: Day| {
        let near = a_falls_on(day) && gaps.iter().any(|gap| b_falls_on(day + *gap));
        near.then(|| meeting_on(a, b, day)).flatten()
    };
    if always {
        return first.through(last).find_map(compare);
    }
    let days = changes.iter().map(|at| a.timezone.day_of(*at)).flat_map(|day| (day - 2).through(day + 2));
    days.filter(|day| (first..=last).contains(day)).find_map(compare)
}

fn slot_pairs<'a>(a: &'a Timing, b: &'a Timing) -> impl Iterator<Item = (&'a Slot, &'a Slot)> {
    a.time_slots.iter().flat_map(move |x| b.time_slots.iter().map(move |y| (x, y)))
}

/// Remembers the answers of [`meeting`], so that a rule which was rehearsed off the writer is quick on it.
#[derive(Default)]
pub struct Meetings(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// The timing and the date that the answers are for.
    question: Option<(Timing, Day)>,
    answers: HashMap<ScheduleId, (Timing, Option<Timestamp>)>,
}

impl Meetings {
    pub(super) fn of(&self, one: &Schedule, other: &Schedule, today: Day) -> Option<Timestamp> {
        let (ours, theirs, mut known) = (&one.timing, &other.timing, self.0.lock());
        if known.question.as_ref().is_none_or(|(asked, day)| asked != ours || *day != today) {
            *known = Known { question: Some((ours.clone(), today)), answers: HashMap::new() };
        }
        match known.answers.get(&other.schedule_id) {
            Some((then, at)) if then == theirs => *at,
            _ => {
                let at = meeting(ours, theirs, today);
                known.answers.insert(other.schedule_id, (theirs.clone(), at));
                at
            }
        }
    }
}

/// The dates of `a` to look through. Where neither has a start, the past counts only if little future is left.
fn common_dates(a: &Timing, b: &Timing, today: Day) -> Option<(Day, Day)> {
    let ((a_first, a_last), (b_first, b_last)) = (a.bounds(), b.bounds());
    let last = a_last.unwrap_or(Day::MAX).min(b_last.map_or(Day::MAX, |last| last + REACH_DAYS));
    let first = a_first.max(b_first.map(|first| first - REACH_DAYS)).unwrap_or(today.min(last - YEAR_DAYS));
    let (first, last) = (first.max(today.min(last) - CYCLE_DAYS), last.min(first.max(today) + CYCLE_DAYS));
    (first <= last).then_some((first, last))
}

fn meeting_on(a: &Timing, b: &Timing, day: Day) -> Option<Timestamp> {
    let ours: Vec<Window> = a.windows(day).collect();
    if ours.is_empty() {
        return None;
    }
    let theirs = (day - REACH_DAYS).through(day + REACH_DAYS).flat_map(|day| b.windows(day));
    let shared = |x: &Window, y: Window| Some(x.start.max(y.start)).filter(|start| *start < x.end.min(y.end));
    theirs.flat_map(|y| ours.iter().filter_map(move |x| shared(x, y))).min()
}

/// Whether any two slots come within `slack` seconds of each other, while `a`'s clock is `lead` seconds ahead.
fn wall_clocks_meet(a: &Timing, b: &Timing, lead: i32, slack: i32) -> bool {
    slot_pairs(a, b).any(|(x, y)| day_gaps(x, y, lead, slack).any(|gap| a.weekdays(x).leads_to(gap, b.weekdays(y))))
}

/// The numbers of days by which `y` must follow `x` for them to meet on the wall clock.
fn day_gaps(x: &Slot, y: &Slot, lead: i32, slack: i32) -> impl Iterator<Item = i32> {
    effort::spend(2);
    let ((x_start, x_end), (y_start, y_end)) = (x.minutes(), y.minutes());
    (-REACH_DAYS..=REACH_DAYS).filter(move |gap| {
        let theirs = |minute: i32| (minute + gap * MINUTES_A_DAY) * 60 + lead;
        x_start * 60 - slack < theirs(y_end) && theirs(y_start) < x_end * 60 + slack
    })
}

/// The places of two slots of one schedule that overlap on the wall clock. Clock changes do not count here, or no
/// schedule could fill a night with slots.
pub(super) fn clashing_slots(timing: &Timing) -> Option<(usize, usize)> {
    let slots = &timing.time_slots;
    let first = timing.bounds().0.unwrap_or(timing.created_on.min(timing.end_date.unwrap_or(Day::MAX) - YEAR_DAYS));
    let clash = |x: &Slot, y: &Slot| {
        let gaps = day_gaps(x, y, 0, 0).filter(|gap| *gap == 0 || !timing.is_floating());
        gaps.filter(|gap| timing.weekdays(x).leads_to(*gap, timing.weekdays(y))).any(|gap| {
            first.through(first + 2 * YEAR_DAYS).any(|day| timing.falls_on(x, day) && timing.falls_on(y, day + gap))
        })
    };
    (0..slots.len()).flat_map(|j| (0..j).map(move |i| (i, j))).find(|&(i, j)| clash(&slots[i], &slots[j]))
}
