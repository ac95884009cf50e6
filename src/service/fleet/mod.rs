//! The fleet's use cases.

mod csv_export;
mod dispatch;
mod generation;
mod journal;
mod schedules;
mod space;
mod statistics;
mod tasks;
mod timer;
mod zones;

use std::sync::Arc;

pub use space::Lookup;
pub(super) use space::Spaces;
pub use tasks::date_range;
pub(super) use timer::TIMER;

use super::{Service, Tx, idempotency::Reply};
pub use crate::store::TaskFilter;
use crate::{
    auth::{Access, Caller},
    base::{Error, Limits, Result},
    fleet::{self, Actor, FleetError, Task, TaskId, TaskView, Tz},
};

/// What a rule needs to know of the call that runs it.
struct Context {
    service: Service,
    actor: Actor,
}

impl Context {
    fn limits(&self) -> &Limits {
        self.service.limits()
    }

    fn timezone(&self, tx: &Tx) -> Tz {
        self.service.timezone(&tx.state().fleet)
    }
}

/// A token that may work but not manage is the robot that its subject names.
fn actor(caller: &Caller) -> Result<Actor> {
    let subject = caller.subject();
    if caller.can(Access::FleetManage) {
        return Ok(Actor { subject: Some(subject.clone()), ..Actor::system() });
    }
    let robot = subject.as_str().parse().map_err(Error::internal)?;
    Ok(Actor { name: subject.as_str().into(), subject: Some(subject.clone()), only_robot: Some(robot) })
}

/// A task, finished or not.
fn find_task(tx: &mut Tx, id: TaskId) -> Result<Arc<Task>> {
    match tx.state().fleet.task(id) {
        Some(task) => Ok(task.clone()),
        None => Ok(Arc::new(tx.get(&id.to_string())?.ok_or(FleetError::NoTask)?)),
    }
}

fn show(tx: &Tx, task: &Task) -> TaskView {
    tx.state().fleet.show_task(tx.tenant(), task)
}

impl Service {
    /// A tenant's time zone: its own, or else the service's.
    pub fn timezone(&self, state: &fleet::State) -> Tz {
        // The settings were checked at the start.
        state.settings().timezone.clone().unwrap_or_else(|| self.settings().timezone.parse().unwrap_or(Tz::UTC))
    }

    async fn write_fleet<T: Reply>(
        &self,
        caller: &Caller,
        decide: impl Fn(&mut Tx, &Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = Context { service: self.clone(), actor: actor(caller)? };
        self.write(caller, move |tx| decide(tx, &context)).await
    }
}
