//! Zones, and what keeps robots out of them: pauses and zone blocks.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Draft, Error, Indexes, Limits, Record, Result, Subject, Timestamp, diff};
use crate::fleet::{
    Actor, BuildingId, FleetError, FleetEvent, RobotId, SetPause, State, TaskId, Tz, ZoneId, ZoneInput, emit,
    events::ZoneFacts,
    state::{mark, tasks_under},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Zone {
    pub zone_id: ZoneId,
    pub name: Arc<str>,
    pub building_id: Option<BuildingId>,
    pub is_active: bool,
}

/// Stops claims in a zone, in a building, or with neither everywhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub zone_id: Option<ZoneId>,
    pub building_id: Option<BuildingId>,
    pub until: Option<Timestamp>,
    pub reason: Option<String>,
    pub paused_at: Timestamp,
    pub paused_by: Option<Subject>,
}

/// Keeps other robots out of a zone in which one whose lease lapsed may still be working.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ZoneBlock {
    pub task_id: TaskId,
    pub zone_id: ZoneId,
    pub robot_id: RobotId,
    pub until: Timestamp,
}

const EVERYTHING: &str = "all";

fn pause_key(zone: Option<&ZoneId>, building: Option<&BuildingId>) -> String {
    match (zone, building) {
        (Some(zone), _) => format!("zone:{zone}"),
        (None, Some(building)) => format!("building:{building}"),
        (None, None) => EVERYTHING.into(),
    }
}

impl State {
    pub fn zone(&self, id: &ZoneId) -> Option<&Arc<Zone>> {
        self.zones.get(id)
    }

    pub(in crate::fleet) fn zone_name(&self, id: &ZoneId) -> Option<Arc<str>> {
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

    pub fn pauses(&self) -> impl Iterator<Item = &Arc<Pause>> {
        self.pauses.values()
    }

    pub(crate) fn zone_blocks(&self) -> impl Iterator<Item = &Arc<ZoneBlock>> {
        self.blocks.values()
    }

    /// The released name of [`Self::zone_blocks`].
    pub fn holds(&self) -> impl Iterator<Item = &Arc<ZoneBlock>> {
        self.zone_blocks()
    }

    pub(in crate::fleet) fn is_all_paused(&self) -> bool {
        self.pauses.contains_key(EVERYTHING)
    }

    /// The widest pause that covers a zone.
    pub fn pause_over(&self, zone: &ZoneId) -> Option<&Arc<Pause>> {
        self.pauses.get(EVERYTHING).or_else(|| self.local_pause(zone))
    }

    fn local_pause(&self, zone: &ZoneId) -> Option<&Arc<Pause>> {
        if self.pauses.is_empty() {
            return None;
        }
        let building = self.zone(zone).and_then(|zone| zone.building_id.as_ref());
        let of_building = building.and_then(|building| self.pauses.get(&pause_key(None, Some(building))));
        of_building.or_else(|| self.pauses.get(&pause_key(Some(zone), None)))
    }

    /// Whether a robot is, or may still be, at work in a zone.
    pub fn is_zone_busy(&self, zone: &ZoneId) -> bool {
        [&self.active_by_zone, &self.blocks_by_zone].into_iter().any(|index| tasks_under(index, zone).next().is_some())
    }

    fn refresh_gate(&mut self, zone: &ZoneId) {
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

    fn index_pause(&mut self, pause: &Pause, present: bool) {
        mark(&mut self.pause_ends, pause.until.map(|until| (until, pause.key())), present);
        let in_building = pause.building_id.as_ref().and_then(|id| self.zones_by_building.get(id)).cloned();
        for zone in pause.zone_id.iter().chain(in_building.iter().flatten()) {
            self.refresh_gate(zone);
        }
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
held!(
    Pause,
    "fleet_pause",
    pauses: String = |pause: &Pause| pause_key(pause.zone_id.as_ref(), pause.building_id.as_ref()),
    index_pause
);

/// Adds zones or changes them.
pub fn put_zones(draft: &mut Draft<State>, limits: &Limits, inputs: Vec<ZoneInput>) -> Result<Vec<Arc<Zone>>> {
    let mut places = BTreeMap::new();
    let mut zones = Vec::with_capacity(inputs.len());
    for (place, input) in inputs.into_iter().enumerate() {
        let zone = draft.merged_zone(input);
        if let Some(first) = places.insert(zone.zone_id.clone(), place) {
            let problem = format!("zones[{first}] has the same id. Give each zone once.");
            return Err(Error::invalid(format_args!("zones[{place}].zone_id"), problem));
        }
        zones.push(keep_zone(draft, limits, zone)?);
    }
    Ok(zones)
}

/// Stores a zone exactly as given, unless it is already so.
pub fn keep_zone(draft: &mut Draft<State>, limits: &Limits, zone: Zone) -> Result<Arc<Zone>> {
    match draft.zone(&zone.zone_id) {
        Some(old) if **old == zone => Ok(old.clone()),
        None if draft.zones.len() >= limits.zones => {
            Err(Error::limit("zones", limits.zones, "The tenant has too many zones."))
        }
        old => {
            let changes = old.map(|old| diff(&**old, &zone));
            emit(
                draft,
                FleetEvent::ZoneStored(ZoneFacts { zone_id: zone.zone_id.clone(), name: zone.name.clone(), changes }),
            );
            Ok(draft.put(zone))
        }
    }
}

/// Sets or lifts the pause of exactly one zone, one building, or everything.
pub fn set_pause(draft: &mut Draft<State>, limits: &Limits, tz: &Tz, by: &Actor, args: SetPause) -> Result<()> {
    if args.zone_id.is_some() && args.building_id.is_some() {
        return Err(Error::invalid("building_id", "give zone_id or building_id, not both. With neither, all pauses."));
    }
    let key = pause_key(args.zone_id.as_ref(), args.building_id.as_ref());
    let is_new = !draft.pauses.contains_key(&key);
    // A misspelt id must not look like a drill that has begun.
    match (&args.zone_id, &args.building_id) {
        (Some(zone), _) if is_new => draft.require_zone(zone)?,
        (_, Some(building)) if is_new && !draft.zones.is_empty() && !draft.zones_by_building.contains_key(building) => {
            return Err(FleetError::NoBuilding(building.clone()).into());
        }
        _ => {}
    }
    if !args.paused {
        lift_pause(draft, key);
        return Ok(());
    }
    let (now, until) = (draft.now(), args.until.map(|until| until.resolve(tz)));
    if let Some(until) = until.filter(|until| *until <= now) {
        return Err(Error::invalid("until", format_args!("{until} has passed. Give a time after {now}, or none.")));
    }
    if is_new && key != EVERYTHING && draft.pauses.len() >= limits.page_size {
        return Err(Error::limit("page_size", limits.page_size, "Too many pauses. Pause a building or everything."));
    }
    let pause = draft.put(Pause {
        zone_id: args.zone_id,
        building_id: args.building_id,
        until,
        reason: args.reason.filter(|reason| !reason.is_empty()),
        paused_at: now,
        paused_by: by.subject.clone(),
    });
    emit(draft, FleetEvent::PauseSet((&*pause).into()));
    Ok(())
}

pub(in crate::fleet) fn lift_pause(draft: &mut Draft<State>, key: String) {
    if let Some(pause) = draft.pauses.get(&key).cloned() {
        emit(draft, FleetEvent::PauseLifted((&*pause).into()));
        draft.delete::<Pause>(key);
    }
}
