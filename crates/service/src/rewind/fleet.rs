//! The fleet's share of a rewind: leases, due times, missed work and the schedules' turns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use taskyard_core::{Record, Result, Timestamp, effort};
use taskyard_fleet as fleet;
use taskyard_fleet::{
    Actor, Day, Finished, FleetEvent, Generated, HistoryKind, HistoryLine, Schedule, ScheduleId, Status, Task,
    TaskFacts, Turn, ZoneBlock, minutes,
};

use crate::Tx;

/// A slot that is open now opened within this.
const LONGEST_SLOT: Duration = Duration::from_secs(25 * 60 * 60);
/// How many days ahead to look for a schedule's next date.
const DAYS_AHEAD: i32 = 62;

pub(super) fn mend(tx: &mut Tx) -> Result<()> {
    let (state, now) = (tx.state().fleet.clone(), tx.now());
    // This is the only commit that knows of the false future.
    effort::lift();
    fleet::rewind_robots(&mut tx.fleet());
    fleet::rewind_troubles(&mut tx.fleet());
    fleet::forget_routes(&mut tx.fleet());
    fleet::notice_zones(&mut tx.fleet(), None);
    for task in state.active_tasks() {
        let Some(lease) = task.lease().filter(|lease| lease.rewound(now) != *lease) else { continue };
        let mut task = Task::clone(task);
        task.run.iter_mut().for_each(|run| run.lease = Some(lease.rewound(now)));
        tx.fleet().put(task);
    }
    for block in state.zone_blocks() {
        let lapsed_at = tx.get::<Task>(&block.task_id.to_string())?.and_then(|task| task.lapsed_at());
        if let Some(early) = lapsed_at.filter(|at| *at > now).map(|at| at.since(now)) {
            tx.fleet().put(ZoneBlock { until: block.until - early, ..ZoneBlock::clone(block) });
        }
    }

    let mut generated: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for task in state.pending(&[], Timestamp::MAX).filter(|task| task.created_at > now) {
        match task.schedule_id.zip(task.generated_for) {
            Some(origin) if task.retry.is_none() => generated.entry(origin).or_default().push(task.clone()),
            // It was meant to be due at once.
            _ if task.due_at() == task.created_at => {
                tx.fleet().put(Task { scheduled_start: Some(now), ..Task::clone(task) });
            }
            _ => {}
        }
    }
    let grace = minutes(state.settings().grace_minutes);
    let cancelled = tx.fleet_tasks_cancelled_later(now - grace - LONGEST_SLOT)?;
    let (written_off, cancelled): (Vec<_>, Vec<_>) = cancelled.into_iter().partition(Task::was_written_off);
    let mut withdrawn = take_back(tx, written_off)?;
    for ((id, date), tasks) in generated {
        if let Ok(schedule) = state.schedule(id)
            && withdraw(tx, schedule, date, &tasks)?
        {
            withdrawn.insert((id, date));
        }
    }
    state.schedules().for_each(|schedule| take_turn_again(tx, schedule, &withdrawn));
    reopen_unworked(tx, cancelled, grace)
}

/// Deletes the tasks that accounted for slots which have not in fact ended, and the marks of dates that had no others.
fn take_back(tx: &mut Tx, mut tasks: Vec<Task>) -> Result<BTreeSet<(ScheduleId, Day)>> {
    tasks.retain(|task| task.scheduled_end.is_some_and(|end| end > tx.now()));
    let mut unmarked = BTreeSet::new();
    for (id, date) in BTreeSet::from_iter(tasks.iter().filter_map(|task| task.schedule_id.zip(task.generated_for))) {
        if tx.get::<Generated>(&Generated::key_of(date, id))?.is_some_and(|mark| mark.tasks == 0) {
            tx.fleet().delete_cold::<Generated>(Generated::key_of(date, id));
            unmarked.insert((id, date));
        }
    }
    if !tasks.is_empty() {
        fleet::sweep(&mut tx.fleet(), &Vec::from_iter(tasks.iter().map(|task| (task.task_id, task.status))));
    }
    Ok(unmarked)
}

/// Takes back the tasks that the timer made for a date that it had leapt to, so that the date is generated when it
/// comes. If the dates between were generated too, then time did pass and it is the clock now that is wrong.
fn withdraw(tx: &mut Tx, schedule: &Schedule, date: Day, tasks: &[Arc<Task>]) -> Result<bool> {
    let (id, today) = (schedule.schedule_id, schedule.timing.timezone.day_of(tx.now()));
    let mut coming = (today + 1).through(today + DAYS_AHEAD);
    let next = coming.find(|day| schedule.timing.windows(*day).next().is_some()).filter(|next| *next < date);
    let Some(next) = next.filter(|_| schedule.created_at <= tx.now()) else { return Ok(false) };
    let untouched = |task: &Arc<Task>| matches!(&task.history[..], [line] if line.subject.is_none());
    let marks = tx.get_many::<Generated>(&[next, date].map(|day| Generated::key_of(day, id)))?;
    let leapt = matches!(&marks[..], [None, Some(mark)] if mark.tasks == tasks.len()) && tasks.iter().all(untouched);
    if leapt {
        tasks.iter().for_each(|task| tx.fleet().delete::<Task>(task.key()));
        fleet::sweep(&mut tx.fleet(), &Vec::from_iter(tasks.iter().map(|task| (task.task_id, task.status))));
        tx.fleet().delete_cold::<Generated>(Generated::key_of(date, id));
    }
    Ok(leapt)
}

/// Has the timer visit a schedule now. The dates that have been generated are marked, so none is made twice.
fn take_turn_again(tx: &mut Tx, old: &Schedule, withdrawn: &BTreeSet<(ScheduleId, Day)>) {
    let (now, mut schedule) = (tx.now(), old.clone());
    schedule.timing.used_on.retain(|day| !withdrawn.contains(&(old.schedule_id, *day)));
    schedule.timing.spent &= !schedule.timing.used_on.is_empty();
    let today = schedule.timing.timezone.day_of(now);
    if schedule.is_active && !schedule.timing.spent && schedule.next_turn.is_none_or(|turn| turn.day > today + 1) {
        schedule.next_turn = Some(Turn { day: today, at: now });
    }
    if schedule != *old {
        tx.fleet().put(schedule);
    }
}

/// Makes pending again the tasks that were cancelled as missed or excused at a time that has not come, and books
/// retention's next sweep for now.
fn reopen_unworked(tx: &mut Tx, cancelled: Vec<Task>, grace: Duration) -> Result<()> {
    let (now, by) = (tx.now(), Actor::system());
    let Some(mut finished) = tx.get::<Finished>(&Finished::default().key())? else { return Ok(()) };
    for mut task in cancelled {
        let is_withdrawn = task.scheduled_end.is_some_and(|end| task.updated_at < end);
        if task.scheduled_end.is_some_and(|end| now < end + grace) && task.was_unworked() && !is_withdrawn {
            task.ending = None;
            task.history.push(HistoryLine {
                at: now,
                event: HistoryKind::StatusChanged,
                from_status: Some(task.status),
                status: Status::Pending,
                updated_by: by.name.clone(),
                subject: None,
                robot_id: None,
                detail: Some("not missed after all: the clock was wrong".into()),
            });
            (task.status, task.updated_at) = (Status::Pending, now);
            finished.cancelled = finished.cancelled.saturating_sub(1);
            fleet::emit(&mut tx.fleet(), FleetEvent::TaskCreated(TaskFacts::of(&task)));
            tx.fleet().put(task);
        }
    }
    tx.fleet().put(Finished { next_sweep: finished.next_sweep.min(now), ..finished });
    Ok(())
}
