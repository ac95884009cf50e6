//! Reading and changing schedules.

use std::sync::Arc;

use taskyard_core::{Changes, Draft, Error, Result, TenantId};
use taskyard_fleet as fleet;
use taskyard_fleet::{
    DayOfWork, Followed, Following, Generated, ListSchedules, Meetings, NewSchedule, OneSchedule, Revising, Schedule,
    ScheduleEdit, ScheduleList, ScheduleReply, ShownSchedule, Told, With,
};

use super::{Context, Lookup, reverted};
use crate::{
    Service, Tx,
    auth::Caller,
    edits::{Edits, WithEdits},
};

fn reply(state: &fleet::State, tenant: &TenantId, schedule: &Schedule) -> ScheduleReply<ShownSchedule> {
    ScheduleReply {
        schedule: state.shown_schedule(tenant, schedule),
        zone: state.zone(&schedule.zone_id).cloned(),
        pending_tasks: state.pending_of(schedule.schedule_id),
    }
}

/// What a create or an edit answers.
type Saved = With<With<ScheduleReply<ShownSchedule>, Told>, Followed>;

fn saved(tx: &Tx, id: fleet::ScheduleId, followed: Followed) -> Result<Saved> {
    let (state, schedule) = (&tx.state().fleet, tx.state().fleet.schedule(id)?);
    let told = With { released: reply(state, tx.tenant(), schedule), added: state.told(schedule, tx.now()) };
    Ok(With { released: told, added: followed })
}

/// Makes what a schedule has generated follow it. Without `apply_to_pending`, it only brings back what was withdrawn.
fn follow(
    tx: &mut Tx,
    call: &Context,
    schedule: &Schedule,
    Following { apply_to_pending }: Following,
) -> Result<Followed> {
    let (applies, zone, mut counts) = (apply_to_pending == Some(true), &schedule.timing.timezone, (0, 0));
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
    pub async fn show_schedules(&self, caller: &Caller, args: ListSchedules) -> Result<ScheduleList<ShownSchedule>> {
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

    pub async fn show_schedule(
        &self,
        caller: &Caller,
        args: OneSchedule,
    ) -> Result<WithEdits<ScheduleReply<ShownSchedule>>> {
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

    pub async fn add_schedule(
        &self,
        caller: &Caller,
        args: NewSchedule,
    ) -> Result<With<ScheduleReply<ShownSchedule>, Told>> {
        self.look_up_zones(caller, Lookup::Zone(&args.0.released.zone_id)).await?;
        let rehearsed = args.clone();
        let meetings = self.rehearse(caller, move |service, draft, meetings| {
            let timezone = service.timezone(draft);
            fleet::create_rehearsed(draft, service.limits(), &timezone, rehearsed, meetings)
        });
        let meetings = meetings.await?;
        self.write_fleet(caller, move |tx, call| {
            let timezone = call.timezone(tx);
            let schedule = fleet::create_rehearsed(&mut tx.fleet(), call.limits(), &timezone, args.clone(), &meetings)?;
            Ok(saved(tx, schedule.schedule_id, Followed::default())?.released)
        })
        .await
    }

    pub async fn edit_schedule(
        &self,
        caller: &Caller,
        With { released: args, added: following }: With<With<ScheduleEdit, Revising>, Following>,
    ) -> Result<Saved> {
        let ScheduleEdit { schedule_id: id, updates } = args.released.clone();
        let meetings = self.rehearse(caller, move |service, draft, meetings| {
            let updates = updates.unwrap_or_default().applied_to(draft.schedule(id)?)?;
            fleet::update_rehearsed(draft, service.limits(), id, updates, meetings)
        });
        let meetings = meetings.await?;
        self.write_fleet(caller, move |tx, call| {
            let ScheduleEdit { schedule_id: id, updates } = args.released.clone();
            let old = tx.state().fleet.schedule(id)?.clone();
            let (fields, applies) = (tx.state().fleet.fields_of(&old), following.apply_to_pending == Some(true));
            let change = match reverted(tx, &*old, || fields, args.added, &updates)? {
                Some(earlier) => Some(earlier.exactly()),
                // It makes the tasks follow an edit that has been made already.
                None if applies && updates.is_none() => None,
                None => Some(updates.unwrap_or_default().applied_to(&old)?),
            };
            let new =
                change.map(|change| fleet::update_rehearsed(&mut tx.fleet(), call.limits(), id, change, &meetings));
            let new = new.transpose()?.unwrap_or_else(|| old.clone());
            let is_resumed = new.is_active && !old.is_active;
            let followed = if applies || is_resumed { follow(tx, call, &new, following)? } else { Followed::default() };
            saved(tx, id, followed)
        })
        .await
    }

    pub async fn remove_schedule(
        &self,
        caller: &Caller,
        With { released: args, added: following }: With<OneSchedule, Following>,
    ) -> Result<With<ScheduleReply<ShownSchedule>, Followed>> {
        self.write_fleet(caller, move |tx, call| {
            let last = reply(&tx.state().fleet, tx.tenant(), tx.state().fleet.schedule(args.schedule_id)?);
            let gone = fleet::delete_schedule(&mut tx.fleet(), args.schedule_id)?;
            let applies = following.apply_to_pending == Some(true);
            let added = if applies { follow(tx, call, &gone, following)? } else { Followed::default() };
            let pending_tasks = tx.state().fleet.pending_of(args.schedule_id);
            Ok(With { released: ScheduleReply { pending_tasks, ..last }, added })
        })
        .await
    }
}
