//! Reads arguments as models write them. It goes by the schema, so it serves every tool alike, and what it hands
//! to serde is clean.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;
use taskyard_core::{Error, Limits, Result, excerpt, near};
use taskyard_fleet::rule_to_write;

pub(super) use super::blanks::IDEMPOTENCY_KEY;
use super::{
    blanks,
    schema::Object,
    shape::{Field, Kind, Shape, boolean, field_names, number},
};
/// A stored record must stay within the 128 levels that serde_json reads back, whatever the setting.
const MAX_STORED_DEPTH: usize = 100;
/// Where a value is among the arguments, such as `time_slots[1].end`.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("arguments"),
            Self::Field(Self::Root, name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Brings `value` to the form that `shape` describes, or says what is wrong with it.
pub(crate) fn clean(value: &mut Value, shape: &Shape, limits: &Limits) -> Result<()> {
    blanks::drop_if_filled(value, shape)?;
    clean_at(Path::Root, value, shape, limits)
}

/// Parses what was cleaned. The types' own parsers, for dates and the like, have their say here.
pub(crate) fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| Error::unreadable(&error, "arguments"))
}

fn clean_at(path: Path, value: &mut Value, shape: &Shape, limits: &Limits) -> Result<()> {
    if let Value::String(text) = value {
        if matches!(shape.kind, Kind::List { .. } | Kind::Fields(_) | Kind::Opaque { object: true })
            && text.trim_start().starts_with(['[', '{'])
        {
            *value = serde_json::from_str(text).map_err(|error| {
                Error::invalid(path, format_args!("the string is not whole JSON ({error}). Use {}.", shape.describe()))
            })?;
        } else if !matches!(shape.kind, Kind::Text { bounded: false, .. }) {
            within_text_limit(path, text.len(), limits)?;
        }
    }
    let fits = match (&shape.kind, &mut *value) {
        (Kind::Boolean, _) => boolean(value).map(|truth| *value = truth.into()).is_some(),
        (Kind::Number { whole, range }, _) => match number(value, *whole) {
            Some(read) if read.as_f64().is_some_and(|read| range.holds(read)) => {
                *value = read.into();
                true
            }
            Some(_) => return Err(refusal(path, value, "is out of range", shape)),
            None => false,
        },
        (Kind::Word(words), Value::String(text)) => {
            let word = words.iter().find(|word| *word == text || letters(word).eq(letters(text)));
            word.map(|word| text.clone_from(word)).is_some()
        }
        (Kind::Text { .. }, Value::Number(digits)) if !shape.loose => {
            *value = number(&Value::Number(digits.clone()), true).as_ref().unwrap_or(digits).to_string().into();
            return clean_at(path, value, shape, limits);
        }
        (Kind::Text { length, free, .. }, Value::String(text)) => {
            if !free && text.trim().len() != text.len() {
                *text = text.trim().to_owned();
            }
            let count = text.chars().count();
            if !length.holds(count as f64) {
                return Err(refusal(path, value, &format!("has {count} characters"), shape));
            }
            true
        }
        (Kind::List { item, length }, Value::Array(items)) => {
            if !length.holds(items.len() as f64) {
                return Err(Error::invalid(
                    path,
                    format_args!("it has {} items. Use {}.", items.len(), shape.describe()),
                ));
            }
            for (index, value) in items.iter_mut().enumerate() {
                clean_at(Path::Index(&path, index), value, item, limits)?;
            }
            true
        }
        // One item stands for a list of it. With a comma, it could be one or several.
        (Kind::List { .. }, one)
            if !shape.loose && !one.is_null() && !one.as_str().is_some_and(|t| t.contains(',')) =>
        {
            *value = vec![value.take()].into();
            return clean_at(path, value, shape, limits);
        }
        (Kind::Fields(fields), Value::Object(given)) => return clean_fields(path, given, fields, limits),
        (Kind::Opaque { object }, given) if given.is_object() || !object => return check_opaque(path, given, limits),
        _ => false,
    };
    if fits || shape.loose { Ok(()) } else { Err(refusal(path, value, "is not accepted", shape)) }
}

fn clean_fields(path: Path, given: &mut Object, fields: &[Field], limits: &Limits) -> Result<()> {
    if let Some((name, rule)) = fields.iter().any(|field| field.name == "rrule").then(|| rule_to_write(given)).flatten()
    {
        let advice = format!("that needs a rule. In place of frequency, give rrule \"{rule}\" and a start_date.");
        return Err(Error::invalid(Path::Field(&path, name), advice));
    }
    if let Some(unknown) = given.keys().find(|name| fields.iter().all(|field| field.name != **name)) {
        let advice = match near(unknown, fields.iter().map(|field| field.name.as_str())) {
            Some(near) => format!("Did you mean {near}? The names are {}.", field_names(fields)),
            None if fields.is_empty() => "This takes none.".into(),
            None => format!("The names are {}.", field_names(fields)),
        };
        let name = excerpt(unknown).replace('"', "");
        return Err(Error::invalid(Path::Field(&path, &name), format_args!("there is no such argument. {advice}")));
    }
    for field in fields {
        let path = Path::Field(&path, &field.name);
        match given.get_mut(&field.name) {
            Some(value) if !is_left_out(value, &field.shape) => clean_at(path, value, &field.shape, limits)?,
            _ if field.required => {
                let problem = format!("it is required. Use {}. {}", field.shape.describe(), field.description);
                return Err(Error::invalid(path, problem.trim_end()));
            }
            Some(_) => drop(given.swap_remove(&field.name)),
            None => {}
        }
    }
    Ok(())
}

fn is_left_out(value: &Value, shape: &Shape) -> bool {
    let blank = value.as_str().is_some_and(|text| text.trim().is_empty());
    value.is_null() || blank && !matches!(shape.kind, Kind::Text { free: true, .. })
}

fn check_opaque(path: Path, value: &Value, limits: &Limits) -> Result<()> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let most = limits.json_depth.min(MAX_STORED_DEPTH);
    if depth(value) > most {
        return Err(Error::limit("json_depth", most, "it is nested too deeply. Flatten it.").about(path));
    }
    within_text_limit(path, value.to_string().len(), limits)
}

fn within_text_limit(path: Path, bytes: usize, limits: &Limits) -> Result<()> {
    if bytes <= limits.text_bytes {
        return Ok(());
    }
    Err(Error::limit("text_bytes", limits.text_bytes, format_args!("it has {bytes} bytes. Shorten it.")).about(path))
}

/// A word without its letter case and separators, so that `In-Progress` is `in_progress`.
fn letters(word: &str) -> impl Iterator<Item = char> {
    word.chars().filter(|c| !matches!(c, '_' | '-') && !c.is_whitespace()).flat_map(char::to_lowercase)
}

fn refusal(path: Path, value: &Value, problem: &str, shape: &Shape) -> Error {
    let shown = match value {
        Value::String(text) => excerpt(text),
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    };
    Error::invalid(path, format_args!("{shown} {problem}. Use {}.", shape.describe()))
}
