//! A rule in plain English, so that whoever wrote it can see whether it is what they meant.

use chrono::Month;
use rrule::{Frequency, NWeekday, Weekday};

use super::Rule;
use crate::calendar::Weekdays;

const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// `a, b and c`, or with another `last` word.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, last: &str) -> String {
    match &Vec::from_iter(items)[..] {
        [earlier @ .., end] if !earlier.is_empty() => format!("{} {last} {end}", earlier.join(", ")),
        one => one.concat(),
    }
}

/// `1st`, or for -1 `last` and for -2 `2nd last`.
fn ordinal(place: i32) -> String {
    let suffix = match (place.abs() % 100, place.abs() % 10) {
        (11..=13, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    };
    match place {
        -1 => "last".into(),
        ..0 => format!("{}{suffix} last", -place),
        _ => format!("{place}{suffix}"),
    }
}

/// A day of the month.
pub(crate) fn day_in_words(day: i8) -> String {
    format!("the {}{}", ordinal(day.into()), if day < 0 { " day" } else { "" })
}

impl Weekdays {
    pub fn in_words(self, last: &str) -> String {
        listed(self.numbers().map(|number| DAYS[usize::from(number) - 1].to_owned()), last)
    }
}

impl Rule {
    /// Such as `every 3 months on the last Friday`.
    pub fn in_words(&self) -> String {
        let pattern = self.spelt_out();
        let unit = match pattern.frequency {
            Frequency::Yearly => "year",
            Frequency::Monthly => "month",
            Frequency::Weekly => "week",
            _ => "day",
        };
        let mut words = match pattern.interval {
            1 => format!("every {unit}"),
            count => format!("every {count} {unit}s"),
        };
        let name = |day: Weekday| DAYS[day.num_days_from_monday() as usize];
        let weekdays = pattern.weekdays.iter().map(|day| match *day {
            NWeekday::Every(day) => name(day).to_owned(),
            NWeekday::Nth(place, day) => format!("the {} {}", ordinal(place.into()), name(day)),
        });
        let days = listed(pattern.days_of_month.iter().copied().map(day_in_words), "and");
        match (days.is_empty(), pattern.weekdays.is_empty()) {
            (true, true) => {}
            (true, false) => words += &format!(" on {}", listed(weekdays, "and")),
            (false, true) => words += &format!(" on {days}"),
            (false, false) => words += &format!(" on {days} if that is {}", listed(weekdays, "or")),
        }
        if !pattern.months.is_empty() {
            let months = pattern.months.iter().filter_map(|month| Some(Month::try_from(*month).ok()?.name().into()));
            words += &format!(" in {}", listed(months, "and"));
        }
        if !pattern.positions.is_empty() {
            let places = listed(pattern.positions.iter().copied().map(ordinal), "and");
            words += &format!(", but only the {places} of those in the {unit}");
        }
        words
    }
}
