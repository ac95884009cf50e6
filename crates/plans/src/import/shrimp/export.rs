//! A plan as Shrimp's `tasks.json`.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};
use taskyard_core::{Result, Timestamp, fields_of};

use crate::{
    graph::Plan,
    task::{Closure, Links, SubtaskCounts, Task, TaskId},
    view::ShrimpTask,
};

/// The field that has a task's parent, assignee, links and the like.
const TEAMWORK: &str = "taskyardTeamwork";

/// It is written one task at a time.
#[derive(Serialize)]
pub struct Export {
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    #[serde(rename = "tasks", serialize_with = "tasks")]
    pub plan: Arc<Plan>,
}

fn tasks<S: Serializer>(plan: &Plan, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(plan.tasks().map(|task| exported(task)))
}

/// Shrimp's fields, and those of ours that are set. Shrimp carries them along, and an import reads them back.
fn exported(task: &Task) -> Map<String, Value> {
    let mut json = fields_of(&ShrimpTask::of(task));
    // JavaScript always writes the milliseconds.
    for name in ["createdAt", "updatedAt", "completedAt"] {
        if let Some(Value::String(time)) = json.get_mut(name)
            && !time.contains('.')
        {
            *time = time.replace('Z', ".000Z");
        }
    }
    if let (Some(Value::Array(links)), Some(Value::Array(annotated))) =
        (json.get_mut("dependencies"), task.extra.get("dependencies"))
    {
        for link in links {
            if let Some(whole) = annotated.iter().find(|whole| whole["taskId"] == link["taskId"]) {
                *link = whole.clone();
            }
        }
    }
    let unset = Task::new(task.project.clone(), 0, task.id.clone(), String::new(), task.created_at);
    let set = additions(task).into_iter().zip(additions(&unset)).filter(|(own, unset)| own != unset);
    json.extend(set.map(|((name, value), _)| (name.to_owned(), value)));
    let teamwork = Teamwork::of(task);
    json.extend((teamwork != Teamwork::default()).then(|| (TEAMWORK.to_owned(), json!(teamwork))));
    json
}

/// A task's place in the team, in the file. A review stays behind, since it names connections to this service.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Teamwork {
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assignee: Option<String>,
    #[serde(skip_serializing_if = "Links::is_empty")]
    links: Links,
    #[serde(skip_serializing_if = "Option::is_none")]
    defer_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    was_deferred_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    closure: Option<Box<Closure>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<SubtaskCounts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    orphaned_by: Vec<TaskId>,
}

impl Teamwork {
    fn of(task: &Task) -> Self {
        Self {
            parent: task.parent.clone(),
            assignee: task.assignee.clone(),
            links: task.links.clone(),
            defer_until: task.defer_until,
            was_deferred_until: task.was_deferred_until,
            closure: task.closure.clone(),
            progress: task.progress,
            orphaned_by: task.orphaned_by.clone(),
        }
    }
}

/// Gives an imported task what an export wrote of its place in the team.
pub(super) fn take_teamwork(task: &mut Task) {
    let Some(given) = task.extra.get(TEAMWORK).and_then(|json| Teamwork::deserialize(json).ok()) else { return };
    task.extra.shift_remove(TEAMWORK);
    (task.parent, task.assignee, task.links) = (given.parent, given.assignee, given.links);
    (task.defer_until, task.was_deferred_until) = (given.defer_until, given.was_deferred_until);
    // Shrimp may have changed the status since.
    if task.is_completed() {
        (task.closure, task.progress) = (given.closure, given.progress);
    }
    // The file has one `blockedReason`, whose last line is about the dropped tasks.
    if let Some(reason) = task.blocked_reason.as_ref().filter(|_| !given.orphaned_by.is_empty()) {
        task.own_blocked_reason = reason.rsplit_once('\n').map(|(own, _)| own.to_owned());
        task.orphaned_by = given.orphaned_by;
    }
}

fn additions(task: &Task) -> [(&'static str, Value); 6] {
    [
        ("priority", json!(task.priority)),
        ("tags", json!(task.tags)),
        ("discoveredFrom", json!(task.discovered_from)),
        ("blockedReason", json!(task.blocked_reason)),
        ("comments", json!(task.comments)),
        ("failedChecks", json!(task.failed_checks)),
    ]
}
