//! The envelope of every tool's result.

use serde_json::{Map, Value};

use crate::base::{Code, Result};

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
