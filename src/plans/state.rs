//! A tenant's plans.

use std::sync::{Arc, LazyLock};

use super::{Plan, Project, Task, TaskId, index::Index, split_key};
use crate::base::{Indexes, ProjectId, Timestamp, live_records};

static EMPTY: LazyLock<Arc<Plan>> = LazyLock::new(Arc::default);

/// A tenant's live records of this part. It is made of persistent maps, so a clone is cheap.
#[derive(Clone, Default)]
pub struct State {
    plans: imbl::OrdMap<ProjectId, Arc<Plan>>,
    leases: Index<(Timestamp, ProjectId)>,
}

live_records!(State: Task, Project);

impl State {
    /// A project's plan. One that was never written to is empty.
    pub fn plan(&self, project: &ProjectId) -> &Arc<Plan> {
        self.plans.get(project).unwrap_or(&EMPTY)
    }

    /// Every project, by name.
    pub fn plans(&self) -> impl ExactSizeIterator<Item = (&ProjectId, &Arc<Plan>)> {
        self.plans.iter()
    }

    /// When the next lease ends.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.leases.iter().next().map(|((until, _), _)| *until)
    }

    /// The held tasks, by when their leases end.
    pub(super) fn leased(&self) -> impl Iterator<Item = (Timestamp, &Arc<Task>)> {
        self.leases.iter().filter_map(|((until, project), id)| Some((*until, self.plan(project).task(id)?)))
    }

    fn change<T>(&mut self, project: &ProjectId, change: impl FnOnce(&mut Plan) -> T) -> T {
        let plan = Arc::make_mut(self.plans.entry(project.clone()).or_default());
        let result = change(plan);
        if plan.is_empty() && plan.project.is_none() {
            self.plans.remove(project);
        }
        result
    }

    fn set_task(&mut self, project: &ProjectId, id: &TaskId, new: Option<Arc<Task>>) {
        let old = self.change(project, |plan| plan.set(id, new.clone()));
        let lease = |task: Option<Arc<Task>>| {
            task.iter().flat_map(|task| &task.hold).map(|hold| (hold.until, project.clone())).collect()
        };
        self.leases.replace(id, lease(old), lease(new));
    }
}

impl Indexes<Task> for State {
    fn insert(&mut self, task: Arc<Task>) {
        self.set_task(&task.project, &task.id, Some(task.clone()));
    }

    fn remove(&mut self, key: &str) {
        if let Some((Ok(project), Ok(id))) = split_key(key).map(|(project, id)| (project.parse(), id.parse())) {
            self.set_task(&project, &id, None);
        }
    }
}

impl Indexes<Project> for State {
    fn insert(&mut self, project: Arc<Project>) {
        self.change(&project.id, |plan| plan.project = Some(project.clone()));
    }

    fn remove(&mut self, key: &str) {
        if let Some(Ok(project)) = split_key(key).map(|(project, _)| project.parse()) {
            self.change(&project, |plan| plan.project = None);
        }
    }
}
