//! Dates, times and weekdays as people and models write them. Each has one form when it is written back.

use std::{borrow::Cow, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use taskyard_core::excerpt;
use unicode_normalization::UnicodeNormalization;

use super::{Day, Tz, WallTime, Weekdays, When};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAY_MILLIS: i64 = 86_400_000;
/// Nothing longer is a date or a time.
const LONGEST: usize = 64;

/// Lower case, with full-width digits and signs made plain.
fn plain(text: &str) -> String {
    text.trim().nfkc().take(LONGEST).flat_map(char::to_lowercase).collect()
}

fn number<T: FromStr>(digits: &str) -> Option<T> {
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

/// The place, from 1, of the name that `word` spells or abbreviates.
fn named(word: &str, names: &[&str]) -> Option<u8> {
    (1..).zip(names).find(|(_, name)| word.len() >= 3 && name.starts_with(word)).map(|(place, _)| place)
}

enum Unreadable {
    Malformed,
    Ambiguous,
}

impl Unreadable {
    fn explain(self, text: &str, wanted: &str) -> String {
        match self {
            Self::Malformed => format!("{} is not {wanted}.", excerpt(text)),
            Self::Ambiguous => {
                format!("{} is ambiguous: the day or the month may come first. Use YYYY-MM-DD.", excerpt(text))
            }
        }
    }
}

fn read_date(text: &str) -> Result<Day, Unreadable> {
    let parts: Vec<&str> =
        text.split(['-', '/', '.', ',', ' ', '年', '月', '日']).filter(|part| !part.is_empty()).collect();
    let month_name = |word| named(word, &MONTHS);
    let (year, month, day) = match parts[..] {
        [all] if all.len() == 8 && all.is_ascii() => (&all[..4], number(&all[4..6]), &all[6..]),
        [year, month, day] if year.len() == 4 && number::<u16>(year).is_some() => {
            (year, number(month).or_else(|| month_name(month)), day)
        }
        [_, _, year] if year.len() != 4 => return Err(Unreadable::Malformed),
        [month, day, year] | [day, month, year] if month_name(month).is_some() => (year, month_name(month), day),
        [first, second, year] => match (number::<u8>(first), number::<u8>(second)) {
            (Some(a @ 1..=12), Some(b @ 1..=12)) if a != b => return Err(Unreadable::Ambiguous),
            (Some(13..), month) => (year, month, first),
            (month, _) => (year, month, second),
        },
        _ => return Err(Unreadable::Malformed),
    };
    let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    let date = || Day::new(number(year)?, month?.try_into().ok()?, number(day)?);
    date().ok_or(Unreadable::Malformed)
}

/// Milliseconds since midnight, up to 24:00.
fn read_time(text: &str) -> Option<i64> {
    let half_day = [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)]
        .into_iter()
        .find_map(|(suffix, hours)| Some((text.strip_suffix(suffix)?.trim_end(), hours)));
    let clock = half_day.map_or(text, |(clock, _)| clock);
    let (hour, minute, second) = match clock.split(':').collect::<Vec<_>>()[..] {
        [hour] if half_day.is_some() => (hour, "00", "00"),
        [hour, minute] => (hour, minute, "00"),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let (second, fraction) = second.split_once('.').unwrap_or((second, "0"));
    let sixtieths = |digits: &str| number::<i64>(digits).filter(|count| digits.len() == 2 && *count < 60);
    let hour = match (i64::from(number::<u8>(hour)?), half_day) {
        (hour @ 1..=12, Some((_, hours))) => hour % 12 + hours,
        (hour, None) => hour,
        _ => return None,
    };
    number::<u128>(fraction)?;
    let millis: i64 = number(&format!("{fraction:0<3}")[..3])?;
    Some(((hour * 60 + sixtieths(minute)?) * 60 + sixtieths(second)?) * 1000 + millis).filter(|all| *all <= DAY_MILLIS)
}

/// Splits `08:00+02:00` into the time and its offset in milliseconds.
fn split_offset(text: &str) -> Option<(&str, Option<i64>)> {
    fn without_utc(text: &str) -> Option<&str> {
        ["z", "utc", "gmt"].into_iter().find_map(|name| text.strip_suffix(name)).map(str::trim_end)
    }
    let Some(sign) = text.find(['+', '-']) else {
        return Some(without_utc(text).map_or((text, None), |time| (time, Some(0))));
    };
    let (time, digits) = (text[..sign].trim_end(), &text[sign + 1..]);
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let hours = number::<i64>(hours).filter(|hours| *hours < 24)?;
    let offset = (hours * 60 + number::<i64>(minutes).filter(|minutes| *minutes < 60)?) * 60_000;
    Some((without_utc(time).unwrap_or(time), Some(if text[sign..].starts_with('-') { -offset } else { offset })))
}

/// A date, with any time and offset that follow it.
fn read_date_time(text: &str) -> Result<(Day, i64, Option<i64>), Unreadable> {
    let Some(colon) = text.find(':') else {
        return Ok((read_date(text)?, 0, None));
    };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let day = read_date(date.strip_suffix('t').unwrap_or(date))?;
    let (time, offset) = split_offset(&text[date.len()..]).ok_or(Unreadable::Malformed)?;
    Ok((day, read_time(time).ok_or(Unreadable::Malformed)?, offset))
}

impl FromStr for Day {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match read_date_time(&plain(text)) {
            Ok((day, 0, _)) => Ok(day),
            Ok((day, ..)) => Err(format!("{} has a time of day. Give the date alone, as {day}.", excerpt(text))),
            Err(why) => Err(why.explain(text, "a date. Use YYYY-MM-DD, such as 2026-01-19")),
        }
    }
}

impl FromStr for WallTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read_time(&plain(text))
            .filter(|millis| millis % 60_000 == 0)
            .and_then(|millis| u16::try_from(millis / 60_000).ok())
            .map(Self)
            .ok_or_else(|| format!("{} is not a time. Use HH:MM, from 00:00 to 24:00.", excerpt(text)))
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match read_date_time(&plain(text)) {
            Ok((day, millis, None)) => Ok(Self::Local { day, millis }),
            Ok((day, millis, Some(offset))) => Ok(Self::Exact(Tz::UTC.resolve(day, millis - offset))),
            Err(why) => Err(why.explain(
                text,
                "a date and time. Use 2026-01-19T08:00:00Z, or 2026-01-19 08:00 for the tenant's time zone",
            )),
        }
    }
}

