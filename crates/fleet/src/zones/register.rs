//! Zones, their buildings, and the blocks that keep robots out after a lapse.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{Draft, Error, Indexes, Limits, Record, Result, Timestamp, diff};

use super::{Area, Extent};
use crate::{
    BuildingId, FleetError, FleetEvent, RobotId, State, TaskId, With, ZoneId, ZoneInput, emit,
    events::ZoneFacts,
    schedule::turns::reopen,
    state::{mark, tasks_under},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Zone {
    pub zone_id: ZoneId,
    pub name: Arc<str>,
    pub building_id: Option<BuildingId>,
    pub is_active: bool,
}

/// Keeps other robots out of a zone in which one whose lease lapsed may still be working.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ZoneBlock {
    pub task_id: TaskId,
    pub zone_id: ZoneId,
    pub robot_id: RobotId,
    pub until: Timestamp,
}

pub(super) const EVERYWHERE: &str = "all";

pub(super) fn place_key(zone: Option<&ZoneId>, building: Option<&BuildingId>) -> String {
    match (zone, building) {
        (Some(zone), _) => format!("zone:{zone}"),
        (None, Some(building)) => format!("building:{building}"),
        (None, None) => EVERYWHERE.into(),
    }
}

impl State {
    pub fn zone(&self, id: &ZoneId) -> Option<&Arc<Zone>> {
        self.zones.get(id)
    }

    pub(crate) fn zone_name(&self, id: &ZoneId) -> Option<Arc<str>> {
        self.zone(id).map(|zone| zone.name.clone())
    }

    /// The zones of a building, or with none all, by id.
    pub fn zones(&self, building: Option<&BuildingId>) -> Vec<&Arc<Zone>> {
        match building {
            Some(id) => self.zones_by_building.get(id).into_iter().flatten().filter_map(|id| self.zone(id)).collect(),
            None => self.zones.values().collect(),
        }
    }

    /// The zone that `input` describes. What is left out of a known zone stays as it was.
    pub fn merged_zone(&self, input: ZoneInput) -> Zone {
        let old = self.zone(&input.zone_id);
        Zone {
            name: input.name.into(),
            building_id: input.building_id.or_else(|| old?.building_id.clone()),
            is_active: input.is_active.unwrap_or(old.is_none_or(|old| old.is_active)),
            zone_id: input.zone_id,
        }
    }

    /// Refuses an unknown zone, unless the tenant has none at all.
    pub fn require_zone(&self, id: &ZoneId) -> Result<(), FleetError> {
        if self.zones.is_empty() || self.zones.contains_key(id) { Ok(()) } else { Err(FleetError::NoZone(id.clone())) }
    }

    pub fn is_zone_active(&self, id: &ZoneId) -> bool {
        self.zone(id).is_none_or(|zone| zone.is_active)
    }

    /// Refuses a zone or a building that is not known, unless the tenant has no zones at all.
    pub fn require_place(&self, zone: Option<&ZoneId>, building: Option<&BuildingId>) -> Result<(), FleetError> {
        zone.map_or(Ok(()), |zone| self.require_zone(zone))?;
        self.require_building(building.filter(|_| !self.zones.is_empty()))
    }

    /// Refuses a building that no zone is in.
    pub fn require_building(&self, building: Option<&BuildingId>) -> Result<(), FleetError> {
        let unknown = building.filter(|id| !self.zones_by_building.contains_key(*id));
        unknown.map_or(Ok(()), |id| Err(FleetError::NoBuilding(id.clone())))
    }

    /// A zone, or those of a building.
    pub(super) fn zones_at(&self, zone: Option<&ZoneId>, building: Option<&BuildingId>) -> Vec<ZoneId> {
        let in_building = building.and_then(|id| self.zones_by_building.get(id));
        zone.into_iter().chain(in_building.into_iter().flatten()).cloned().collect()
    }

    /// The keys of a zone's building and of the zone itself.
    pub(super) fn places_of(&self, zone: &ZoneId) -> impl Iterator<Item = String> + use<> {
        let building = self.zone(zone).and_then(|zone| zone.building_id.as_ref());
        building.map(|id| place_key(None, Some(id))).into_iter().chain([place_key(Some(zone), None)])
    }

    pub fn zone_blocks(&self) -> impl Iterator<Item = &Arc<ZoneBlock>> {
        self.blocks.values()
    }

    /// The released name of [`Self::zone_blocks`].
    pub fn holds(&self) -> impl Iterator<Item = &Arc<ZoneBlock>> {
        self.zone_blocks()
    }

    /// Whether a robot has a task in a zone, or may still be at work there.
    pub fn is_zone_busy(&self, zone: &ZoneId) -> bool {
        [&self.active_by_zone, &self.blocks_by_zone].into_iter().any(|index| tasks_under(index, zone).next().is_some())
    }

