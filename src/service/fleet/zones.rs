//! Zones, pauses and the tenant's settings.

use super::journal;
use crate::{
    auth::{Access, Caller},
    base::{Error, Result},
    fleet::{self, BuildingId, Configure, ListZones, PauseList, PutZones, SetPause, SettingsReply, ZoneId, ZoneList},
    service::Service,
};

/// The zones that a call is about.
#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Zone(&'a ZoneId),
    /// With none, every building.
    Building(Option<&'a BuildingId>),
}

impl Service {
    /// Makes the tenant's stored zones current for `lookup`. Every use case that names a zone or a building calls
    /// this before its transaction, in which the rules then go by the stored zones alone. Registered zones are
    /// always current.
    pub async fn look_up_zones(&self, _caller: &Caller, _lookup: Lookup<'_>) -> Result<()> {
        Ok(())
    }

    pub async fn put_zones(&self, caller: &Caller, args: PutZones) -> Result<ZoneList> {
        caller.require(Access::FleetManage)?;
        let (count, most) = (args.zones.len(), self.limits().zones);
        if count > most {
            return Err(Error::limit("zones", most, format_args!("zones: it has {count} items.")));
        }
        self.write_fleet(caller, move |tx, call| {
            let zones = fleet::put_zones(&mut tx.fleet(), call.limits(), args.zones.clone())?;
            journal::fleet(tx, &call.actor, "zones stored", Some(count.to_string()));
            Ok(ZoneList { zones, total: count })
        })
        .await
    }

    pub async fn list_zones(&self, caller: &Caller, args: ListZones) -> Result<ZoneList> {
        caller.require(Access::FleetRead)?;
        let limit = self.fleet_page("limit", args.limit, usize::MAX)?;
        self.look_up_zones(caller, Lookup::Building(args.building_id.as_ref())).await?;
        let state = self.read(caller).await?;
        let zones = state.fleet.zones(args.building_id.as_ref());
        let total = zones.len();
        Ok(ZoneList { zones: zones.into_iter().skip(args.offset.unwrap_or(0)).take(limit).cloned().collect(), total })
    }

    pub async fn configure_fleet(&self, caller: &Caller, args: Configure) -> Result<SettingsReply> {
        caller.require(Access::FleetManage)?;
        self.write_fleet(caller, move |tx, call| {
            let before = tx.state().fleet.settings().clone();
            fleet::configure(&mut tx.fleet(), args.clone());
            if before != *tx.state().fleet.settings() {
                journal::fleet(tx, &call.actor, "fleet settings changed", None);
            }
            Ok(SettingsReply { settings: tx.state().fleet.show_settings(call.timezone(tx)) })
        })
        .await
    }

    pub async fn pause(&self, caller: &Caller, args: SetPause) -> Result<PauseList> {
        caller.require(Access::FleetManage)?;
        match (&args.zone_id, &args.building_id) {
            (Some(zone), None) if args.paused => self.look_up_zones(caller, Lookup::Zone(zone)).await?,
            (None, Some(building)) if args.paused => {
                self.look_up_zones(caller, Lookup::Building(Some(building))).await?
            }
            _ => {}
        }
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            fleet::set_pause(&mut tx.fleet(), call.limits(), &timezone, &call.actor, args.clone())?;
            let zone = args.zone_id.as_ref().map(ZoneId::to_string);
            let place = zone.or_else(|| args.building_id.as_ref().map(BuildingId::to_string));
            journal::fleet(tx, &call.actor, if args.paused { "pause set" } else { "pause lifted" }, place);
            Ok(PauseList { pauses: tx.state().fleet.pauses().cloned().collect() })
        })
        .await
    }
}
