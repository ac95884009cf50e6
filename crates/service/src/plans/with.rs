//! Growing the arguments of a released tool, whose type cannot gain a field.

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value};
use taskyard_core::{fields_of, located};

/// The fields of both, side by side. Each field of `B` is left out of its JSON when it is not given, so a call that
/// uses none of them has the idempotency fingerprint that it always had.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct With<A, B> {
    #[serde(flatten)]
    pub released: A,
    #[serde(flatten)]
    pub added: B,
}

impl<A, B: Default> From<A> for With<A, B> {
    fn from(released: A) -> Self {
        Self { released, added: B::default() }
    }
}

/// `flatten` would forget which field was wrong. Here an error goes on with the path: `.time_slots[1].end: …`.
impl<'de, A: DeserializeOwned, B: Serialize + DeserializeOwned> Deserialize<'de> for With<A, B> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let at_path = |error| match located(&error) {
            Some(problem) => Error::custom(format_args!(".{problem}")),
            None => Error::custom(error.inner()),
        };
        let mut fields = Map::<String, Value>::deserialize(input)?;
        let added: B = serde_path_to_error::deserialize(&fields).map_err(at_path)?;
        let taken = fields_of(&added);
        fields.retain(|name, value| !value.is_null() && !taken.contains_key(name));
        Ok(Self { released: serde_path_to_error::deserialize(fields).map_err(at_path)?, added })
    }
}
