//! Reading, creating and changing tasks.

use std::sync::Arc;

use taskyard_core::{Error, FIRST_VERSION, Result, Timestamp};
use taskyard_fleet as fleet;
use taskyard_fleet::{
    Again, CreateTask, Created, Day, FleetError, KeptEvidence, ListTasks, Needs, NeedsArgs, OneTask, PendingList,
    PendingTasks, Proof, Revising, ShownTask, Status, StatusReply, Task, TaskEdit, TaskList, TaskNeeds, TaskReply, Tz,
    UpdateStatus, With,
};
use taskyard_store::TaskFilter;

use super::{Context, Lookup, dispatch::lapse_if_due, find_task, reverted, show};
use crate::{
    Service, Tx,
    auth::{Access, Caller},
    edits::{Edits, WithEdits},
};

const DEFAULT_LIST: usize = 50;
const DEFAULT_PENDING: usize = 20;

/// A task with its evidence.
type Proven = With<ShownTask, Proof>;

/// The instants, the second excluded, that `date_from` and `date_to` cover in a zone.
pub fn date_range(zone: &Tz, from: Option<Day>, to: Option<Day>) -> Result<(Option<Timestamp>, Option<Timestamp>)> {
    if let Some((from, to)) = from.zip(to).filter(|(from, to)| to < from) {
        return Err(Error::invalid("date_to", format_args!("{to} is before date_from, {from}. Swap them.")));
    }
    Ok((from.map(|day| zone.start_of(day)), to.map(|day| zone.end_of(day))))
}

impl Service {
    pub async fn show_fleet_task(&self, caller: &Caller, args: OneTask) -> Result<WithEdits<TaskReply<Proven>>> {
        let state = &self.read(caller).await?.fleet;
        let task = match state.packed_task(args.task_id) {
            Some(task) => task.clone(),
            None => Arc::new(self.stored::<Task>(caller, args.task_id.to_string()).await?.ok_or(FleetError::NoTask)?),
        };
        let mut shown = state.shown_task(caller.tenant(), &task);
        shown.view.released.history = Some(task.history.clone());
        let edits = match state.version(&*task) {
            FIRST_VERSION => Vec::new(),
            version => Box::pin(self.latest_edits(caller, Edits::of(&*task, version))).await?,
        };
        let mut evidence = None;
        if task.status.is_finished() && task.run.is_some() {
            let kept = Box::pin(self.stored::<KeptEvidence>(caller, args.task_id.to_string())).await?;
            evidence = kept.map(|kept| kept.evidence);
        }
        Ok(WithEdits { reply: TaskReply { task: With { released: shown, added: Proof { evidence } } }, edits })
    }

    pub async fn show_fleet_tasks(&self, caller: &Caller, args: ListTasks) -> Result<TaskList<ShownTask>> {
        let (limit, offset) = (self.limits().page("limit", args.limit, DEFAULT_LIST)?, args.offset.unwrap_or(0));
        let state = &self.read(caller).await?.fleet;
        let (from, until) = date_range(&self.timezone(state), args.date_from, args.date_to)?;
        let filter = TaskFilter {
            zone: args.zone_id,
            robot: args.robot_id,
            statuses: args.status.map_or(Status::ALL.into(), |status| vec![status]),
            from,
            until,
            newest_first: args.newest_first.unwrap_or(false),
        };
        let (store, tenant) = (self.store(), caller.tenant());
        let (tasks, total) = if filter.is_by_status_alone() {
            let total = filter.statuses.iter().map(|status| state.count(*status)).sum();
            (store.packed_fleet_tasks(tenant, filter, (limit, offset)).await?, total)
        } else {
            store.counted_page(tenant, filter, (limit, offset)).await?
        };
        let tasks = tasks.into_iter().map(|row| state.shown_task(tenant, &state.up_to_date(row.into()))).collect();
        Ok(TaskList { tasks, total, limit, offset })
    }

    /// Up to `limit` stored tasks, for the views and exports whose pages are larger than a tool's.
    pub async fn find_fleet_tasks(&self, caller: &Caller, filter: TaskFilter, limit: usize) -> Result<Vec<Task>> {
        let tasks = self.find_packed_tasks(caller, filter, limit).await?;
        Ok(tasks.into_iter().map(|task| Task::clone(&Arc::new(task).whole())).collect())
    }

    /// The same, packed.
    pub async fn find_packed_tasks(&self, caller: &Caller, filter: TaskFilter, limit: usize) -> Result<Vec<Task>> {
        caller.require(Access::FleetRead)?;
        let (state, rows) =
            (self.read(caller).await?, self.store().packed_fleet_tasks(caller.tenant(), filter, (limit, 0)).await?);
        Ok(rows.into_iter().map(|row| state.fleet.up_to_date(row.into())).collect())
    }

