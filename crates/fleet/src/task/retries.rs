//! Another attempt at a piece of work: a retry, or one that someone queues again.
//!
//! Statistics read only the last task of a chain. So the first line of a new attempt's history tells what they need
//! of those before: the last failure with its robot, and whether the contracted window has been left behind.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Error, Limits, Result, clip};

use super::life::{check_window, described};
use crate::{
    Actor, CreateTask, HistoryKind, Outcome, Retry, RobotId, State, Status, Task, TaskId, Tz, Window, events::store,
};

const FIRST_BACK_OFF: Duration = Duration::from_secs(30);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(15 * 60);
const OUTSIDE: &str = "outside its window. ";
const FAILED: &str = "after a failure: ";
const REASON_BYTES: usize = 500;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Again {
    /// A failed or missed task to queue again. The two are linked, and asking twice makes one task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<TaskId>,
}

impl Task {
    fn lineage(&self) -> &str {
        self.retry.as_ref().and(self.history.first()).and_then(|line| line.detail.as_deref()).unwrap_or_default()
    }

    /// Why the last attempt before it that failed did so.
    pub(crate) fn earlier_failure(&self) -> Option<&str> {
        self.lineage().trim_start_matches(OUTSIDE).strip_prefix(FAILED)
    }

    /// The robot of that attempt.
    pub(crate) fn earlier_robot(&self) -> Option<&RobotId> {
        self.earlier_failure().and(self.history.first())?.robot_id.as_ref()
    }

    /// Whether it was queued again for another time than its piece of work had.
    pub(crate) fn has_left_its_window(&self) -> bool {
        self.lineage().starts_with(OUTSIDE)
    }

    /// When its piece of work is to be done, if that has an end which still holds.
    pub fn window(&self) -> Option<Window> {
        let end = self.scheduled_end.filter(|_| !self.has_left_its_window())?;
        Some(Window { start: self.origin().due_at, end })
    }

    fn next_attempt(&self) -> Option<Box<Retry>> {
        Some(Box::new(Retry { of: self.task_id, attempt: self.attempt() + 1, first: self.origin() }))
    }
}

/// Stores the attempt that follows `ended`.
pub(super) fn enqueue_after(draft: &mut Draft<State>, mut task: Task, ended: &Task, by: &Actor) -> Arc<Task> {
    let has_failed = ended.status == Status::Failed || ended.lapsed_at().is_some();
    let (failure, robot) = match ended.ending.as_ref().filter(|_| has_failed) {
        Some(ending) => (ending.reason.as_deref(), ended.robot_id()),
        None => (ended.earlier_failure(), ended.earlier_robot()),
    };
    let has_left =
        ended.has_left_its_window() || ended.scheduled_end.is_some_and(|end| task.scheduled_end != Some(end));
    let mut lineage = String::from(if has_left { OUTSIDE } else { "" });
    lineage.extend(failure.map(|reason| format!("{FAILED}{}", clip(reason, REASON_BYTES))));
    let line = task.record(HistoryKind::Created, Status::Pending, by, draft.now());
    (line.detail, line.robot_id) = ((!lineage.is_empty()).then(|| lineage.into()), robot.cloned());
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
        retry: ended.next_attempt(),
        run: None,
        ending: None,
        created_at: now,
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
    let given = described(draft, limits, tz, &by, args)?;
    let mut task = Task {
        priority: given.task_type.priority(priority.unwrap_or(ended.priority)),
        estimated_duration: given.estimated_duration.or(ended.estimated_duration),
        schedule_id: ended.schedule_id.or(given.schedule_id),
        generated_for: ended.generated_for,
        notes: given.notes.clone().or_else(|| ended.notes.clone()),
        metadata: given.metadata.clone().or_else(|| ended.metadata.clone()),
        scheduled_start: given.scheduled_start.or(Some(ended.due_at()).filter(|due| *due > now)),
        retry: ended.next_attempt(),
        ..given
    };
    // It keeps its window for as long as it fits in that.
    let within = Task { scheduled_end: ended.scheduled_end, ..task.clone() };
    if within.start_by().or(within.scheduled_end).is_some_and(|last| task.due_at().max(now) < last) {
        task.scheduled_end = task.scheduled_end.or(ended.scheduled_end);
    }
    check_window(&task, "scheduled_end")?;
    draft.require_claimable(&task, now, "scheduled_end")?;
    let mut linked = ended.clone();
    linked.ending.get_or_insert_default().retried_as = Some(task.task_id);
    draft.put(linked);
    Ok(enqueue_after(draft, task, ended, &by))
}
