//! The caller's own data on a task or a schedule.

use std::{borrow::Cow, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value, value::RawValue};

/// A JSON object, held as its text, since parsed JSON takes up to forty times the bytes.
#[derive(Clone, Debug, Serialize)]
pub struct Metadata(Arc<RawValue>);

impl Metadata {
    pub(crate) fn as_str(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.as_str() == "{}"
    }
}

impl Default for Metadata {
    fn default() -> Self {
        Self::deserialize(Map::new()).expect("it is an object")
    }
}

impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

/// It goes by way of a map, which refuses what is no object and gives each object one text.
impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let fields = Map::<String, Value>::deserialize(input)?;
        serde_json::value::to_raw_value(&fields).map(|text| Self(text.into())).map_err(de::Error::custom)
    }
}

impl JsonSchema for Metadata {
    fn schema_name() -> Cow<'static, str> {
        "Metadata".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Map::<String, Value>::json_schema(generator)
    }
}
