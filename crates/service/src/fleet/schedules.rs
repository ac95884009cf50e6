//! Reading and changing schedules.

use std::sync::Arc;

use taskyard_core::{Changes, Draft, Error, Result, TenantId};
use taskyard_fleet as fleet;
use taskyard_fleet::{
    CreateSchedule, DayOfWork, DeleteSchedule, Followed, Generated, InWords, ListSchedules, Meetings, OneSchedule,
    Schedule, ScheduleCreated, ScheduleDeleted, ScheduleDetail, ScheduleId, ScheduleList, ScheduleReply,
    ScheduleUpdated, ScheduleUpdates, UpdateSchedule, ZoneSummary,
};

use super::{Context, Lookup, reverted};
use crate::{Service, Tx, auth::Caller, edits::Edits, idempotency::Replayable};

fn reply(state: &fleet::State, tenant: &TenantId, schedule: &Schedule) -> ScheduleReply {
    ScheduleReply {
        schedule: state.schedule_view(tenant, schedule),
        zone: state.zone(&schedule.zone_id).map(|zone| ZoneSummary::from(&**zone)),
        pending_tasks: state.pending_of(schedule.schedule_id),
    }
}

/// What a create or an edit answers.
fn saved(tx: &Tx, id: ScheduleId) -> Result<(ScheduleReply, InWords)> {
    let (state, schedule) = (&tx.state().fleet, tx.state().fleet.schedule(id)?);
    Ok((reply(state, tx.tenant(), schedule), state.in_words(schedule, tx.now())))
}

/// Makes what a schedule has generated follow it. Unless it `applies` the change, it only brings back what was
/// withdrawn.
fn follow(tx: &mut Tx, call: &Context, schedule: &Schedule, applies: bool) -> Result<Followed> {
    let (zone, mut counts) = (&schedule.timing.timezone, (0, 0));
    let today = zone.day_of(tx.now());
    let all = tx.fleet_tasks_of(schedule, zone.start_of(today - 2))?;
    for date in tx.state().fleet.dates_in_hand(schedule, &all, today) {
        let tasks = all.iter().filter(|task| task.generated_for == Some(date)).cloned().collect();
        let marked = tx.get::<Generated>(&Generated::key_of(date, schedule.schedule_id))?.map(|mark| mark.tasks);
        let mut day = DayOfWork { date, marked, tasks };
        if applies {
            counts.0 += fleet::withdraw(&mut tx.fleet(), &call.actor, schedule, &mut day);
        }
        counts.1 += fleet::refill(&mut tx.fleet(), call.limits(), &call.actor, (schedule, &day), applies)?;
    }
    Ok(Followed { withdrawn_count: applies.then_some(counts.0), generated_count: applies.then_some(counts.1) })
}

impl Service {
    pub(crate) async fn list_schedules(&self, caller: &Caller, args: ListSchedules) -> Result<ScheduleList> {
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
        let shown = page.map(|schedule| state.schedule_view(caller.tenant(), schedule)).collect();
        Ok(ScheduleList { schedules: shown, total: schedules.len() })
    }

    pub(crate) async fn get_schedule(&self, caller: &Caller, args: OneSchedule) -> Result<ScheduleDetail> {
        let state = &self.read(caller).await?.fleet;
        let schedule = &**state.schedule(args.schedule_id)?;
        let edits = self.latest_edits(caller, Edits::of(schedule, schedule.version)).await?;
        Ok(ScheduleDetail { reply: reply(state, caller.tenant(), schedule), edits })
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

    pub(crate) async fn create_schedule(
        &self,
        caller: &Caller,
        args: CreateSchedule,
    ) -> Result<Replayable<ScheduleCreated>> {
        self.look_up_zones(caller, Lookup::Zone(&args.zone_id)).await?;
        let rehearsed = args.clone();
        let meetings = self.rehearse(caller, move |service, draft, meetings| {
            let timezone = service.timezone(draft);
            fleet::create_schedule(draft, service.limits(), &timezone, rehearsed, meetings)
        });
        let meetings = meetings.await?;
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            let schedule = fleet::create_schedule(&mut tx.fleet(), call.limits(), &timezone, args.clone(), &meetings)?;
            let (reply, in_words) = saved(tx, schedule.schedule_id)?;
            Ok(ScheduleCreated { reply, in_words })
        })
        .await
    }

    pub(crate) async fn update_schedule(
        &self,
        caller: &Caller,
        args: UpdateSchedule,
    ) -> Result<Replayable<ScheduleUpdated>> {
        let UpdateSchedule { schedule_id: id, updates, if_version, revert_to, apply_to_pending } = args;
        let (rehearsed, applies) = (updates.clone().unwrap_or_default(), apply_to_pending == Some(true));
        let meetings = self.rehearse(caller, move |service, draft, meetings| {
            fleet::update_schedule(draft, service.limits(), id, rehearsed, meetings)
        });
        let meetings = meetings.await?;
        self.write_fleet(caller, move |tx, call| {
            let old = tx.state().fleet.schedule(id)?.clone();
            let present = (Edits::of(&*old, old.version), &old.fields());
            let earlier = reverted(tx, present, (if_version, revert_to), &updates)?;
            let new = match earlier.map(ScheduleUpdates::from).or_else(|| updates.clone()) {
                // It makes the tasks follow an edit that has been made already.
                None if applies => old.clone(),
                change => {
                    fleet::update_schedule(&mut tx.fleet(), call.limits(), id, change.unwrap_or_default(), &meetings)?
                }
            };
            let is_resumed = new.is_active && !old.is_active;
            let followed = if applies || is_resumed { follow(tx, call, &new, applies)? } else { Followed::default() };
            let (reply, in_words) = saved(tx, id)?;
            Ok(ScheduleUpdated { reply, in_words, followed })
        })
        .await
    }

    pub(crate) async fn delete_schedule(
        &self,
        caller: &Caller,
        args: DeleteSchedule,
    ) -> Result<Replayable<ScheduleDeleted>> {
        self.write_fleet(caller, move |tx, call| {
            let last = reply(&tx.state().fleet, tx.tenant(), tx.state().fleet.schedule(args.schedule_id)?);
            let gone = fleet::delete_schedule(&mut tx.fleet(), args.schedule_id)?;
            let applies = args.apply_to_pending == Some(true);
            let followed = if applies { follow(tx, call, &gone, true)? } else { Followed::default() };
            let pending_tasks = tx.state().fleet.pending_of(args.schedule_id);
            Ok(ScheduleDeleted { reply: ScheduleReply { pending_tasks, ..last }, followed })
        })
        .await
    }
}