fn read_weekday(word: &str) -> Option<u8> {
    let word = word.trim().trim_end_matches(".0").trim_end_matches('.');
    let chinese = || {
        let numeral = ["周", "週", "星期"].into_iter().find_map(|prefix| word.strip_prefix(prefix))?;
        let numerals = ["一", "二", "三", "四", "五", "六", "日", "天"];
        (1..).zip(numerals).find(|(_, known)| *known == numeral).map(|(place, _)| u8::min(place, 7))
    };
    number(word).filter(|day| (1..=7).contains(day)).or_else(|| named(word, &WEEKDAYS)).or_else(chinese)
}

/// The bits of one day, a range such as `Mon-Fri`, or a word for several.
fn read_weekdays(text: &str) -> Option<u8> {
    let text = plain(text);
    let (first, last) = match text.as_str() {
        "weekdays" => (1, 5),
        "weekend" | "weekends" => (6, 7),
        days => {
            let (first, last) = days.split_once(['-', '–']).unwrap_or((days, days));
            (read_weekday(first)?, read_weekday(last)?)
        }
    };
    Some((0..=(last + 7 - first) % 7).fold(0, |bits, step| bits | 1 << ((first - 1 + step) % 7)))
}

impl<'de> Deserialize<'de> for Weekdays {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            Value::Array(items) => items,
            one => vec![one],
        };
        let mut bits = 0;
        for item in items {
            let text = item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            for part in text.split([',', '，', '、']) {
                bits |= read_weekdays(part).ok_or_else(|| {
                    let part = excerpt(part);
                    de::Error::custom(format!("{part} is not a weekday. Use 1 (Monday) to 7 (Sunday), or Mon to Sun."))
                })?;
            }
        }
        if bits == 0 {
            return Err(de::Error::custom("it names no day. List some of 1 (Monday) to 7 (Sunday), or leave it out."));
        }
        Ok(Self(bits))
    }
}

