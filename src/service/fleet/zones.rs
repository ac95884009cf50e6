//! Zones, pauses and the tenant's settings.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Lookup, reverted};
use crate::{
    auth::Caller,
    base::{Changes, Code, Draft, Error, Limits, Result, With},
    fleet::{
        self, Configure, FleetError, ListZones, PauseList, PutZones, Revising, SetPause, SettingsReply, SettingsView,
        Versioned, Zone, ZoneInput, ZoneList,
    },
    service::{Service, operation as op},
};

/// What an import did, or would do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ZoneImport {
    pub added: Vec<Arc<Zone>>,
    pub changed: Vec<Arc<Zone>>,
    pub unchanged: usize,
}

fn import(draft: &mut Draft<fleet::State>, limits: &Limits, zones: Vec<ZoneInput>) -> Result<ZoneImport> {
    let (before, mut import) = (fleet::State::clone(draft), ZoneImport::default());
    for zone in fleet::put_zones(draft, limits, zones)? {
        match before.zone(&zone.zone_id) {
            None => import.added.push(zone),
            Some(old) if *old != zone => import.changed.push(zone),
            Some(_) => import.unchanged += 1,
        }
    }
    Ok(import)
}

impl Service {
    fn require_own_zones(&self, caller: &Caller) -> Result<()> {
        op::FLEET_PUT_ZONES.authorize(caller)?;
        if self.has_space_server(caller) {
            let message = "This tenant's zones come from a space server. Change them there.";
            return Err(Error::new(Code::InvalidState, message));
        }
        Ok(())
    }

    /// Adds or changes zones, all or nothing.
    pub async fn import_zones(&self, caller: &Caller, zones: Vec<ZoneInput>, dry_run: bool) -> Result<ZoneImport> {
        self.require_own_zones(caller)?;
        if dry_run {
            let mut scratch = self.read(caller).await?.fleet.clone();
            return import(&mut Draft::new(&mut scratch, &mut Changes::new(), self.now()), self.limits(), zones);
        }
        self.write_fleet(caller, move |tx, call| import(&mut tx.fleet(), call.limits(), zones.clone())).await
    }

    pub async fn put_zones(&self, caller: &Caller, args: PutZones) -> Result<ZoneList> {
        self.require_own_zones(caller)?;
        let (count, most) = (args.zones.len(), self.limits().zones);
        if count > most {
            return Err(Error::limit("zones", most, format_args!("zones: it has {count} items.")));
        }
        self.write_fleet(caller, move |tx, call| {
            let zones = fleet::put_zones(&mut tx.fleet(), call.limits(), args.zones.clone())?;
            Ok(ZoneList { zones, total: count })
        })
        .await
    }

    pub async fn list_zones(&self, caller: &Caller, args: ListZones) -> Result<ZoneList> {
        op::FLEET_LIST_ZONES.authorize(caller)?;
        let limit = self.limits().page("limit", args.limit, usize::MAX)?;
        let listed = self.look_up_zones(caller, Lookup::Building(args.building_id.as_ref())).await?;
        let state = self.read(caller).await?;
        let zones = match &listed {
            Some(listed) => listed.iter().collect(),
            None => state.fleet.zones(args.building_id.as_ref()),
        };
        let total = zones.len();
        Ok(ZoneList { zones: zones.into_iter().skip(args.offset.unwrap_or(0)).take(limit).cloned().collect(), total })
    }

    pub(crate) async fn edit_settings(
        &self,
        caller: &Caller,
        args: With<Configure, Revising>,
    ) -> Result<SettingsReply<Versioned<SettingsView>>> {
        op::FLEET_CONFIGURE.authorize(caller)?;
        self.write_fleet(caller, move |tx, call| {
            let old = tx.state().fleet.settings().clone();
            match reverted(tx, &old, || old.clone(), args.added, &args.released)? {
                Some(earlier) => fleet::replace_settings(&mut tx.fleet(), earlier),
                None => fleet::configure(&mut tx.fleet(), args.released.clone()),
            }
            let state = &tx.state().fleet;
            Ok(SettingsReply { settings: state.versioned(state.settings(), state.show_settings(call.timezone(tx))) })
        })
        .await
    }

    pub async fn pause(&self, caller: &Caller, args: SetPause) -> Result<PauseList> {
        op::FLEET_PAUSE.authorize(caller)?;
        if args.paused && self.has_space_server(caller) {
            self.look_up_place(caller, &args).await?;
        }
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            fleet::set_pause(&mut tx.fleet(), call.limits(), &timezone, &call.actor, args.clone())?;
            Ok(PauseList { pauses: tx.state().fleet.pauses().cloned().collect() })
        })
        .await
    }

    /// A fire drill cannot wait for a space server, so a place that is already known needs no answer from it.
    async fn look_up_place(&self, caller: &Caller, pause: &SetPause) -> Result<()> {
        let known = &self.read(caller).await?.fleet;
        match (&pause.zone_id, &pause.building_id) {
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
