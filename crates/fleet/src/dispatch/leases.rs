//! Leases: renewing them, what a lapse does, and what a robot that comes back late can still do.

use std::sync::Arc;

use taskyard_core::{Draft, Outage, Record, Result, effort, excerpt};

use super::{args::Heartbeat, renewal::renew};
use crate::{
    calendar::{Tz, minutes},
    error::FleetError,
    ids::ZoneId,
    records::{Actor, DEFAULT_ESTIMATE_MINUTES, Ending, HistoryKind, Status, Task, ZoneBlock},
    robots::{Telemetry, hear},
    state::State,
    task::{Changed, UpdateStatus, finish, store},
};

impl State {
    /// Why a robot at work in a zone must stop, if it must.
    pub fn stop_reason(&self, zone: &ZoneId) -> Option<String> {
        match self.pause_over(zone) {
            Some(pause) => Some(pause.reason.clone().unwrap_or_else(|| "paused".into())),
            None => (!self.is_zone_active(zone)).then(|| "zone inactive".into()),
        }
    }
}

/// Renews a lease, and records progress and what the robot says of itself.
/// A lapsed one stays lapsed, even if no timer has seen it yet.
pub fn heartbeat(draft: &mut Draft<State>, by: &Actor, old: &Task, args: &Heartbeat) -> Result<Arc<Task>> {
    by.require_robot(Some(&args.robot_id))?;
    by.require_robot(old.robot_id())?;
    let (now, mut task) = (draft.now(), old.clone());
    let Some(run) = task.run.as_mut().filter(|run| run.robot_id == args.robot_id) else {
        return Err(FleetError::NotHolder { task: old.task_id }.into());
    };
    if let Some(at) = old.lapsed_at().or(run.lease.filter(|lease| lease.has_lapsed(now)).map(|lease| lease.until)) {
        return Err(FleetError::LeaseLapsed { task: old.task_id, at }.into());
    }
    if old.status.is_finished() {
        let reason = old.ending.as_ref().and_then(|ending| ending.reason.as_deref()).map(str::to_owned);
        return Err(FleetError::Ended { task: old.task_id, status: old.status, reason }.into());
    }
    run.renew(now);
    run.completion_rate = args.completion_rate.or(run.completion_rate);
    task.updated_at = now;
    let (task, told) = (renew(draft, task), Telemetry { battery: args.battery, zone_id: args.zone_id.as_ref() });
    draft.check_telemetry(&args.robot_id, told)?;
    if let Some(robot) =
        draft.robot(&args.robot_id).filter(|_| told.battery.is_some() || told.zone_id.is_some()).cloned()
    {
        hear(draft, &robot, told, now);
    }
    Ok(task)
}

/// Ends a task whose lease has run out, queues its retry, and blocks its zone for the rest of the estimate.
pub fn lapse(draft: &mut Draft<State>, old: &Task) -> Option<Changed> {
    let (now, by) = (draft.now(), Actor::system());
    let at = old.lease().filter(|lease| lease.has_lapsed(now))?.until;
    let mut task = old.clone();
    let run = task.run.as_mut()?;
    run.actual_end = run.actual_start.map(|start| start.max(at));
    // The robot's own clock says when it started, and must not block a zone for longer than ours would.
    let began = run.actual_start.map_or(run.assigned_at, |start| start.clamp(run.assigned_at.min(at), at));
    let until = began + minutes(old.estimated_duration.unwrap_or(DEFAULT_ESTIMATE_MINUTES));
    if until > now {
        draft.put(ZoneBlock {
            task_id: old.task_id,
            zone_id: old.zone_id.clone(),
            robot_id: run.robot_id.clone(),
            until,
        });
    }
    let status = if old.status == Status::InProgress { Status::Failed } else { Status::Cancelled };
    task.record(HistoryKind::LeaseLapsed, status, &by, now).detail = Some(format!("lease lapsed at {at}").into());
    let ending = Ending { reason: Some("lease lapsed".into()), lapsed_at: Some(at), ..Ending::default() };
    task.ending = Some(Box::new(ending));
    Some(finish(draft, task, true, &by))
}

/// Takes in a report on a task whose lease has lapsed; `latest` is the last retry of its chain. The task's status
/// stays, so the answer is a refusal, but what the report changed is to be committed.
pub fn report_late(
    draft: &mut Draft<State>,
    tz: &Tz,
    by: &Actor,
    old: &Task,
    latest: &Task,
    args: &UpdateStatus,
) -> Result<FleetError> {
    let (now, by, id) = (draft.now(), by.named(args.updated_by.as_deref()), old.task_id);
    let (Some(at), Some(run), true) = (old.lapsed_at(), old.run.as_deref(), args.fits_robot_of(old)) else {
        return Err(FleetError::Transition { from: old.status, to: args.status }.into());
    };
    // Any report of an end says that the robot has left the zone.
    if let Some(block) = draft.blocks.get(&id).filter(|_| args.status.is_finished()) {
        draft.delete::<ZoneBlock>(block.key());
    }
    if args.status != Status::Completed {
        return Ok(FleetError::LeaseLapsed { task: id, at });
    }
    args.check()?;
    let answer = |retry_cancelled| FleetError::CompletedLate { task: id, at, status: old.status, retry_cancelled };
    if old.ending.as_ref().is_some_and(|ending| ending.completed_late.is_some()) {
        return Ok(answer(false));
    }
    let (mut task, mut run) = (old.clone(), run.clone());
    let note = old.take_report(&mut run, args, (&by, tz, now))?;
    let mut detail = format!("completion_rate {}", run.completion_rate.unwrap_or_default());
    detail.extend(note.map(|note| format!(" ({note})")));
    task.record(HistoryKind::LateCompletion, old.status, &by, now).detail = Some(detail.into());
    // The evidence is shown with the task, which keeps the run that lapsed.
    task.run.iter_mut().for_each(|lapsed| lapsed.evidence = run.evidence.take());
    task.ending.get_or_insert_default().completed_late = Some(run.clone());
    store(draft, task, &by);
    if latest.status == Status::Pending {
        let mut retry = latest.clone();
        let detail = format!("robot {} completed task {id} late", excerpt(run.robot_id.as_str()));
        retry.record(HistoryKind::StatusChanged, Status::Cancelled, &by, now).detail = Some(detail.into());
        let reason = Some("completed by an earlier attempt".into());
        retry.ending = Some(Box::new(Ending { reason, completed_late: Some(run), ..Ending::default() }));
        finish(draft, retry, false, &by);
    }
    Ok(answer(latest.status == Status::Pending))
}

/// Gives each lease that was running when an outage began its whole length again, since nobody could renew it.
pub fn extend_leases(draft: &mut Draft<State>, outage: Outage) {
    // Grace that was cut short would lapse every lease. The work is once for each.
    effort::lift();
    let running = draft.leases.iter().filter(|(until, _)| *until > outage.from).filter_map(|(_, id)| draft.task(*id));
    for old in running.cloned().collect::<Vec<_>>() {
        let mut task = Task::clone(&old);
        if let Some(lease) = task.run.as_mut().and_then(|run| run.lease.as_mut()) {
            *lease = lease.after(outage);
        }
        if task.lease() != old.lease() {
            renew(draft, task);
        }
    }
}
