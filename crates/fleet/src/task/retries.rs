//! Another attempt at a piece of work: a retry, or one that someone queues again.

use std::{sync::Arc, time::Duration};

use taskyard_core::{Draft, Error, Limits, Result, Timestamp, Version, clip};

use super::{
    args::CreateTask,
    life::{check_window, described, store},
};
use crate::{
    calendar::Tz,
    ids::{RobotId, TaskId},
    records::{Actor, Failure, HistoryKind, Outcome, Retry, Status, Task, Window},
    state::State,
};

const FIRST_BACK_OFF: Duration = Duration::from_secs(30);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(15 * 60);
const REASON_BYTES: usize = 500;

impl Task {
    /// Why the last attempt before it that failed did so.
    pub(crate) fn earlier_failure(&self) -> Option<&str> {
        Some(&self.retry.as_ref()?.failure.as_ref()?.reason)
    }

    /// The robot of that attempt.
    pub(crate) fn earlier_robot(&self) -> Option<&RobotId> {
        self.retry.as_ref()?.failure.as_ref()?.robot_id.as_ref()
    }

    /// Whether it was queued again for another time than its piece of work had.
    pub(crate) fn has_left_its_window(&self) -> bool {
        self.retry.as_ref().is_some_and(|retry| retry.outside_window)
    }

    /// When its piece of work is to be done, if that has an end which still holds.
    pub fn window(&self) -> Option<Window> {
        let end = self.scheduled_end.filter(|_| !self.has_left_its_window())?;
        Some(Window { start: self.origin().due_at, end })
    }

    /// The robot that failed at it or let its lease lapse.
    pub(crate) fn failed_robot(&self) -> Option<&RobotId> {
        self.robot_id().filter(|_| self.status == Status::Failed || self.lapsed_at().is_some())
    }

    /// What ties the attempt after it, which is to end by `end`, to it.
    fn next_attempt(&self, end: Option<Timestamp>) -> Option<Box<Retry>> {
        let failure = match self.failed_robot() {
            Some(robot) => self
                .ending
                .as_ref()
                .and_then(|ending| ending.reason.as_deref())
                .map(|reason| Failure { reason: clip(reason, REASON_BYTES).into(), robot_id: Some(robot.clone()) }),
            None => self.retry.as_ref().and_then(|retry| retry.failure.clone()),
        };
        let outside_window = self.has_left_its_window() || self.scheduled_end.is_some_and(|own| end != Some(own));
        let (of, attempt, first) = (self.task_id, self.attempt() + 1, self.origin());
        Some(Box::new(Retry { of, attempt, first, failure, outside_window }))
    }
}

/// Stores a later attempt. The first line of its history tells of those before.
pub(super) fn enqueue_retry(draft: &mut Draft<State>, mut task: Task, by: &Actor) -> Arc<Task> {
    let mut detail = String::from(if task.has_left_its_window() { "outside its window. " } else { "" });
    detail.extend(task.earlier_failure().map(|reason| format!("after a failure: {reason}")));
    let robot = task.earlier_robot().cloned();
    let line = task.record(HistoryKind::Created, Status::Pending, by, draft.now());
    (line.detail, line.robot_id) = ((!detail.is_empty()).then(|| detail.into()), robot);
    draft.share_texts(&mut task);
    store(draft, task, by)
}

/// The automatic retry of a task.
pub(super) fn retry_of(draft: &mut Draft<State>, ended: &Task) -> Task {
    let back_off = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(ended.attempt() - 1)).min(LONGEST_BACK_OFF);
    let now = draft.now();
    Task {
        task_id: TaskId(draft.ordered_id()),
        status: Status::Pending,
        scheduled_start: Some((now + back_off).max(ended.due_at())),
        needs: draft.needs_after(ended).if_any(),
        retry: ended.next_attempt(ended.scheduled_end),
        run: None,

        ending: None,
        created_at: now,
        version: Version::FIRST,

        history: Vec::new(),
        ..ended.clone()
    }
}

/// Queues the work of `ended` again, with whatever `args` leaves out taken from it.
pub fn queue_again(
    draft: &mut Draft<State>,
    (limits, tz, by): (&Limits, &Tz, &Actor),
    ended: &Task,
    args: CreateTask,
) -> Result<Arc<Task>> {
    let refused = |problem: String| Err(Error::invalid("retry_of", format_args!("task {} {problem}", ended.task_id)));
    match ended.outcome() {
        None => return refused(format!("is still {}. Wait for it, or cancel it first.", ended.status)),
        Some(Outcome::Completed) => return refused("was completed. Leave retry_of out to clean again.".into()),
        _ if ended.excuse().is_some() => return refused("was excused. Leave retry_of out to clean anyway.".into()),
        _ if ended.zone_id != args.zone_id => return refused("is of another zone. Give its zone_id.".into()),
        _ => {}
    }
    let (now, by, priority) = (draft.now(), by.named(args.created_by.as_deref()), args.priority);
    let needs = draft.needs_after(ended).changed(args.requires.clone(), args.reserved_for.clone()).if_any();
    let given = described(draft, limits, tz, &by, args)?;
    let mut task = Task {
        priority: given.task_type.priority(priority.unwrap_or(ended.priority)),
        estimated_duration: given.estimated_duration.or(ended.estimated_duration),
        schedule_id: ended.schedule_id.or(given.schedule_id),
        generated_for: ended.generated_for,
        notes: given.notes.clone().or_else(|| ended.notes.clone()),
        metadata: given.metadata.clone().or_else(|| ended.metadata.clone()),
        scheduled_start: given.scheduled_start.or(Some(ended.due_at()).filter(|due| *due > now)),
        needs,
        retry: ended.next_attempt(None),

        ..given
    };
    // It keeps its window for as long as it fits in that.
    let within = Task { scheduled_end: ended.scheduled_end, ..task.clone() };
    if within.start_by().or(within.scheduled_end).is_some_and(|last| task.due_at().max(now) < last) {
        task.scheduled_end = task.scheduled_end.or(ended.scheduled_end);
    }
    task.retry = ended.next_attempt(task.scheduled_end);
    check_window(&task, "scheduled_end")?;
    draft.require_claimable(&task, now, "scheduled_end")?;
    draft.check_reservation(&task, "")?;
    let mut linked = ended.clone();
    linked.ending.get_or_insert_default().retried_as = Some(task.task_id);
    draft.put(linked);
    Ok(enqueue_retry(draft, task, &by))
}
