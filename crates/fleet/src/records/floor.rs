//! The floor of a building, as people write it.

use std::{borrow::Cow, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use taskyard_core::excerpt;
use unicode_normalization::UnicodeNormalization;

const FLOORS: std::ops::RangeInclusive<i16> = -99..=999;
/// Words that say only that it is a floor, each before those that it contains.
const FILLERS: &str = "floor level storey story stock étage etage lvl flr fl. fl 第 楼 樓 层 層 階";
const GROUND: [&str; 6] = ["g", "gf", "ground", "eg", "rdc", "地面"];
const BELOW: [&str; 7] = ["basement", "b", "lg", "-", "−", "地下", "负"];
const ENDINGS: [&str; 7] = ["st", "nd", "rd", "th", "og", "f", "."];
const WORDS: [&str; 2] =
    ["first second third fourth fifth sixth seventh eighth ninth tenth", "一 二 三 四 五 六 七 八 九 十"];

/// 0 is the ground floor, and those below it are negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Floor(pub i16);

fn read(text: &str) -> Option<i16> {
    let plain: String = text.nfkc().filter(|c| !c.is_whitespace() && *c != '/').flat_map(char::to_lowercase).collect();
    let plain = FILLERS.split(' ').fold(plain, |rest, filler| rest.replace(filler, ""));
    if GROUND.contains(&&*plain) {
        return Some(0);
    }
    let (sign, rest) = match BELOW.iter().find_map(|below| plain.strip_prefix(below)) {
        Some("") if plain.starts_with(|c: char| c.is_ascii_alphabetic()) => return Some(-1),
        Some(rest) => (-1, rest),
        None => (1, plain.trim_start_matches(['l', '+'])),
    };
    let in_words = |word: &str| WORDS.iter().find_map(|words| words.split(' ').zip(1..).find(|(it, _)| *it == word));
    let digits = ENDINGS.iter().fold(rest.trim_start_matches('f'), |rest, ending| rest.trim_end_matches(ending));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let number = whole.parse().ok().filter(|number| *number >= 0 && fraction.bytes().all(|digit| digit == b'0'));
    Some(sign * number.or(in_words(rest).map(|(_, number)| number))?)
}

impl FromStr for Floor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advice = "Use a whole number, with 0 for the ground and -1 below it, or G, B1 or 3F.";
        let floor = read(text).filter(|floor| FLOORS.contains(floor));
        floor.map(Self).ok_or_else(|| format!("{} is not a floor. {advice}", excerpt(text)))
    }
}

impl<'de> Deserialize<'de> for Floor {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(input)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(de::Error::custom)
    }
}

impl JsonSchema for Floor {
    fn schema_name() -> Cow<'static, str> {
        "Floor".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "x-loose": true})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floors_are_read_as_signs_and_spreadsheets_write_them() {
        let spellings = [
            (3, "3|3F|3/F|F3|L3|03|3.0000|+3|3rd|3rd Floor|Level 3|Fl. 3|third floor|3. OG|3楼|三层|第3层|３Ｆ"),
            (0, "0|G|GF|G/F|Ground|ground floor|EG"),
            (-1, "-1|B1|b 1|B1F|B|Basement|LG|Level -1|地下1层|负一楼|−1"),
            (-2, "B2|basement 2|LG2|-2F"),
        ];
        for (floor, spellings) in spellings {
            spellings.split('|').for_each(|text| assert_eq!(text.parse(), Ok(Floor(floor)), "{text}"));
        }
        for text in ["", "-", "F", "M", "roof", "2.5", "1-3", "1,2", "3A", "B-1", "carpet", "1000", "floor"] {
            assert!(text.parse::<Floor>().is_err(), "{text}");
        }
    }
}
