//! Forms that a job puts to a person, and their answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use taskyard_core::{Error, Result, Subject};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub message: String,
    /// A flat JSON Schema, as elicitation takes it.
    pub form: Value,
    /// The task that it is about, which memory may no longer hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub by: Subject,
    /// `None` if the person declined or dismissed the form.
    pub content: Option<Map<String, Value>>,
}

/// By a key that is unique in the job.
pub type Questions = BTreeMap<String, Question>;
pub type Answers = BTreeMap<String, Answer>;

impl Question {
    /// The fields of an answer that the form asks for, each with the form's type.
    pub(super) fn read(&self, mut given: Map<String, Value>, text_bytes: usize) -> Result<Map<String, Value>> {
        let mut fields = Map::new();
        for (name, field) in self.form["properties"].as_object().into_iter().flatten() {
            let Some(value) = given.swap_remove(name).filter(|value| !value.is_null()) else {
                if self.form["required"].as_array().is_some_and(|required| required.iter().any(|each| each == name)) {
                    return Err(Error::invalid(name, "the answer lacks this field."));
                }
                continue;
            };
            let value = match (field["type"].as_str(), value) {
                (Some("boolean"), Value::String(word)) => match word.trim().to_lowercase().as_str() {
                    "true" | "yes" => true.into(),
                    "false" | "no" => false.into(),
                    _ => return Err(Error::invalid(name, "use true or false.")),
                },
                (Some("boolean"), value) if !value.is_boolean() => {
                    return Err(Error::invalid(name, "use true or false."));
                }
                (Some("string"), Value::String(text)) if text.len() > text_bytes => {
                    return Err(Error::invalid(
                        name,
                        format_args!("use at most {text_bytes} bytes (limits.text_bytes)."),
                    ));
                }
                (Some("string"), value) if !value.is_string() => return Err(Error::invalid(name, "use text.")),
                (_, value) => value,
            };
            fields.insert(name.clone(), value);
        }
        Ok(fields)
    }
}
