//! Where an event stands in its tenant's log, and how far a reader has come.

use std::{fmt, str::FromStr, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use taskyard_core::{Timestamp, excerpt};

/// Events stay stored this much longer than they are listed, so that a reader who starts with the oldest can get to
/// the next page.
pub(super) const GRACE: Duration = Duration::from_secs(3600);

/// Places sort as the events happened, in every process: each is fixed under the tenant's lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// A new one begins whenever time or version cannot be trusted to go on rising: with an import, and when the
    /// clock has gone back.
    pub era: u32,
    /// The commit's time.
    pub at: Timestamp,
    /// The commit's version, from 1.
    pub version: u64,
    /// Among the events of the commit.
    pub index: u32,
}

impl Place {
    /// Just before the events of an era that happened at `at`.
    pub fn before(era: u32, at: Timestamp) -> Self {
        Self { era, at, version: 0, index: 0 }
    }

    /// As the end of a key, which sorts as the place does.
    pub fn key(self) -> String {
        format!("{:08x}{:012x}{:012x}{:08x}", self.era, self.at.millis().max(0), self.version, self.index)
    }

    pub fn in_key(key: &str) -> Option<Self> {
        let digits = key.rsplit('/').next()?;
        let number = |range| u64::from_str_radix(digits.get(range)?, 16).ok();
        let at = Timestamp::from_millis(number(8..20)? as i64);
        Some(Self { era: number(0..8)? as u32, at, version: number(20..32)?, index: number(32..40)? as u32 })
    }
}

/// The `next` of a page of events, and the `after` of the one that follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Cursor {
    pub place: Place,
    /// It works for as long as an event of this time is kept.
    pub dated: Timestamp,
}

impl Cursor {
    /// For a reader who has more to read.
    pub fn behind(place: Place, oldest_kept: Timestamp) -> Self {
        Self { place, dated: (oldest_kept + GRACE).clamp(place.at, place.at + GRACE) }
    }

    /// For a reader who has read everything. It is dated to the hour, so that it stays the same between calls and
    /// still never grows old in the hands of one who keeps asking.
    pub fn caught_up(place: Place, now: Timestamp) -> Self {
        let hour = Timestamp::from_millis(now.millis() - now.millis().rem_euclid(3_600_000));
        Self { place, dated: hour.max(place.at.min(now)) }
    }
}

impl JsonSchema for Cursor {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Cursor".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { era, at, version, index } = self.place;
        let text = format!("{era:x}.{:x}.{version:x}.{index:x}.{:x}", at.millis().max(0), self.dated.millis().max(0));
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(text + "."))
    }
}

impl FromStr for Cursor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let decoded = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
            // The last dot shows that it was copied whole.
            let numbers = decoded.strip_suffix('.')?.split('.').map(|part| u64::from_str_radix(part, 16).ok());
            let [era, at, version, index, dated] = numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
            let time = |millis: u64| millis.try_into().ok().map(Timestamp::from_millis);
            let place = Place { era: era.try_into().ok()?, at: time(at)?, version, index: index.try_into().ok()? };
            Some(Self { place, dated: time(dated)? })
        };
        read().ok_or_else(|| {
            format!("{} is not a cursor. Give the next of an earlier reply, or a time as since.", excerpt(text))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_places_do_and_read_back() {
        let place = |era, at, version, index| Place { era, at: Timestamp::from_millis(at), version, index };
        let places = [place(0, 9, 16, 255), place(0, 9, 256, 0), place(0, 1 << 41, 1, 0), place(1, 5, 1, 0)];
        assert!(places.is_sorted() && places.map(Place::key).is_sorted());
        assert_eq!(places.map(|place| Place::in_key(&format!("plans/3:a/b/{}", place.key()))), places.map(Some));
    }

    #[test]
    fn no_part_of_a_cursor_is_a_cursor() {
        let at = Timestamp::from_millis(1 << 41);
        let cursor = Cursor::caught_up(Place { era: 1, at, version: 77, index: 3 }, at);
        let text = cursor.to_string();
        assert_eq!(text.parse(), Ok(cursor));
        assert!((0..text.len()).all(|end| text[..end].parse::<Cursor>().is_err()));
    }
}
