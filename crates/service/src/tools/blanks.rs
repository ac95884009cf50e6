//! Calls from models that fill every optional argument with `""`, `[]`, `0` or `false`.
//!
//! An empty value can be meant: `notes: ""` clears the notes. But nobody means `priority: 0` or `name: ""`, so a call
//! that has one of those was filled in, and all of its empty values are read as left out.
//!
//! A person can write `priority: 0` too, and mean the `is_active: false` beside it. So a call that writes counts as filled
//! in only if it also leaves out little. Otherwise nothing is dropped, and the value that cannot be is refused.

use serde_json::Value;
use taskyard_core::{Error, Result};

use super::shape::{Field, Kind, Shape, boolean, number};

/// Every tool that writes takes it.
pub(super) const IDEMPOTENCY_KEY: &str = "idempotency_key";

/// Of a task that is being edited. Their schemas allow any text, but a task cannot be without them.
const NEVER_BLANK: [&str; 2] = ["name", "description"];

/// Like an empty list, its 0 may be meant as "none at all". So it is refused, unless other values are empty too.
const MAY_MEAN_NONE: &str = "max_attempts";

/// Takes the empty optional values out of a call that was filled in.
pub(super) fn drop_if_filled(arguments: &mut Value, shape: &Shape) -> Result<()> {
    let (mut sure, mut doubtful, mut empty) = (false, false, 0);
    each_optional(arguments, shape, true, &mut |field, value, is_outermost| {
        let is_refused = match &field.shape.kind {
            Kind::Number { range, .. } => !range.holds(0.0),
            Kind::List { length, .. } => !length.holds(0.0),
            _ => is_outermost && NEVER_BLANK.contains(&&*field.name),
        };
        // Blank text has always stood for any optional value, in calls that also mean their other blanks.
        let is_plain_blank =
            value.as_str().is_some_and(|text| text.trim().is_empty()) && !matches!(field.shape.kind, Kind::Text { .. });
        if is_empty(value, &field.shape) {
            empty += 1;
            let may_mean_none = matches!(field.shape.kind, Kind::List { .. }) || field.name == MAY_MEAN_NONE;
            *if may_mean_none { &mut doubtful } else { &mut sure } |= is_refused && !is_plain_blank;
        }
    });
    let may_be_meant = shape.has_field(IDEMPOTENCY_KEY) && empty < 2 * left_out(arguments, shape);
    if (sure || doubtful && empty > 1) && !may_be_meant {
        each_optional(arguments, shape, true, &mut |field, value, _| {
            if is_empty(value, &field.shape) {
                *value = Value::Null;
            }
        });
    }
    // Nothing later refuses these, since blank text stands for a value that is left out.
    let is_blank =
        |name: &&str| shape.has_field(name) && arguments[name].as_str().is_some_and(|it| it.trim().is_empty());
    match NEVER_BLANK.into_iter().find(is_blank).filter(|_| sure && empty > 1) {
        Some(name) => {
            Err(Error::invalid(name, "it is blank. Leave out all that is not to change: an empty value clears."))
        }
        None => Ok(()),
    }
}

/// How many optional arguments are absent or null, in the objects that are given.
fn left_out(value: &Value, shape: &Shape) -> usize {
    match (&shape.kind, value) {
        (Kind::List { item, .. }, Value::Array(items)) => items.iter().map(|value| left_out(value, item)).sum(),
        (Kind::List { item, .. }, one @ Value::Object(_)) => left_out(one, item),
        (Kind::Fields(fields), Value::Object(_)) => {
            let of_field = |field: &Field| match &value[&field.name] {
                Value::Null => usize::from(!field.required),
                given => left_out(given, &field.shape),
            };
            fields.iter().map(of_field).sum()
        }
        _ => 0,
    }
}

/// Visits the optional arguments that are given, the innermost first.
fn each_optional(
    value: &mut Value,
    shape: &Shape,
    is_outermost: bool,
    visit: &mut impl FnMut(&Field, &mut Value, bool),
) {
    match (&shape.kind, value) {
        (Kind::List { item, .. }, Value::Array(items)) => {
            items.iter_mut().for_each(|value| each_optional(value, item, false, visit))
        }
        (Kind::List { item, .. }, one @ Value::Object(_)) => each_optional(one, item, false, visit),
        (Kind::Fields(fields), Value::Object(given)) => {
            for (name, value) in given.iter_mut().filter(|(_, value)| !value.is_null()) {
                let Some(field) = fields.iter().find(|field| field.name == *name) else { continue };
                each_optional(value, &field.shape, false, visit);
                if !field.required {
                    visit(field, value, is_outermost);
                }
            }
        }
        _ => {}
    }
}

/// Whether it holds nothing but empty values. The user's own JSON is empty only as `{}`.
fn is_empty(value: &Value, shape: &Shape) -> bool {
    match (&shape.kind, value) {
        (_, Value::Null) => true,
        (_, Value::String(text)) if text.trim().is_empty() => true,
        (Kind::Boolean, _) => boolean(value) == Some(false),
        (Kind::Number { .. }, _) => number(value, false).and_then(|read| read.as_f64()) == Some(0.0),
        // `days: [0]` is somebody's Sunday.
        (Kind::List { item, .. }, Value::Array(items)) => {
            items.iter().all(|value| number(value, false).is_none() && is_empty(value, item))
        }
        (Kind::List { .. }, Value::String(text)) => text.trim() == "[]",
        (Kind::Fields(fields), Value::Object(given)) => given.iter().all(|(name, value)| {
            // A filled-in choice has its first word, which says nothing either.
            let field = fields.iter().find(|field| field.name == *name);
            field.is_some_and(|field| {
                field.required && matches!(field.shape.kind, Kind::Word(_)) || is_empty(value, &field.shape)
            })
        }),
        (Kind::Opaque { .. }, Value::Object(given)) => given.is_empty(),
        _ => false,
    }
}
