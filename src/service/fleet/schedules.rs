//! Reading and changing schedules.

use std::sync::Arc;

use super::{Lookup, reverted};
use crate::{
    auth::Caller,
    base::{Changes, Draft, Error, Result, TenantId, With},
    fleet::{
        self, CreateSchedule, ListSchedules, Meetings, OneSchedule, Revising, Schedule, ScheduleEdit, ScheduleList,
        ScheduleReply, ShownSchedule,
    },
    service::{
        Service,
        edits::{Edits, WithEdits},
        operation as op,
    },
};

fn reply(state: &fleet::State, tenant: &TenantId, schedule: &Schedule) -> ScheduleReply<ShownSchedule> {
    ScheduleReply {
        schedule: state.shown_schedule(tenant, schedule),
        zone: state.zone(&schedule.zone_id).cloned(),
        pending_tasks: state.pending_of(schedule.schedule_id),
    }
}

impl Service {
    pub(crate) async fn show_schedules(
        &self,
        caller: &Caller,
        args: ListSchedules,
    ) -> Result<ScheduleList<ShownSchedule>> {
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
        let shown = page.map(|schedule| state.shown_schedule(caller.tenant(), schedule)).collect();
        Ok(ScheduleList { schedules: shown, total: schedules.len() })
    }

    pub(crate) async fn show_schedule(
        &self,
        caller: &Caller,
        args: OneSchedule,
    ) -> Result<WithEdits<ScheduleReply<ShownSchedule>>> {
        op::FLEET_GET_SCHEDULE.authorize(caller)?;
        let state = &self.read(caller).await?.fleet;
        let schedule = &**state.schedule(args.schedule_id)?;
        let edits = self.latest_edits(caller, Edits::of(schedule, state.version(schedule))).await?;
        Ok(WithEdits { reply: reply(state, caller.tenant(), schedule), edits })
    }

    /// Runs a rule on a copy of the state, off the writer, for the overlaps that it works out. The commit then checks
    /// only the schedules that have changed since.
    async fn rehearse(
        &self,
        caller: &Caller,
        rule: impl FnOnce(&Self, &mut Draft<fleet::State>, &Meetings) -> Result<Arc<Schedule>> + Send + 'static,
    ) -> Result<Meetings> {
        let (mut state, service) = (self.read(caller).await?.fleet.clone(), self.clone());
        let rehearsal = tokio::task::spawn_blocking(move || {
            let meetings = Meetings::default();
            // A refusal is the commit's to give, since the call may be a repeat.
            let _ = rule(&service, &mut Draft::new(&mut state, &mut Changes::new(), service.now()), &meetings);
            meetings
        });
        rehearsal.await.map_err(Error::internal)
    }

    pub(crate) async fn add_schedule(
        &self,
        caller: &Caller,
        args: CreateSchedule,
    ) -> Result<ScheduleReply<ShownSchedule>> {
        op::FLEET_CREATE_SCHEDULE.authorize(caller)?;
        self.look_up_zones(caller, Lookup::Zone(&args.zone_id)).await?;
        let rehearsed = args.clone();
        let meetings = self.rehearse(caller, move |service, draft, meetings| {
            let timezone = service.timezone(draft);
            fleet::create_rehearsed(draft, service.limits(), &timezone, rehearsed, meetings)
        });
        let meetings = meetings.await?;
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            let schedule = fleet::create_rehearsed(&mut tx.fleet(), call.limits(), &timezone, args.clone(), &meetings)?;
            Ok(reply(&tx.state().fleet, tx.tenant(), &schedule))
        })
        .await
    }

    pub(crate) async fn edit_schedule(
        &self,
        caller: &Caller,
        args: With<ScheduleEdit, Revising>,
    ) -> Result<ScheduleReply<ShownSchedule>> {
        op::FLEET_UPDATE_SCHEDULE.authorize(caller)?;
        let ScheduleEdit { schedule_id: id, updates } = args.released.clone();
        let meetings = self.rehearse(caller, move |service, draft, meetings| {
            let updates = updates.unwrap_or_default().applied_to(draft.schedule(id)?)?;
            fleet::update_rehearsed(draft, service.limits(), id, updates, meetings)
        });
        let meetings = meetings.await?;
        self.write_fleet(caller, move |tx, call| {
            let ScheduleEdit { schedule_id: id, updates } = args.released.clone();
            let old = tx.state().fleet.schedule(id)?.clone();
            let updates = match reverted(tx, &*old, || old.fields(), args.added, &updates)? {
                Some(earlier) => earlier.exactly(),
                None => updates.unwrap_or_default().applied_to(&old)?,
            };
            let schedule = fleet::update_rehearsed(&mut tx.fleet(), call.limits(), id, updates, &meetings)?;
            Ok(reply(&tx.state().fleet, tx.tenant(), &schedule))
        })
        .await
    }

    pub(crate) async fn remove_schedule(
        &self,
        caller: &Caller,
        args: OneSchedule,
    ) -> Result<ScheduleReply<ShownSchedule>> {
        op::FLEET_DELETE_SCHEDULE.authorize(caller)?;
        self.write_fleet(caller, move |tx, _| {
            let last = reply(&tx.state().fleet, tx.tenant(), tx.state().fleet.schedule(args.schedule_id)?);
            fleet::delete_schedule(&mut tx.fleet(), args.schedule_id).map(|_| last)
        })
        .await
    }
}
