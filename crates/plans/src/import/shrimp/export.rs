//! A plan as Shrimp's `tasks.json`.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::{Plan, Task, TaskJson, teamwork::Teamwork};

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
    serializer.collect_seq(plan.tasks().map(|task| exported(task, plan.teamwork(&task.id))))
}

/// Shrimp's fields, and those of ours that are set. Shrimp carries them along, and an import reads them back.
fn exported(task: &Task, teamwork: &Teamwork) -> Map<String, Value> {
    let TaskJson(mut json) = TaskJson::shrimp(task);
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
    let teamwork = portable(teamwork.clone());
    json.extend((teamwork != Teamwork::default()).then(|| (TEAMWORK.to_owned(), json!(teamwork))));
    json
}

/// A review stays behind, since it names connections to this service.
fn portable(teamwork: Teamwork) -> Teamwork {
    Teamwork { review: None, milestones: Vec::new(), ..teamwork }
}

/// What an export wrote of an imported task's teamwork.
pub(super) fn take_teamwork(task: &mut Task) -> Teamwork {
    let teamwork = task.extra.get(TEAMWORK).and_then(|json| Teamwork::deserialize(json).ok());
    let teamwork = teamwork.inspect(|_| drop(task.extra.shift_remove(TEAMWORK))).map(portable).unwrap_or_default();
    // Shrimp may have changed the status since.
    if task.is_completed() { teamwork } else { Teamwork { closure: None, progress: None, ..teamwork } }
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
