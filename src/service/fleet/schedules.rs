//! Reading and changing schedules.

use std::sync::Arc;

use super::{Context, Lookup, journal};
use crate::{
    auth::Caller,
    base::{Result, TenantId},
    fleet::{self, CreateSchedule, ListSchedules, OneSchedule, Schedule, ScheduleList, ScheduleReply, UpdateSchedule},
    service::{Service, Tx, operation as op},
};

fn reply(state: &fleet::State, tenant: &TenantId, schedule: &Schedule) -> ScheduleReply {
    ScheduleReply {
        schedule: state.show_schedule(tenant, schedule),
        zone: state.zone(&schedule.zone_id).cloned(),
        pending_tasks: state.pending_of(schedule.schedule_id),
    }
}

fn changed(tx: &mut Tx, call: &Context, change: &'static str, schedule: &Arc<Schedule>) -> ScheduleReply {
    journal::schedule(tx, &call.actor, change, schedule);
    reply(&tx.state().fleet, tx.tenant(), schedule)
}

impl Service {
    pub async fn list_schedules(&self, caller: &Caller, args: ListSchedules) -> Result<ScheduleList> {
        op::FLEET_LIST_SCHEDULES.authorize(caller)?;
        let limit = self.limits().page("limit", args.limit, usize::MAX)?;
        if let Some(building) = &args.building_id {
            self.look_up_zones(caller, Lookup::Building(Some(building))).await?;
        }
        let state = &self.read(caller).await?.fleet;
        let mut schedules: Vec<_> = match &args.zone_id {
            Some(zone) => state.schedules_in(zone).collect(),
            None => state.schedules().collect(),
        };
        if args.include_inactive != Some(true) {
            schedules.retain(|schedule| schedule.is_active == args.is_active.unwrap_or(true));
        }
        if args.building_id.is_some() {
            schedules.retain(|one| state.zone(&one.zone_id).is_some_and(|zone| zone.building_id == args.building_id));
        }
        let page = schedules.iter().skip(args.offset.unwrap_or(0)).take(limit);
        let shown = page.map(|schedule| state.show_schedule(caller.tenant(), schedule)).collect();
        Ok(ScheduleList { schedules: shown, total: schedules.len() })
    }

    pub async fn get_schedule(&self, caller: &Caller, args: OneSchedule) -> Result<ScheduleReply> {
        op::FLEET_GET_SCHEDULE.authorize(caller)?;
        let state = &self.read(caller).await?.fleet;
        Ok(reply(state, caller.tenant(), state.schedule(args.schedule_id)?))
    }

    pub async fn create_schedule(&self, caller: &Caller, args: CreateSchedule) -> Result<ScheduleReply> {
        op::FLEET_CREATE_SCHEDULE.authorize(caller)?;
        self.look_up_zones(caller, Lookup::Zone(&args.zone_id)).await?;
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            let schedule = fleet::create_schedule(&mut tx.fleet(), call.limits(), &timezone, args.clone())?;
            Ok(changed(tx, call, "created", &schedule))
        })
        .await
    }

    pub async fn update_schedule(&self, caller: &Caller, args: UpdateSchedule) -> Result<ScheduleReply> {
        op::FLEET_UPDATE_SCHEDULE.authorize(caller)?;
        self.write_fleet(caller, move |tx, call| {
            let (id, updates) = (args.schedule_id, args.updates.clone());
            let schedule = fleet::update_schedule(&mut tx.fleet(), call.limits(), id, updates)?;
            Ok(changed(tx, call, "updated", &schedule))
        })
        .await
    }

    pub async fn delete_schedule(&self, caller: &Caller, args: OneSchedule) -> Result<ScheduleReply> {
        op::FLEET_DELETE_SCHEDULE.authorize(caller)?;
        self.write_fleet(caller, move |tx, call| {
            let schedule = fleet::delete_schedule(&mut tx.fleet(), args.schedule_id)?;
            Ok(changed(tx, call, "deleted", &schedule))
        })
        .await
    }
}
