//! How large zones are.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Indexes, Record, With};
use crate::fleet::{State, Zone, ZoneId};

pub(super) const LARGEST_M2: f64 = 1e7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Extent {
    /// Its floor, in square metres.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 10_000_000))]
    pub area_m2: Option<f64>,
}

/// Stored only for a zone that has one.
#[derive(Serialize, Deserialize)]
pub(crate) struct Area {
    pub zone_id: ZoneId,
    pub area_m2: f64,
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
        self.areas.insert(area.zone_id.clone(), area.area_m2);
    }

    fn remove(&mut self, key: &str) {
        self.areas.remove(key);
    }
}

/// A zone as the tools show it.
pub(crate) type ShownZone = With<Arc<Zone>, Extent>;

impl State {
    pub(crate) fn extent(&self, zone: &ZoneId) -> Extent {
        Extent { area_m2: self.areas.get(zone).copied() }
    }

    pub(crate) fn shown_zone(&self, zone: &Arc<Zone>) -> ShownZone {
        With { released: zone.clone(), added: self.extent(&zone.zone_id) }
    }
}
