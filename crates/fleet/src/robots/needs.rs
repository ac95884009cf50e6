//! What a task needs of its robot.

use std::{collections::BTreeSet, fmt, str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Error, Indexes, InvalidName, Record, Result, canonical_name, excerpt, written_as_text};

use crate::{RobotId, State, Status, Task, TaskId};

/// A word for something that a robot can do. `Wet Mop`, `wet-mop` and `wet_mop` are one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ability(Arc<str>);

written_as_text!(Ability, {"type": "string", "minLength": 1, "maxLength": 128});

impl FromStr for Ability {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(',') {
            return Err(format!("{} has a comma. Give each ability as an item of its own.", excerpt(text)));
        }
        let words = text.split(|c: char| c.is_whitespace() || matches!(c, '-' | '_')).filter(|word| !word.is_empty());
        canonical_name(&Vec::from_iter(words).join("_").to_lowercase()).map(Self).map_err(|error| error.to_string())
    }
}

impl fmt::Display for Ability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, PartialEq)]
pub struct Reservation(Option<RobotId>);

written_as_text!(Reservation, {"type": "string", "maxLength": 128, "x-text": true});

impl FromStr for Reservation {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let is_none = text.trim().is_empty() || text.trim().eq_ignore_ascii_case("none");
        (!is_none).then(|| text.parse()).transpose().map(Self)
    }
}

impl fmt::Display for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_ref().map_or("none", RobotId::as_str))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NeedsArgs {
    /// The abilities that its robot must have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub requires: Option<Vec<Ability>>,
    /// The one robot that may do it. "none" frees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reserved_for: Option<Reservation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Needs {
    pub requires: BTreeSet<Ability>,
    pub reserved_for: Option<RobotId>,
    /// The registered robots that failed at earlier attempts.
    pub failed_by: BTreeSet<RobotId>,
}

impl Needs {
    pub(crate) const NONE: &'static Self =
        &Self { requires: BTreeSet::new(), reserved_for: None, failed_by: BTreeSet::new() };

    pub fn changed(self, args: NeedsArgs) -> Self {
        Self {
            requires: args.requires.map_or(self.requires, BTreeSet::from_iter),
            reserved_for: args.reserved_for.map_or(self.reserved_for, |reservation| reservation.0),
            ..self
        }
    }
}

/// Stored only for a task that has any. It is cold once the task has finished, and kept for queueing that again.
#[derive(Serialize, Deserialize)]
pub struct TaskNeeds {
    pub task_id: TaskId,
    pub needs: Arc<Needs>,
    pub is_finished: bool,
}

impl Record for TaskNeeds {
    const KIND: &'static str = "fleet_task_needs";

    fn key(&self) -> String {
        self.task_id.to_string()
    }

    fn is_live(&self) -> bool {
        !self.is_finished
    }
}

impl Indexes<TaskNeeds> for State {
    fn insert(&mut self, record: Arc<TaskNeeds>) {
        self.index_needs(record.task_id, Some(record.needs.clone()));
    }

    fn remove(&mut self, key: &str) {
        if let Some(id) = key.parse().ok().filter(|id: &TaskId| self.needs.contains_key(id)) {
            self.index_needs(id, None);
        }
    }
}

impl State {
    /// Moves a pending task to the lane of its new needs.
    fn index_needs(&mut self, id: TaskId, needs: Option<Arc<Needs>>) {
        let pending = self.packed_task(id).filter(|task| task.status == Status::Pending).cloned();
        pending.iter().for_each(|task| self.index_pending(task, false));
        match needs {
            Some(needs) => self.needs.insert(id, needs),
            None => self.needs.remove(&id),
        };
        pending.iter().for_each(|task| self.index_pending(task, true));
    }

    /// Of an unfinished task.
    pub fn needs_of(&self, id: TaskId) -> &Needs {
        self.needs.get(&id).map_or(Needs::NONE, |needs| needs)
    }

    /// The needs of the attempt after `ended`, which had `needs`.
    pub fn needs_after(&self, ended: &Task, mut needs: Needs) -> Needs {
        if let Some(robot) = ended.robot_id().filter(|_| ended.status == Status::Failed || ended.lapsed_at().is_some())
        {
            needs.reserved_for.take_if(|reserved| reserved == robot);
            needs.failed_by.extend(self.robot(robot).map(|_| robot.clone()));
        }
        needs
    }

    /// Refuses to keep a task for a robot that could never take it. `path` is what precedes the argument's name.
    pub fn check_reservation(&self, task: &Task, needs: &Needs, path: &str) -> Result<()> {
        let Some(id) = needs.reserved_for.as_ref().filter(|_| !self.robots.is_empty()) else { return Ok(()) };
        let problem = match self.robot(id).map(|robot| self.unfit(robot, &self.demand(task).with(needs))) {
            None => "is not registered. Call task_list_robots to see the robots",
            Some(Some(hindrance)) => hindrance.as_refusal(),
            Some(None) => return Ok(()),
        };
        Err(Error::invalid(format_args!("{path}reserved_for"), format_args!("{} {problem}.", excerpt(id.as_str()))))
    }
}

/// Stores an unfinished task's needs, unless they are already so.
pub fn set_needs(draft: &mut Draft<State>, task_id: TaskId, needs: Needs) {
    if needs == *draft.needs_of(task_id) {
        return;
    }
    if needs == *Needs::NONE {
        draft.delete::<TaskNeeds>(task_id.to_string());
    } else {
        draft.put(TaskNeeds { task_id, needs: Arc::new(needs), is_finished: false });
    }
}

/// Puts away the needs of a task that has just finished, and gives its retry what follows from them.
pub(crate) fn hand_on(draft: &mut Draft<State>, ended: &Task, retry: Option<TaskId>) {
    if let Some(retry) = retry {
        set_needs(draft, retry, draft.needs_after(ended, draft.needs_of(ended.task_id).clone()));
    }
    if let Some(needs) = draft.needs.get(&ended.task_id).cloned() {
        draft.put(TaskNeeds { task_id: ended.task_id, needs, is_finished: true });
    }
}
