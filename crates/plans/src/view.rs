//! A task as callers see it: the fields of Shrimp's `tasks.json`, and ours beside them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use taskyard_core::clip;

use super::{
    Blocker, Plan, Standing, Task,
    archive::Archived,
    teamwork::{NO_TEAMWORK, Teamwork},
};

const BLOCKERS_SHOWN: usize = 20;

/// How much of a task to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The start of its name, and where it stands.
    Line,
    /// Also its dependencies, tags, holder and the start of its description.
    Brief,
    /// Everything but its history.
    Whole,
    WithHistory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskJson(pub Map<String, Value>);

impl TaskJson {
    /// The task as Shrimp stores it, with the unknown fields that it was imported with.
    pub fn shrimp(task: &Task) -> Self {
        let mut json = Self::default();
        json.set("id", &task.id);
        json.set("name", &task.name);
        json.set("description", &task.description);
        json.set("notes", &task.notes);
        json.set("status", task.status);
        json.set("dependencies", links(task));
        json.set("createdAt", task.created_at);
        json.set("updatedAt", task.updated_at);
        json.set("completedAt", task.completed_at);
        json.set("relatedFiles", &task.related_files);
        json.set("implementationGuide", &task.implementation_guide);
        json.set("verificationCriteria", &task.verification_criteria);
        json.set("analysisResult", &task.analysis_result);
        json.set("summary", &task.summary);
        for (name, value) in &task.extra {
            json.0.entry(name).or_insert_with(|| value.clone());
        }
        json
    }

    /// A task of `plan`, with where it stands and why.
    pub fn new(plan: &Plan, task: &Task, detail: Detail) -> Self {
        let mut json = Self::stored(task, plan.teamwork(&task.id), detail);
        json.set("progress", plan.progress(&task.id));
        let standing = plan.standing(task);
        json.set("state", standing);
        if detail > Detail::Line {
            json.set("version", plan.version(&task.id));
        }
        if standing == Standing::Blocked {
            let blockers = plan.blockers(task);
            let blockers: Vec<_> = match detail {
                Detail::Line => blockers.take(1).map(|blocker| clip_blocker(blocker, 24)).collect(),
                Detail::Brief => blockers.take(3).map(|blocker| clip_blocker(blocker, 200)).collect(),
                Detail::Whole | Detail::WithHistory => blockers.take(BLOCKERS_SHOWN).collect(),
            };
            json.set("blockedBy", blockers);
        }
        if let Some(hold) = task.hold.as_ref().filter(|_| detail > Detail::Line) {
            let holder = json!({"subject": hold.holder.subject, "agent": hold.holder.called(), "leaseUntil": hold.until, "lastHeard": hold.last_heard()});
            json.set("holder", holder);
        }
        if detail >= Detail::Whole && !task.is_completed() {
            json.set("previous", task.previous());
        }
        json
    }

    pub fn archived(entry: &Archived, detail: Detail) -> Self {
        Self::archived_with(entry, &NO_TEAMWORK, detail)
    }

    pub fn archived_with(entry: &Archived, teamwork: &Teamwork, detail: Detail) -> Self {
        let mut json = Self::stored(&entry.task, teamwork, detail);
        json.set("state", "archived");
        json.set("archived", json!({"removalId": entry.removal, "at": entry.removed_at, "cause": entry.cause}));
        json
    }

    fn stored(task: &Task, teamwork: &Teamwork, detail: Detail) -> Self {
        let mut json = if detail >= Detail::Whole { Self::shrimp(task) } else { Self::abridged(task, detail) };
        // These names are ours in a reply, whatever an imported field of the same name holds.
        for name in ["blockedBy", "holder", "archived", "history"] {
            json.0.shift_remove(name);
        }
        json.set("key", task.short_key());
        json.add_teamwork(teamwork, detail);
        if detail >= Detail::Brief {
            json.set("priority", task.priority);
            json.set("tags", &task.tags);
        }
        if detail >= Detail::Whole {
            json.set("discoveredFrom", &task.discovered_from);
            json.set("blockedReason", &task.blocked_reason);
            json.set("comments", &task.comments);
            json.set("failedChecks", &task.failed_checks);
        }
        if detail == Detail::WithHistory {
            let lines = task.history.iter().zip(0..).map(|(line, n)| ((line.at, n, true), json!(line)));
            let milestones = teamwork.milestones.iter().map(|line| {
                let mut json = json!(line);
                json.as_object_mut().map(|fields| fields.shift_remove("after"));
                ((line.at, line.after, false), json)
            });
            let mut history: Vec<_> = lines.chain(milestones).collect();
            history.sort_by_key(|(place, _)| *place);
            json.set("history", history.into_iter().map(|(_, line)| line).collect::<Vec<_>>());
        }
        json
    }

    fn add_teamwork(&mut self, teamwork: &Teamwork, detail: Detail) {
        self.set("resolution", teamwork.closure.as_ref().map(|closure| closure.resolution));
        self.set("review", teamwork.review.as_ref().map(|review| json!({"state": review.state})));
        if detail >= Detail::Brief {
            self.set("parent", &teamwork.parent);
            self.set("assignee", teamwork.assignee.as_deref());
            self.set("deferUntil", teamwork.defer_until);
        }
        if detail < Detail::Whole {
            return;
        }
        self.set("links", Some(&teamwork.links).filter(|links| !links.is_empty()));
        self.set("closeReason", teamwork.closure.as_ref().map(|closure| &closure.reason));
        if let Some(review) = &teamwork.review {
            let mut json = Self::default();
            json.set("state", review.state);
            json.set("author", review.authors.last().map(ToString::to_string));
            json.set("at", review.at);
            json.set("score", review.score);
            json.set("summary", &review.summary);
            json.set("reviewer", &review.reviewer);
            json.set("feedback", &review.feedback);
            self.set("review", json);
        }
    }

    fn abridged(task: &Task, detail: Detail) -> Self {
        let mut json = Self::default();
        json.set("id", &task.id);
        json.set("name", clip(&task.name, if detail == Detail::Line { 48 } else { 400 }));
        json.set("status", task.status);
        if detail == Detail::Brief {
            json.set("description", clip(&task.description, 100));
            json.set("dependencies", links(task));
        }
        json.set("abridged", true);
        json
    }

    /// Sets a field, unless the value is null.
    fn set(&mut self, name: &str, value: impl Serialize) {
        match serde_json::to_value(value) {
            Ok(Value::Null) | Err(_) => {}
            Ok(value) => drop(self.0.insert(name.to_owned(), value)),
        }
    }
}

fn links(task: &Task) -> Vec<Value> {
    task.dependencies.iter().map(|id| json!({"taskId": id})).collect()
}

fn clip_blocker(mut blocker: Blocker, bytes: usize) -> Blocker {
    let texts = match &mut blocker {
        Blocker::Reason { reason } => vec![reason],
        Blocker::Dependency { name, .. } => vec![name],
        Blocker::File { name, path, .. } => vec![name, path],
    };
    for text in texts {
        *text = clip(text, bytes);
    }
    blocker
}

/// Short, since every plan tool's output schema repeats it. `docs/plans.md` lists all the fields.
impl JsonSchema for TaskJson {
    fn schema_name() -> Cow<'static, str> {
        "PlanTask".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "id": {"type": "string"},
                "key": {"type": "string"},
                "name": {"type": "string"},
                "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
                "state": {"type": "string", "enum": ["ready", "blocked", "running", "completed", "archived"]},
            },
            "required": ["id", "name", "status", "state"],
        })
    }
}