    pub async fn show_pending_tasks(&self, caller: &Caller, args: PendingTasks) -> Result<PendingList<ShownTask>> {
        let most = self.limits().page("max_count", args.max_count, DEFAULT_PENDING)?;
        let (state, zones) = (&self.read(caller).await?.fleet, args.zone_ids.unwrap_or_default());
        let horizon = if args.due_only == Some(true) { self.now() } else { Timestamp::MAX };
        let pending = state.packed_pending(&zones, horizon).take(most);
        let tasks: Vec<_> = pending.map(|task| state.shown_task(caller.tenant(), task)).collect();
        Ok(PendingList { count: tasks.len(), tasks })
    }

    pub async fn add_fleet_task(
        &self,
        caller: &Caller,
        With { released: With { released: args, added: again }, added: needs }: With<
            With<CreateTask, Again>,
            NeedsArgs,
        >,
    ) -> Result<Created<ShownTask>> {
        self.look_up_zones(caller, Lookup::Zone(&args.zone_id)).await?;
        self.write_fleet(caller, move |tx, call| {
            let ended = again.retry_of.map(|id| find_task(tx, id)).transpose()?;
            let earlier = match &ended {
                Some(ended) if ended.retried_as().is_some() => Some(Arc::new(last_attempt(tx, ended)?)),
                _ => {
                    args.dedupe_key.as_deref().and_then(|key| tx.state().fleet.packed_duplicate(key, tx.now())).cloned()
                }
            };
            if let Some(earlier) = earlier {
                return Ok(Created { task: show(tx, &earlier), deduplicated: true });
            }
            let (limits, timezone, by) = (call.limits(), call.timezone(tx), &call.actor);
            let (task, inherited) = match ended {
                Some(ended) => {
                    let had =
                        tx.get::<TaskNeeds>(&ended.task_id.to_string())?.map(|had| Arc::unwrap_or_clone(had.needs));
                    let task = fleet::queue_again(&mut tx.fleet(), (limits, &timezone, by), &ended, args.clone())?;
                    (task, tx.state().fleet.needs_after(&ended, had.unwrap_or_default()))
                }
                None => (fleet::create_task(&mut tx.fleet(), limits, &timezone, by, args.clone())?, Needs::default()),
            };
            let needs = inherited.changed(needs.clone());
            tx.state().fleet.check_reservation(&task, &needs, "")?;
            fleet::set_needs(&mut tx.fleet(), task.task_id, needs);
            Ok(Created { task: show(tx, &task), deduplicated: false })
        })
        .await
    }

    pub async fn edit_fleet_task(
        &self,
        caller: &Caller,
        args: With<TaskEdit, Revising>,
    ) -> Result<TaskReply<ShownTask>> {
        self.write_fleet(caller, move |tx, call| {
            let TaskEdit { task_id, updates } = args.released.clone();
            let (old, timezone) = (find_task(tx, task_id)?, call.timezone(tx));
            let needs = tx.state().fleet.needs_of(task_id).clone();
            let task = match reverted(tx, &*old, || old.fields(&needs), args.added, &updates)? {
                Some(earlier) => fleet::set_task_fields(&mut tx.fleet(), &timezone, &call.actor, &old, earlier)?,
                None => fleet::edit_task(&mut tx.fleet(), &timezone, &call.actor, &old, updates.unwrap_or_default())?,
            };
            Ok(TaskReply { task: show(tx, &task) })
        })
        .await
    }

    pub async fn report_status(
        &self,
        caller: &Caller,
        With { released: args, added: proof }: With<UpdateStatus, Proof>,
    ) -> Result<StatusReply<Proven>> {
        let proof = proof.checked(args.status)?;
        // The inner refusal is that of a late report, which is committed all the same.
        self.write_fleet(caller, move |tx, call| {
            let old = find_task(tx, args.task_id)?;
            args.authorize(&call.actor, &old)?;
            let old = lapse_if_due(tx, old);
            if old.lapsed_at().is_some() {
                return report_late(tx, call, &old, &args, &proof).map(Err);
            }
            let timezone = call.timezone(tx);
            let changed = fleet::update_status(&mut tx.fleet(), &timezone, &call.actor, &old, &args)?;
            proof.keep(&mut tx.fleet(), args.task_id);
            let retry = changed.retry.as_ref().map(|retry| show(tx, retry).into());
            Ok(Ok(StatusReply { task: With { released: show(tx, &changed.task), added: proof.clone() }, retry }))
        })
        .await?
    }
}

/// The latest task of the chain that `task` is in.
fn last_attempt(tx: &mut Tx, task: &Task) -> Result<Task> {
    let mut latest = task.clone();
    while let Some(retry) = latest.retried_as().map(|id| tx.get(&id.to_string())).transpose()?.flatten() {
        latest = retry;
    }
    Ok(latest)
}

fn report_late(tx: &mut Tx, call: &Context, lapsed: &Task, args: &UpdateStatus, proof: &Proof) -> Result<Error> {
    let (latest, timezone) = (last_attempt(tx, lapsed)?, call.timezone(tx));
    let (refusal, changed) = fleet::report_late(&mut tx.fleet(), &timezone, &call.actor, lapsed, &latest, args)?;
    if !changed.is_empty() {
        proof.keep(&mut tx.fleet(), lapsed.task_id);
    }
    Ok(refusal.into())
}
