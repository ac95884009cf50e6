//! The envelope of every tool's result.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::{Code, Error, Gauge, Result, Room};

#[derive(Clone, Debug)]
pub struct Reply {
    /// `{success, data, error, error_code}`.
    pub structured: Value,
    /// For clients that show only text.
    pub text: String,
    pub is_error: bool,
    pub code: Option<Code>,
}

impl Reply {
    /// A result whose text repeats its JSON.
    pub fn json(outcome: Result<Value>) -> Self {
        Self::new(outcome, None)
    }

    /// A result whose text is its `data.guidance`, or its error.
    pub fn markdown(outcome: Result<Value>) -> Self {
        let text = match &outcome {
            Ok(data) => data.get("guidance").and_then(Value::as_str).map(str::to_owned),
            Err(error) => Some(format!("**{}**: {}", error.code.as_str(), error.message)),
        };
        Self::new(outcome, text)
    }

    fn new(outcome: Result<Value>, text: Option<String>) -> Self {
        let (data, message, code) = match outcome {
            Ok(data) => (data, None, None),
            Err(error) => (Value::Null, Some(error.message), Some(error.code)),
        };
        let structured = Value::Object(Map::from_iter([
            ("success".into(), code.is_none().into()),
            ("data".into(), data),
            ("error".into(), message.into()),
            ("error_code".into(), code.map(Code::as_str).into()),
        ]));
        let text = text.unwrap_or_else(|| serde_json::to_string(&structured).unwrap_or_default());
        Self { structured, text, is_error: code.is_some(), code }
    }
}

/// What a use case answered, as far as there was memory to make a reply of it.
pub(super) enum Made {
    Data(Value),
    /// A reading call's answer, which was dropped at this cost.
    Dropped(usize),
    /// That of a call which cannot be made again, in its smallest form, and its cost.
    Packed(Vec<u8>, usize),
}

impl Made {
    pub fn of(data: &impl Serialize, room: &Room, can_repeat: bool) -> Result<Self> {
        let mut gauge = Gauge::new(Some(room.clone()));
        match (serde_json::to_writer(&mut gauge, data), gauge.refused) {
            (_, Some(cost)) if can_repeat => Ok(Self::Dropped(cost)),
            (_, Some(cost)) => room.work(|| serde_json::to_vec(data)).map(|json| Self::Packed(json, cost)),
            (written, None) => written.and_then(|()| {
                room.keep(gauge.cost());
                room.work(|| serde_json::to_value(data)).map(Self::Data)
            }),
        }
        .map_err(Error::internal)
    }
}
