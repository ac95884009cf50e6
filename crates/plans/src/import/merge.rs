//! The merge that every import goes through: it makes a sound graph of new tasks, and writes them.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::Display,
    sync::Arc,
};

use taskyard_core::{Result, Timestamp, excerpt};

use super::{
    cycles,
    remark::{Place, Remark},
};
use crate::{
    Draft, HistoryKind, HistoryLine, Plan, PlanEvent, Project, Task, TaskId, archive,
    archive::{Cause, Context},
    graph::check_acyclic,
    project::check_size,
    teamwork::Teamwork,
};

/// Whose lines an import adds to a task's history.
pub(super) const IMPORT: &str = "import";
/// How many keys may stay unused so that tasks get the ones that they ask for.
const KEYS_SKIPPED: u64 = 10_000;

/// What a project has already.
pub struct Known {
    /// With the tasks on the shelf that the import mentions.
    pub plan: Plan,
    pub archived: HashSet<TaskId>,
}

impl Known {
    pub(super) fn has(&self, id: &TaskId) -> bool {
        self.plan.task(id).is_some() || self.archived.contains(id)
    }
}

/// A dependency or a parent.
pub(super) struct Link {
    /// As the file has it.
    pub written: String,
    /// A task that is known or new, or else why there is none.
    pub target: Result<TaskId, &'static str>,
}

impl Link {
    pub const UNKNOWN: &'static str = "is no task's id or name";
}

/// A task that the project lacks.
pub(super) struct Newcomer {
    pub place: Place,
    /// It has no project, position or dependencies yet.
    pub task: Task,
    /// Nor has this a parent.
    pub teamwork: Teamwork,
    pub needs: Vec<Link>,
    pub parent: Option<Link>,
    /// For one that goes to the archive, its removal's time, and that removal's place among those of one time.
    pub removal: Option<(Timestamp, usize)>,
    /// The position that it should have if it can.
    pub position: Option<u64>,
    pub repairs: Vec<String>,
}

impl Newcomer {
    pub fn repair(&mut self, what: impl Display) {
        self.repairs.push(what.to_string());
    }

    /// The task's history says what it lost. Its `updatedAt` stays its tracker's.
    pub fn note_removed(&mut self, dependency: TaskId, at: Timestamp) {
        let kind = HistoryKind::DependencyRemoved { dependency };
        self.task.history.push(HistoryLine { at, by: IMPORT.to_owned(), kind });
    }

    /// Keeps each link that leads somewhere, once. Nothing in the plan may lead to the archive.
    fn link(&mut self, is_archived: impl Fn(&TaskId) -> bool, now: Timestamp) {
        let (joins, mut seen) = (self.removal.is_none(), HashSet::new());
        let within_reach = |id| if joins && is_archived(&id) { Err("is in the archive") } else { Ok(id) };
        for Link { written, target } in std::mem::take(&mut self.needs) {
            let shown = || excerpt(&written);
            match target.clone().and_then(within_reach) {
                Ok(id) if seen.insert(id.clone()) => self.task.dependencies.push(id),
                Ok(_) => self.repair(format_args!("the dependency {} is given twice, and is kept once.", shown())),
                Err(why) => {
                    self.repair(format_args!("the dependency {} {why}, and is dropped.", shown()));
                    target.or(written.parse()).into_iter().for_each(|id| self.note_removed(id, now));
                }
            }
        }
        if let Some(Link { written, target }) = self.parent.take() {
            match target.and_then(within_reach) {
                Ok(id) => self.teamwork.parent = Some(id),
                Err(why) => self.repair(format_args!("its parent {} {why}, so it has none.", excerpt(&written))),
            }
        }
    }
}

/// Tasks that are ready to be written.
pub(super) struct Merge {
    pub newcomers: Vec<Newcomer>,
    project: Project,
}

impl Merge {
    /// Checks the limits, and links and numbers the tasks. It writes nothing.
    pub fn prepare(draft: &Draft<'_>, cx: &Context<'_>, known: &Known, mut newcomers: Vec<Newcomer>) -> Result<Self> {
        let filed = newcomers.iter().filter(|it| it.removal.is_some());
        let filed: HashSet<_> = filed.map(|it| it.task.id.clone()).collect();
        check_size(known.plan.len() + newcomers.len() - filed.len(), cx.limits)?;
        let project = Project::open(draft, cx.project, cx.limits)?;
        for newcomer in &mut newcomers {
            newcomer.task.project = cx.project.clone();
            newcomer.link(|id| filed.contains(id) || known.archived.contains(id), draft.now());
        }
        cycles::untangle(&mut newcomers, &known.plan, draft.now());
        let mut merge = Self { newcomers, project };
        merge.number();
        Ok(merge)
    }

    /// The archive's come first, oldest first, so that restored tasks stand before those that came after them.
    fn number(&mut self) {
        let first = self.project.last_position() + 1;
        let free = first..first + self.newcomers.len() as u64 + KEYS_SKIPPED;
        let mut asked = HashMap::new();
        // Of several that ask for one position, a task of the plan gets it.
        self.newcomers.iter().zip(0..).for_each(|(it, n)| {
            if let Some(position) = it.position.filter(|position| free.contains(position)) {
                let holder = asked.entry(position).or_insert(n);
                *holder = if self.newcomers[*holder].removal.is_some() { n } else { *holder };
            }
        });
        let mut order: Vec<usize> = (0..self.newcomers.len()).collect();
        order.sort_by_key(|n| (self.newcomers[*n].removal.is_none(), self.newcomers[*n].removal));
        let (mut others, mut last) = ((first..).filter(|position| !asked.contains_key(position)), 0);
        for n in order {
            let own = self.newcomers[n].position.filter(|position| asked.get(position) == Some(&n));
            self.newcomers[n].task.position = own.or_else(|| others.next()).unwrap_or_default();
            last = last.max(self.newcomers[n].task.position);
        }
        while self.project.last_position() < last {
            self.project.next_position();
        }
    }

    pub fn remarks(&self) -> impl Iterator<Item = Remark> {
        self.newcomers.iter().flat_map(|it| {
            it.repairs.iter().map(|repair| it.place.says(format_args!("{}: {repair}", excerpt(&it.task.name))))
        })
    }

    pub fn store(self, draft: &mut Draft<'_>, cx: &Context<'_>) -> Result<()> {
        if self.newcomers.is_empty() {
            return Ok(());
        }
        // The rules may have been set since this was prepared.
        let rules = draft.plan(cx.project).project().and_then(|project| project.rules.clone());
        let mut project = self.project;
        project.rules = rules;
        draft.put(project);
        let (mut removals, mut joining) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for Newcomer { task, teamwork, removal, .. } in self.newcomers {
            match removal {
                Some(removal) => {
                    task.set_teamwork(draft, teamwork);
                    removals.entry(removal).or_default().push(Arc::new(task));
                }
                None => joining.push((task, teamwork)),
            }
        }
        for ((at, _), tasks) in removals {
            archive::file(draft, cx, tasks, Cause::Import, at)?;
        }
        let mut children = Vec::new();
        for (task, teamwork) in joining {
            task.emit(draft, cx.by.into(), PlanEvent::TaskCreated, None, None);
            let is_child = teamwork.parent.is_some();
            children.extend(Some(task.save(draft, teamwork)).filter(|_| is_child));
        }
        Ok(check_acyclic(draft.plan(cx.project), &children, false)?)
    }
}