    pub(super) fn refresh_gate(&mut self, zone: &ZoneId) {
        let shut = !self.is_zone_active(zone) || self.local_pause(zone).is_some();
        self.queue.set_shut(zone, shut);
        self.late.queue.set_shut(zone, shut);
    }

    fn index_zone(&mut self, zone: &Zone, present: bool) {
        if let Some(building) = &zone.building_id {
            let zones = self.zones_by_building.entry(building.clone()).or_default();
            mark(zones, Some(zone.zone_id.clone()), present);
            if zones.is_empty() {
                self.zones_by_building.remove(building);
            }
        }
        self.refresh_gate(&zone.zone_id);
    }

    fn index_block(&mut self, block: &ZoneBlock, present: bool) {
        mark(&mut self.blocks_by_zone, Some((block.zone_id.clone(), block.task_id)), present);
        mark(&mut self.block_ends, Some((block.until, block.task_id)), present);
    }
}

/// Declares a record that is always live, kept in one map of the state and indexed by one method.
macro_rules! held {
    ($record:ident, $kind:literal, $map:ident: $id:ty = $id_of:expr, $index:ident) => {
        impl Record for $record {
            const KIND: &'static str = $kind;

            fn key(&self) -> String {
                $id_of(self).to_string()
            }

            fn is_live(&self) -> bool {
                true
            }
        }

        impl Indexes<$record> for State {
            fn insert(&mut self, record: Arc<$record>) {
                if let Some(old) = self.$map.insert($id_of(&record), record.clone()) {
                    self.$index(&old, false);
                }
                self.$index(&record, true);
            }

            fn remove(&mut self, key: &str) {
                if let Some(old) = key.parse::<$id>().ok().and_then(|id| self.$map.remove(&id)) {
                    self.$index(&old, false);
                }
            }
        }
    };
}

held!(Zone, "fleet_zone", zones: ZoneId = |zone: &Zone| zone.zone_id.clone(), index_zone);
held!(ZoneBlock, "fleet_hold", blocks: TaskId = |block: &ZoneBlock| block.task_id, index_block);

/// Adds zones or changes them.
pub fn put_zones(draft: &mut Draft<State>, limits: &Limits, inputs: Vec<ZoneInput>) -> Result<Vec<Arc<Zone>>> {
    put_sized_zones(draft, limits, inputs.into_iter().map(With::from).collect())
}

/// A zone as a caller gives it.
pub type SizedZone = With<ZoneInput, Extent>;

pub fn put_sized_zones(draft: &mut Draft<State>, limits: &Limits, inputs: Vec<SizedZone>) -> Result<Vec<Arc<Zone>>> {
    let mut places = BTreeMap::new();
    let mut zones = Vec::with_capacity(inputs.len());
    for (place, input) in inputs.into_iter().enumerate() {
        let zone = draft.merged_zone(input.released);
        if let Some(first) = places.insert(zone.zone_id.clone(), place) {
            let problem = format!("zones[{first}] has the same id. Give each zone once.");
            return Err(Error::invalid(format_args!("zones[{place}].zone_id"), problem));
        }
        zones.push(keep_sized_zone(draft, limits, zone, input.added)?);
    }
    Ok(zones)
}

/// Stores a zone exactly as given, unless it is already so.
pub fn keep_zone(draft: &mut Draft<State>, limits: &Limits, zone: Zone) -> Result<Arc<Zone>> {
    keep_sized_zone(draft, limits, zone, Extent::default())
}

pub fn keep_sized_zone(draft: &mut Draft<State>, limits: &Limits, zone: Zone, given: Extent) -> Result<Arc<Zone>> {
    let (id, old) = (zone.zone_id.clone(), draft.zone(&zone.zone_id).cloned());
    let (was, extent) = (draft.extent(&id), given.over(draft.extent(&id)));
    match &old {
        Some(old) if **old == zone && extent == was => return Ok(old.clone()),
        None if draft.zones.len() >= limits.zones => {
            return Err(Error::limit("zones", limits.zones, "The tenant has too many zones."));
        }
        _ => {}
    }
    let fields =
        |zone, Extent { area_m2, floor }| With { released: zone, added: json!({"area_m2": area_m2, "floor": floor}) };
    let changes = old.as_ref().map(|old| diff(&fields(&**old, was), &fields(&zone, extent)));
    emit(draft, FleetEvent::ZoneStored(ZoneFacts { zone_id: id.clone(), name: zone.name.clone(), changes }));
    let zone = draft.put(zone);
    if extent != was {
        draft.put(Area { zone_id: id.clone(), extent });
    }
    if old.is_some_and(|old| zone.is_active && (!old.is_active || old.building_id != zone.building_id)) {
        reopen(draft, &id);
    }
    Ok(zone)
}
