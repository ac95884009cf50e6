//! What a task needs of its robot.

use std::{collections::BTreeSet, fmt, str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use taskyard_core::{InvalidName, Result, canonical_name, excerpt};

use crate::ids::RobotId;

/// A word for something that a robot can do. `Wet Mop`, `wet-mop` and `wet_mop` are one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", description = "", extend("minLength" = 1, "maxLength" = 128))]
pub struct Ability(Arc<str>);

impl Ability {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

impl FromStr for Ability {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(',') {
            return Err(format!("{} has a comma. Give each ability as an item of its own.", excerpt(text)));
        }
        let words = text.split(|c: char| c.is_whitespace() || matches!(c, '-' | '_')).filter(|word| !word.is_empty());
        canonical_name(&Vec::from_iter(words).join("_").to_lowercase()).map(Self).map_err(|error| error.to_string())
    }
}

impl fmt::Display for Ability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", extend("maxLength" = 128, "x-text" = true))]
pub struct Reservation(Option<RobotId>);

impl FromStr for Reservation {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let is_none = text.trim().is_empty() || text.trim().eq_ignore_ascii_case("none");
        (!is_none).then(|| text.parse()).transpose().map(Self)
    }
}

impl fmt::Display for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_ref().map_or("none", RobotId::as_str))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Needs {
    pub requires: BTreeSet<Ability>,
    pub reserved_for: Option<RobotId>,
    /// The registered robots that failed at earlier attempts.
    pub failed_by: BTreeSet<RobotId>,
}

impl Needs {
    pub(crate) const NONE: &'static Self =
        &Self { requires: BTreeSet::new(), reserved_for: None, failed_by: BTreeSet::new() };

    /// With what a caller has given in place of its own.
    pub(crate) fn changed(self, requires: Option<Vec<Ability>>, reserved_for: Option<Reservation>) -> Self {
        Self {
            requires: requires.map_or(self.requires, BTreeSet::from_iter),
            reserved_for: reserved_for.map_or(self.reserved_for, |reservation| reservation.0),
            ..self
        }
    }

    /// What they take beyond the bytes of their JSON.
    pub(crate) fn weight(&self) -> usize {
        set_weight(self.requires.len()) + set_weight(self.failed_by.len())
    }

    /// As a task holds them.
    pub(crate) fn if_any(self) -> Option<Arc<Self>> {
        (self != *Self::NONE).then(|| Arc::new(self))
    }
}

/// What a set of so many names takes beyond their bytes.
pub(super) fn set_weight(names: usize) -> usize {
    if names == 0 { 0 } else { 140 + 45 * names }
}
