//! The settings of dispatch: its order, and how long robots take between zones.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Indexes, Record};

use crate::{
    State,
    planner::{MINUTE, Ways},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Priority,
    Planned,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Travel {
    /// At first 2.
    #[schemars(range(min = 0, max = 600))]
    same_floor_minutes: Option<f64>,
    /// For any change of floor. At first 7.
    #[schemars(range(min = 0, max = 600))]
    floor_change_minutes: Option<f64>,
    /// Added for each floor crossed. At first 1.
    #[schemars(range(min = 0, max = 600))]
    per_floor_minutes: Option<f64>,
}

/// As arguments, what is to change. As a record and in a reply, every field is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dispatching {
    /// With priority, as at first, a claim gets the most urgent task. With planned, a registered robot gets the next of
    /// a plan that finishes the most work in its window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dispatch: Option<Mode>,
    /// How long robots take between zones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    travel: Option<Travel>,
}

impl Dispatching {
    /// These settings, with what they leave out taken from `old`, or else as it is at first.
    pub(crate) fn over(self, old: Self) -> Self {
        let (new_travel, old_travel) = (self.travel.unwrap_or_default(), old.travel.unwrap_or_default());
        let travel = Travel {
            same_floor_minutes: new_travel.same_floor_minutes.or(old_travel.same_floor_minutes).or(Some(2.0)),
            floor_change_minutes: new_travel.floor_change_minutes.or(old_travel.floor_change_minutes).or(Some(7.0)),
            per_floor_minutes: new_travel.per_floor_minutes.or(old_travel.per_floor_minutes).or(Some(1.0)),
        };
        Self { dispatch: Some(self.dispatch.or(old.dispatch).unwrap_or_default()), travel: Some(travel) }
    }
}

impl Record for Dispatching {
    const KIND: &'static str = "fleet_dispatching";

    fn key(&self) -> String {
        "dispatching".into()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Dispatching> for State {
    fn insert(&mut self, record: Arc<Dispatching>) {
        self.dispatching = record;
    }

    fn remove(&mut self, _: &str) {
        self.dispatching = Arc::default();
    }
}

impl State {
    pub fn dispatching(&self) -> Dispatching {
        self.dispatching.over(Dispatching::default())
    }

    pub fn is_planned(&self) -> bool {
        self.dispatching.dispatch == Some(Mode::Planned)
    }

    pub(crate) fn ways(&self) -> Ways {
        let travel = self.dispatching().travel.unwrap_or_default();
        let length = |minutes: Option<f64>| (minutes.unwrap_or_default() * MINUTE as f64).round() as i64;
        Ways {
            same_floor: length(travel.same_floor_minutes),
            floor_change: length(travel.floor_change_minutes),
            per_floor: length(travel.per_floor_minutes),
        }
    }
}
