//! How large zones are, and on which floors.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Indexes, Record};

use crate::{Floor, State, With, Zone, ZoneId, planner::Level};

pub(super) const LARGEST_M2: f64 = 1e7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Extent {
    /// Its area, in square metres.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 10_000_000))]
    pub area_m2: Option<f64>,
    /// Its floor: 0 is the ground, and -1 below it. B1 and 3F work too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor: Option<Floor>,
}

impl Extent {
    /// With what it leaves out taken from `old`.
    pub fn over(self, old: Self) -> Self {
        Self { area_m2: self.area_m2.or(old.area_m2), floor: self.floor.or(old.floor) }
    }
}

/// Stored only for a zone that has either.
#[derive(Serialize, Deserialize)]
pub struct Area {
    pub zone_id: ZoneId,
    #[serde(flatten)]
    pub extent: Extent,
}

impl Record for Area {
    const KIND: &'static str = "fleet_zone_area";

    fn key(&self) -> String {
        self.zone_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Area> for State {
    fn insert(&mut self, area: Arc<Area>) {
        self.areas.insert(area.zone_id.clone(), area.extent);
    }

    fn remove(&mut self, key: &str) {
        self.areas.remove(key);
    }
}

/// A zone as the tools show it.
pub type ShownZone = With<Arc<Zone>, Extent>;

impl State {
    pub fn extent(&self, zone: &ZoneId) -> Extent {
        self.areas.get(zone).copied().unwrap_or_default()
    }

    pub(crate) fn floor_of(&self, zone: &ZoneId) -> Level {
        self.extent(zone).floor.map(|floor| floor.0)
    }

    pub fn shown_zone(&self, zone: &Arc<Zone>) -> ShownZone {
        With { released: zone.clone(), added: self.extent(&zone.zone_id) }
    }
}