impl Serialize for Weekdays {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.numbers())
    }
}

impl JsonSchema for Weekdays {
    fn schema_name() -> Cow<'static, str> {
        "Weekdays".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "array",
            "items": {"type": "integer", "minimum": 1, "maximum": 7, "x-loose": true},
            "x-loose": true,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_date_is_read_in_every_form_that_has_one_meaning() {
        let forms = "2026-01-19| 2026/1/19 |2026.01.19|20260119|2026年1月19日|２０２６－０１－１９|19/01/2026|1/19/2026|\
                     19 Jan 2026|January 19th, 2026|2026-01-19T00:00:00Z";
        for form in forms.split('|') {
            assert_eq!(form.parse::<Day>().map(|day| day.to_string()).as_deref(), Ok("2026-01-19"), "{form}");
        }
        assert_eq!("June 5, 2026".parse(), Ok(Day::new(2026, 6, 5).unwrap()));
        assert_eq!("1900-01-01".parse(), Ok(Day::MIN));
        assert_eq!(Day::MAX.to_string(), "9999-12-31");
    }

    #[test]
    fn a_doubtful_date_is_refused_with_the_cause() {
        for (form, cause) in [
            ("03/04/2026", "ambiguous"),
            ("2026-02-29", "not a date"),
            ("26-01-19", "not a date"),
            ("楼楼ab", "not a date"),
            ("2026-01-19T23:00:00Z", "time of day"),
        ] {
            assert!(form.parse::<Day>().unwrap_err().contains(cause), "{form}");
        }
    }

    #[test]
    fn a_wall_time_is_read_to_the_minute() {
        for (form, clean) in [
            ("8:00", "08:00"),
            ("08:00:00", "08:00"),
            ("８：３０", "08:30"),
            ("8pm", "20:00"),
            ("12:15 AM", "00:15"),
            ("24:00", "24:00"),
        ] {
            assert_eq!(form.parse::<WallTime>().unwrap().to_string(), clean);
        }
        for form in ["25:00", "24:01", "8:60", "8:5", "8", "08:00:30", "13pm", "-1:00", "08:00Z", ""] {
            assert!(form.parse::<WallTime>().is_err(), "{form}");
        }
    }

    #[test]
    fn an_instant_without_an_offset_is_in_the_given_zone() {
        let shanghai: Tz = "asia/shanghai".parse().unwrap();
        for (form, utc) in [
            ("2026-01-19 8:00", "2026-01-19T00:00:00Z"),
            ("2026/1/19", "2026-01-18T16:00:00Z"),
            ("2026-01-19T08:00:00.123456", "2026-01-19T00:00:00.123Z"),
            ("2026-01-19T08:00Z", "2026-01-19T08:00:00Z"),
            ("2026-01-19 08:00:00 UTC", "2026-01-19T08:00:00Z"),
            ("2026-01-19T01:00:00+0530", "2026-01-18T19:30:00Z"),
            ("2026-01-19T08:00:00-05:00", "2026-01-19T13:00:00Z"),
        ] {
            let when: When = form.parse().unwrap();
            assert_eq!(when.resolve(&shanghai).to_string(), utc, "{form}");
            assert_eq!(when.to_string().parse(), Ok(when));
        }
    }

    #[test]
    fn weekdays_are_numbers_names_or_ranges() {
        let read = |days| serde_json::from_value::<Weekdays>(days).map(|days| json!(days)).ok();
        assert_eq!(read(json!(["Mon", "3", 5.0, "SUNDAY", "周二", 1])), Some(json!([1, 2, 3, 5, 7])));
        assert_eq!(read(json!("Fri-Mon, wed")), Some(json!([1, 3, 5, 6, 7])));
        for days in [json!([]), json!([0]), json!([8]), json!([10]), json!(["someday"])] {
            assert_eq!(read(days), None);
        }
    }

    #[test]
    fn an_unknown_zone_is_refused_with_a_likely_one() {
        assert!("New York".parse::<Tz>().unwrap_err().contains("America/New_York"));
        for name in ["+08:00", "Etc/Unknown", "../etc/passwd", "localtime", ""] {
            assert!(name.parse::<Tz>().is_err(), "{name}");
        }
    }
}
