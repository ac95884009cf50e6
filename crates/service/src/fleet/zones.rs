//! Zones, pauses, closures and the tenant's settings.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskyard_core::{Changes, Code, Draft, Error, Limits, Result};
use taskyard_fleet as fleet;
use taskyard_fleet::{
    BuildingId, ClosureList, Configure, Dispatching, FleetError, ListZones, PauseList, PutZones, Revising, SetClosure,
    SetPause, SettingsReply, SettingsView, ShownZone, SizedZone, Versioned, With, Zone, ZoneId, ZoneList,
};

use super::{Lookup, reverted};
use crate::{Service, auth::Caller};

/// What an import did, or would do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ZoneImport<T = Arc<Zone>> {
    pub added: Vec<T>,
    pub changed: Vec<T>,
    pub unchanged: usize,
}

impl Default for ZoneImport {
    fn default() -> Self {
        Self { added: Vec::new(), changed: Vec::new(), unchanged: 0 }
    }
}

fn import(draft: &mut Draft<fleet::State>, limits: &Limits, zones: Vec<SizedZone>) -> Result<ZoneImport<ShownZone>> {
    let (before, mut import) =
        (fleet::State::clone(draft), ZoneImport { added: vec![], changed: vec![], unchanged: 0 });
    for zone in fleet::put_sized_zones(draft, limits, zones)? {
        let (id, shown) = (&zone.zone_id, draft.shown_zone(&zone));
        match before.zone(id) {
            None => import.added.push(shown),
            Some(old) if *old != zone || before.extent(id) != shown.added => import.changed.push(shown),
            Some(_) => import.unchanged += 1,
        }
    }
    Ok(import)
}

impl Service {
    fn require_own_zones(&self, caller: &Caller) -> Result<()> {
        caller.require(crate::auth::Access::FleetManage)?;
        if self.has_space_server(caller) {
            let message = "This tenant's zones come from a space server. Change them there.";
            return Err(Error::new(Code::InvalidState, message));
        }
        Ok(())
    }

    /// Adds or changes zones, all or nothing.
    pub async fn import_sized_zones(
        &self,
        caller: &Caller,
        zones: Vec<SizedZone>,
        dry_run: bool,
    ) -> Result<ZoneImport<ShownZone>> {
        self.require_own_zones(caller)?;
        if dry_run {
            let mut scratch = self.read(caller).await?.fleet.clone();
            return import(&mut Draft::new(&mut scratch, &mut Changes::new(), self.now()), self.limits(), zones);
        }
        self.write_fleet(caller, move |tx, call| import(&mut tx.fleet(), call.limits(), zones.clone())).await
    }

    pub async fn keep_zones(&self, caller: &Caller, args: PutZones<SizedZone>) -> Result<ZoneList<ShownZone>> {
        self.require_own_zones(caller)?;
        let (count, most) = (args.zones.len(), self.limits().zones);
        if count > most {
            return Err(Error::limit("zones", most, format_args!("zones: it has {count} items.")));
        }
        self.write_fleet(caller, move |tx, call| {
            let zones = fleet::put_sized_zones(&mut tx.fleet(), call.limits(), args.zones.clone())?;
            Ok(ZoneList { zones: zones.iter().map(|zone| tx.state().fleet.shown_zone(zone)).collect(), total: count })
        })
        .await
    }

    pub async fn show_zones(&self, caller: &Caller, args: ListZones) -> Result<With<ZoneList<ShownZone>, ClosureList>> {
        let limit = self.limits().page("limit", args.limit, usize::MAX)?;
        let listed = self.look_up_zones(caller, Lookup::Building(args.building_id.as_ref())).await?;
        let state = self.read(caller).await?;
        let zones = match &listed {
            Some(listed) => listed.iter().collect(),
            None => state.fleet.zones(args.building_id.as_ref()),
        };
        let page = zones.iter().skip(args.offset.unwrap_or(0)).take(limit).map(|zone| state.fleet.shown_zone(zone));
        let today = self.timezone(&state.fleet).day_of(self.now());
        let closures = state.fleet.closures_from((None, args.building_id.as_ref()), today, self.limits());
        let added = ClosureList { closures };
        Ok(With { released: ZoneList { zones: page.collect(), total: zones.len() }, added })
    }

    pub async fn edit_settings(
        &self,
        caller: &Caller,
        args: With<With<Configure, Dispatching>, Revising>,
    ) -> Result<SettingsReply<Versioned<With<SettingsView, Dispatching>>>> {
        self.write_fleet(caller, move |tx, call| {
            let old = tx.state().fleet.settings_fields();
            let earlier = reverted(tx, &old.released, || old.clone(), args.added, &args.released)?;
            fleet::replace_settings(&mut tx.fleet(), earlier.unwrap_or_else(|| old.changed(args.released.clone())));
            let state = &tx.state().fleet;
            let view = With { released: state.show_settings(call.timezone(tx)), added: state.dispatching() };
            Ok(SettingsReply { settings: state.versioned(state.settings(), view) })
        })
        .await
    }

    pub async fn pause(&self, caller: &Caller, args: SetPause) -> Result<PauseList> {
        if args.paused {
            self.look_up_place(caller, &args.zone_id, &args.building_id).await?;
        }
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            fleet::set_pause(&mut tx.fleet(), call.limits(), &timezone, &call.actor, args.clone())?;
            Ok(PauseList { pauses: tx.state().fleet.pauses().cloned().collect() })
        })
        .await
    }

    pub async fn set_closure(&self, caller: &Caller, args: SetClosure) -> Result<ClosureList> {
        self.look_up_place(caller, &args.zone_id, &args.building_id).await?;
        self.write_fleet(caller, move |tx, call| {
            fleet::set_closure(&mut tx.fleet(), args.clone())?;
            let first = call.timezone(tx).day_of(tx.now()).min(args.date_from);
            let place = (args.zone_id.as_ref(), args.building_id.as_ref());
            Ok(ClosureList { closures: tx.state().fleet.closures_from(place, first, call.limits()) })
        })
        .await
    }

    /// A fire drill cannot wait for a space server, so a place that is already known needs no answer from it.
    pub(super) async fn look_up_place(
        &self,
        caller: &Caller,
        zone: &Option<ZoneId>,
        building: &Option<BuildingId>,
    ) -> Result<()> {
        if !self.has_space_server(caller) {
            return Ok(());
        }
        let known = &self.read(caller).await?.fleet;
        match (zone, building) {
            (Some(zone), None) if known.zone(zone).is_none() => {
                self.look_up_zones(caller, Lookup::Zone(zone)).await.map(drop)
            }
            (None, Some(building)) => {
                if known.zones(Some(building)).is_empty() {
                    let zones = self.look_up_zones(caller, Lookup::Building(Some(building))).await?;
                    zones.filter(|zones| !zones.is_empty()).ok_or_else(|| FleetError::NoBuilding(building.clone()))?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
