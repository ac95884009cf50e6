//! Moving more tasks into or out of the archive than one commit should hold.
//!
//! The first commit decides the whole move and records it. The rest only carry it out, and cannot be refused. Until
//! the last, every other call on the project helps the move along before it does its own work, so nobody sees half of
//! it, and after a crash the timer finishes it.

use serde::{Deserialize, Serialize};
use taskyard_core::{ProjectId, Record, Result};

use super::{archive, archive::Removed};
use crate::{
    context::{Context, MOST_AT_ONCE, too_many},
    graph::{Draft, Plan},
    keys::key,
    project::{Catalog, Cause, Clearing, Move, Removal},
    task::{Task, TaskId, a_batch},
};

/// The tasks that one commit moves.
pub const STEP: usize = 500;

/// One step's tasks, with their positions: those that have been archived, or that are yet to be restored.
#[derive(Serialize, Deserialize)]
pub struct Part {
    project: ProjectId,
    number: usize,
    pub tasks: Vec<(u64, TaskId)>,
}

impl Part {
    pub fn key_of(project: &ProjectId, number: usize) -> String {
        key(project, number)
    }
}

impl Record for Part {
    const KIND: &'static str = "plan_move";

    fn key(&self) -> String {
        Self::key_of(&self.project, self.number)
    }

    fn is_live(&self) -> bool {
        false
    }
}

impl Plan {
    /// Whether a move has already decided that the task is in the archive.
    pub fn is_leaving(&self, task: &Task) -> bool {
        let out = self.moving().and_then(|moving| moving.out.as_ref());
        out.is_some_and(|out| task.position <= out.last && (out.takes_finished() || !task.is_completed()))
    }

    /// How many tasks it has, and how many of those are unfinished, once it has been cleared.
    pub fn staying(&self) -> (usize, usize) {
        let Some(Move { left, out: Some(out), .. }) = self.moving() else { return (self.len(), self.unfinished()) };
        (self.len() - left, self.tasks_from(out.last + 1).count())
    }
}

/// Decides to empty the plan, or with [`Cause::Overwrite`] to take out what is unfinished, and moves `most` tasks.
pub fn clear(
    draft: &mut Draft<'_>,
    cx: &Context<'_>,
    cause: Cause,
    force: bool,
    most: usize,
) -> Result<Option<Removed>> {
    let plan = draft.plan(cx.project).clone();
    let count = if cause == Cause::Overwrite { plan.unfinished() } else { plan.len() };
    if count == 0 {
        return Ok(None);
    }
    archive::require_unheld(plan.reservers(), cx.by, force)?;
    if cause == Cause::Overwrite && plan.finished_behind_unfinished().nth(MOST_AT_ONCE).is_some() {
        return Err(too_many(
            "unlink",
            "They are finished, and below or behind unfinished ones. Use clearAllTasks, or selective.",
        ));
    }
    let removal = archive::open_removal(draft, cx, cause, draft.now())?;
    let removed = Removed { id: removal.id, count };
    let out = Some(Clearing { removal, last: plan.last_position(), from: 0 });
    Catalog::change(draft, cx.project, |it| it.moving = Some(Move { by: cx.by.clone(), parts: 0, left: count, out }));
    step_out(draft, cx.project, most);
    Ok(Some(removed))
}

/// Archives the next tasks in memory. Says whether the move now only lacks [`finish_clearing`].
pub fn step_out(draft: &mut Draft<'_>, project: &ProjectId, most: usize) -> bool {
    let plan = draft.plan(project).clone();
    let Some(Move { by, parts, left, out: Some(mut out) }) = plan.moving().cloned() else { return false };
    let leaving = || plan.tasks_from(out.from).filter(|task| plan.is_leaving(task));
    let mut tasks = a_batch(leaving(), most);
    let exhausted = leaving().nth(tasks.len()).is_none() && (!out.takes_finished() || plan.shelved() == 0);
    if !out.takes_finished() {
        out.from = tasks.last().map_or(out.from, |task| task.position);
    }
    // Held tasks go first, so that they keep no file from those that replace them.
    tasks.extend(a_batch(plan.reservers().filter(|task| plan.is_leaving(task)), most));
    tasks.sort_by_key(|task| task.position);
    tasks.dedup_by_key(|task| task.position);
    archive::put_away(draft, &out.removal, &by, &tasks, |task| !plan.is_leaving(task));

    let part = Part {
        project: project.clone(),
        number: parts,
        tasks: tasks.iter().map(|task| (task.position, task.id.clone())).collect(),
    };
    let moving = Move { by, parts: parts + 1, left: left.saturating_sub(tasks.len()), out: Some(out) };
    Catalog::change(draft, project, |catalog| catalog.moving = Some(moving));
    match exhausted && parts == 0 {
        true => close_removal(draft, project, part.tasks),
        false => draft.put_cold(part),
    }
    exhausted && parts > 0
}

pub fn finish_clearing(draft: &mut Draft<'_>, project: &ProjectId, parts: Vec<Part>) {
    parts.iter().for_each(|part| draft.delete_cold::<Part>(part.key()));
    close_removal(draft, project, parts.into_iter().flat_map(|part| part.tasks).collect());
}

fn close_removal(draft: &mut Draft<'_>, project: &ProjectId, mut tasks: Vec<(u64, TaskId)>) {
    tasks.sort_unstable();
    if let Some(Move { out: Some(out), .. }) = Catalog::change(draft, project, |catalog| catalog.moving.take()) {
        draft.put_cold(Removal { task_ids: tasks.into_iter().map(|(_, id)| id).collect(), ..out.removal });
    }
}

/// Decides to restore `tasks`, each of which comes after those that it needs.
pub fn restore(draft: &mut Draft<'_>, cx: &Context<'_>, tasks: &[(u64, TaskId)]) {
    for (number, tasks) in tasks.chunks(STEP).enumerate() {
        draft.put_cold(Part { project: cx.project.clone(), number, tasks: tasks.to_vec() });
    }
    let moving = Move { by: cx.by.clone(), parts: 0, left: tasks.len(), out: None };
    Catalog::change(draft, cx.project, |catalog| (catalog.moving, catalog.moves) = (Some(moving), catalog.moves + 1));
}

/// Notes that the next part has been restored.
pub fn step_in(draft: &mut Draft<'_>, project: &ProjectId) {
    let Some(Move { by, parts, left, .. }) = draft.plan(project).moving().cloned() else { return };
    draft.delete_cold::<Part>(Part::key_of(project, parts));
    let moving = (left > STEP).then(|| Move { by, parts: parts + 1, left: left - STEP, out: None });
    Catalog::change(draft, project, |catalog| catalog.moving = moving);
}
