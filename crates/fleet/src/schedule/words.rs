//! What the reply to a create or an edit tells of a schedule, so that a misreading shows before a robot acts on it.

use schemars::JsonSchema;
use serde::Serialize;
use taskyard_core::{Timestamp, effort};

use crate::{
    calendar::{Day, Frequency, Weekdays, day_in_words, listed},
    records::{Schedule, Slot, Timing},
    state::State,
};

const NEXT_DATES: usize = 3;
/// The search for them gives up after this.
const SEARCH_STEPS: u64 = 4_000_000;
/// Beyond this many, slots are only counted.
const SLOTS_TOLD: usize = 6;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct InWords {
    /// When it runs, in words. Check that it is what was meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<String>,
    /// Its next three dates that are not closed or displaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_dates: Option<Vec<Day>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<String>>,
}

impl Timing {
    fn day_of_month(&self) -> i8 {
        self.day_of_month.unwrap_or_else(|| self.anchor().day_of_month())
    }

    fn dates_in_words(&self) -> String {
        match (&self.rule, self.frequency, self.bounds().0) {
            (Some(rule), ..) => rule.in_words(),
            (_, Frequency::Daily, _) => "every day".into(),
            (_, Frequency::Weekly, _) => "every week".into(),
            (_, Frequency::Monthly, _) => format!("every month on {}", day_in_words(self.day_of_month())),
            (_, Frequency::Once, Some(day)) => format!("once, on {day}"),
            (_, Frequency::Once, None) => "once, on the next date that is generated".into(),
        }
    }

    fn slot_in_words(&self, slot: &Slot) -> String {
        let (times, days) = (format!("{}–{}", slot.start, slot.end), self.weekdays(slot));
        let moves = self.rule.is_none() && matches!(self.frequency, Frequency::Monthly | Frequency::Once);
        match days {
            Weekdays::ALL => times,
            _ if moves => format!("{times} on the first {} on or after that", days.in_words("or")),
            _ => format!("{times} on {}", days.in_words("and")),
        }
    }

    fn in_words(&self) -> String {
        let slots = match &self.time_slots[..] {
            many if many.len() > SLOTS_TOLD => format!("in {} slots", many.len()),
            few => listed(few.iter().map(|slot| self.slot_in_words(slot)), "and"),
        };
        let mut words = format!("{}, {slots}, {} time", self.dates_in_words(), self.timezone);
        if self.frequency != Frequency::Once {
            let (first, last) = self.bounds();
            words.extend(first.map(|day| format!(", from {day}")));
            words.extend(last.map(|day| format!(", until {day}")));
        }
        words
    }

    /// `monthly` with `days` moves a date forward, which at the end of a month is rarely what was meant.
    fn spills_over(&self) -> Option<String> {
        let is_late = self.rule.is_none() && self.frequency == Frequency::Monthly;
        let is_late = is_late && !(1..=22).contains(&self.day_of_month());
        let days =
            self.time_slots.iter().filter_map(|slot| slot.days).find(|days| is_late && *days != Weekdays::ALL)?;
        Some(format!(
            "Some dates move into the next month. For the last {} of the month, use rrule \
             \"FREQ=MONTHLY;BYDAY={};BYSETPOS=-1\".",
            days.in_words("or"),
            days.in_a_rule()
        ))
    }
}

impl State {
    pub fn in_words(&self, schedule: &Schedule, now: Timestamp) -> InWords {
        let (timing, estimate) = (&schedule.timing, schedule.estimated_duration);
        let to_come = |day: &Day| self.to_generate(schedule, *day).iter().any(|window| window.end > now);
        let first = timing.timezone.day_of(now) - i32::from(!timing.is_floating());
        // A schedule may be closed or displaced for ever, so the search has an end.
        let dates = timing.dates_from(first).take(if schedule.is_active { 400 } else { 0 });
        let wanted = if timing.is_floating() { 1 } else { NEXT_DATES };
        let mut next_dates = Vec::new();
        let search = || dates.filter(to_come).take(wanted).for_each(|day| next_dates.push(day));
        let (searched, spent) = effort::within(Box::new(|spent| spent.steps <= SEARCH_STEPS), search);
        effort::spend(spent.steps as usize);

        let too_short = timing.time_slots.iter().filter_map(|slot| {
            let (start, end) = slot.minutes();
            let (times, length) = (format!("{}–{}", slot.start, slot.end), end.abs_diff(start));
            (length < estimate).then(|| {
                format!(
                    "The slot {times} lasts {length} minutes, and the work takes {estimate}, so it will end late. \
                     Lengthen the slot, or lower estimated_duration."
                )
            })
        });
        let mut warnings: Vec<_> = too_short.take(SLOTS_TOLD).chain(timing.spills_over()).collect();
        if schedule.is_active && next_dates.is_empty() && searched.is_some() {
            warnings.push("It has no date to come. Check its dates, and its zone's closures and overrides.".into());
        }
        InWords {
            runs: Some(format!("{} {}.", if schedule.is_active { "Runs" } else { "Would run" }, timing.in_words())),
            next_dates: Some(next_dates),
            warnings: Some(warnings).filter(|warnings| !warnings.is_empty()),
        }
    }
}
