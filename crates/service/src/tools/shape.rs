//! An argument schema, compiled once into the form that [`super::arguments`] reads by.

use serde_json::Value;

use super::schema::Object;

/// Above this a float no longer holds every whole number.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

#[derive(Debug)]
pub(crate) struct Shape {
    pub kind: Kind,
    /// `x-loose`: a value of another type is left for the argument's own parser.
    pub loose: bool,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Boolean,
    Number {
        whole: bool,
        range: Range,
    },
    Word(Vec<String>),
    /// `free` is `x-text`: spaces matter and `""` is a value. `bounded` is under the text limit.
    Text {
        length: Range,
        free: bool,
        bounded: bool,
    },
    List {
        item: Box<Shape>,
        length: Range,
    },
    Fields(Vec<Field>),
    /// The user's own JSON, kept as given.
    Opaque {
        object: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub required: bool,
    pub description: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Range {
    pub(crate) fn holds(self, value: f64) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }

    /// Such as "1 to 10", or `None` if anything goes.
    pub(crate) fn describe(self) -> Option<String> {
        match (self.min, self.max) {
            (Some(min), Some(max)) => Some(format!("{min} to {max}")),
            (Some(min), None) => Some(format!("{min} or more")),
            (None, Some(max)) => Some(format!("at most {max}")),
            (None, None) => None,
        }
    }
}

impl Shape {
    pub(crate) fn of(schema: &Object) -> Self {
        let get = |keyword: &str| schema.get(keyword).unwrap_or(&Value::Null);
        let range = |min: &str, max: &str| Range { min: get(min).as_f64(), max: get(max).as_f64() };
        let child = |schema: &Value| Self::of(schema.as_object().unwrap_or(&Object::new()));
        let kind = match (get("type").as_str(), get("enum").as_array(), get("properties").as_object()) {
            (Some("boolean"), ..) => Kind::Boolean,
            (Some(number @ ("integer" | "number")), ..) => {
                Kind::Number { whole: number == "integer", range: range("minimum", "maximum") }
            }
            (Some("string"), Some(words), _) => {
                Kind::Word(words.iter().filter_map(Value::as_str).map(str::to_owned).collect())
            }
            (Some("string"), ..) => Kind::Text {
                length: range("minLength", "maxLength"),
                free: !get("x-text").is_null(),
                bounded: get("x-text") != "unbounded",
            },
            (Some("array"), ..) => {
                Kind::List { item: child(get("items")).into(), length: range("minItems", "maxItems") }
            }
            (Some("object"), _, Some(properties)) => {
                let required = |name: &str| get("required").as_array().is_some_and(|all| all.iter().any(|n| n == name));
                let field = |(name, schema): (&String, &Value)| Field {
                    name: name.clone(),
                    required: required(name),
                    description: schema["description"].as_str().unwrap_or_default().to_owned(),
                    shape: child(schema),
                };
                Kind::Fields(properties.iter().map(field).collect())
            }
            (kind, ..) => Kind::Opaque { object: kind == Some("object") },
        };
        Self { kind, loose: get("x-loose") == true }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        matches!(&self.kind, Kind::Fields(fields) if fields.iter().any(|field| field.name == name))
    }

    /// What is accepted, to follow "Use".
    pub(crate) fn describe(&self) -> String {
        let with = |base: &str, range: Range, before: &str, after: &str| match range.describe() {
            Some(range) => format!("{base}{before}{range}{after}"),
            None => base.to_owned(),
        };
        match &self.kind {
            Kind::Boolean => "true or false".into(),
            Kind::Number { whole, range } => with(if *whole { "a whole number" } else { "a number" }, *range, ", ", ""),
            Kind::Word(words) => format!("one of {}", words.join(", ")),
            Kind::Text { length, .. } => with("text", *length, " of ", " characters"),
            Kind::List { length, .. } => with("an array", *length, " of ", " items"),
            Kind::Fields(fields) => format!("an object with {}", field_names(fields)),
            Kind::Opaque { object: true } => "a JSON object".into(),
            Kind::Opaque { object: false } => "any JSON".into(),
        }
    }
}

pub(crate) fn field_names(fields: &[Field]) -> String {
    fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ")
}

pub(super) fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(truth) => Some(*truth),
        Value::String(text) => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            _ => None,
        },
        _ => value.as_u64().filter(|bit| *bit <= 1).map(|bit| bit == 1),
    }
}

pub(super) fn number(value: &Value, whole: bool) -> Option<serde_json::Number> {
    let read = match value {
        Value::Number(exact) if !exact.is_f64() => return Some(exact.clone()),
        Value::String(text) => text.trim().parse().ok()?,
        _ => value.as_f64()?,
    };
    if read.fract() == 0.0 && read.abs() <= MAX_EXACT {
        return Some((read as i64).into());
    }
    serde_json::Number::from_f64(read).filter(|_| !whole)
}
