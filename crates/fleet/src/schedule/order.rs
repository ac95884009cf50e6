//! Schedules of one zone that share a window, and whose tasks follow one another.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use taskyard_core::{Error, Result};

use crate::{ids::ScheduleId, records::Schedule, state::State};

/// The most schedules that follow one another.
const LONGEST_CHAIN: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct After(pub Option<ScheduleId>);

impl FromStr for After {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (!text.eq_ignore_ascii_case("none")).then(|| text.parse()).transpose().map(Self)
    }
}

impl fmt::Display for After {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(id) => id.fmt(f),
            None => f.write_str("none"),
        }
    }
}

impl State {
    /// `first`, and the schedules whose tasks go before its, nearest first.
    fn chain_from(&self, first: Option<ScheduleId>) -> impl Iterator<Item = ScheduleId> {
        std::iter::successors(first, |id| self.schedules.get(id)?.after).take(LONGEST_CHAIN)
    }

    /// The schedules whose tasks go before those of `id`, nearest first.
    pub(crate) fn predecessors(&self, id: ScheduleId) -> impl Iterator<Item = ScheduleId> {
        self.chain_from(self.schedules.get(&id).and_then(|schedule| schedule.after))
    }

    /// Whether either follows the other. `one` need not be stored yet.
    pub(super) fn are_ordered(&self, one: &Schedule, other: ScheduleId) -> bool {
        self.chain_from(one.after).any(|id| id == other) || self.predecessors(other).any(|id| id == one.schedule_id)
    }

    /// Refuses an `after` that names no other schedule of the zone, or that would go round in a circle.
    pub(super) fn check_after(&self, schedule: &Schedule, path: &str) -> Result<()> {
        let Some(after) = schedule.after else { return Ok(()) };
        let chain: Vec<_> = std::iter::once(after).chain(self.predecessors(after)).collect();
        let problem = match self.schedules.get(&after) {
            None => format!("there is no schedule {after}. Call task_list_schedules to see the schedules."),
            Some(other) if other.zone_id != schedule.zone_id => {
                format!("schedule {after} is of another zone. Name one of this zone.")
            }
            _ if chain.contains(&schedule.schedule_id) => "the schedule would come after itself. Name another.".into(),
            _ if chain.len() >= LONGEST_CHAIN => format!("at most {LONGEST_CHAIN} schedules follow one another."),
            _ => return Ok(()),
        };
        Err(Error::invalid(format_args!("{path}after"), problem))
    }
}
