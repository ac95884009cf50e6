//! The ids of the fleet: those that users choose, and those that the service makes.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use uuid::Uuid;

use crate::base::{excerpt, name_type};

name_type! {
    /// An area that one robot cleans at a time.
    ZoneId
}

name_type! {
    /// A group of zones.
    BuildingId
}

name_type! {
    /// A worker.
    RobotId
}

macro_rules! uuid_type {
    ($name:ident, $what:literal, $lister:literal) => {
        #[doc = concat!("The id of a ", $what, ": a UUID v7, so that ids sort by age.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(pub Uuid);

        impl $name {
            pub(super) const MIN: Self = Self(Uuid::nil());
            pub(super) const MAX: Self = Self(Uuid::max());
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Uuid::try_parse(text.trim()).map(Self).map_err(|_| {
                    format!("{} is not a {} id. Use the UUID that {} shows.", excerpt(text), $what, $lister)
                })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "description": concat!("The ", $what, "'s id, a UUID.")})
            }
        }
    };
}

uuid_type!(TaskId, "task", "task_list_tasks");
uuid_type!(ScheduleId, "schedule", "task_list_schedules");
