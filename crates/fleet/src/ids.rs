//! The ids of the fleet: those that users choose, and those that the service makes.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use taskyard_core::{excerpt, name_type};
use uuid::Uuid;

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
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema,
        )]
        #[schemars(with = "String", description = concat!("The ", $what, "'s id, a UUID."))]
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
    };
}

uuid_type!(TaskId, "task", "task_list_tasks");
uuid_type!(ScheduleId, "schedule", "task_list_schedules");
