//! The arguments of `update_task`, and how they set a task's fields.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Limits, Result, Timestamp, Version, excerpt};

use crate::{
    graph::{
        Plan,
        references::{Reference, Resolver},
    },
    task::{
        AgentName, FileInput, Links, Resolution, Task, TaskId, checked_assignee, checked_files, checked_name,
        checked_priority, checked_tags, fold_tag,
    },
    text::{at_least, set_text, text_or_none},
    work::dropping::Dependents,
};

// The arguments of `update_task`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    pub task_id: TaskId,
    #[schemars(length(max = 100))]
    pub name: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub description: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub notes: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub implementation_guide: Option<String>,
    #[schemars(extend("x-text" = true))]
    pub verification_criteria: Option<String>,
    /// Names or ids. Replaces the list.
    pub dependencies: Option<Vec<Reference>>,
    pub related_files: Option<Vec<FileInput>>,
    #[schemars(range(min = 1, max = 10))]
    pub priority: Option<u8>,
    pub tags: Option<Vec<String>>,
    /// Added to the task's comments.
    #[schemars(extend("x-text" = true))]
    pub comment: Option<String>,
    /// Blocks and releases the task. "" unblocks it.
    #[schemars(extend("x-text" = true))]
    pub blocked_reason: Option<String>,
    /// Give a running task back.
    pub release: Option<bool>,
    /// Make a completed task pending again. Planners only.
    pub reopen: Option<bool>,
    /// The name you started the task under.
    pub agent: Option<AgentName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub append_notes: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub add_dependencies: Option<Vec<Reference>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remove_dependencies: Option<Vec<Reference>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub add_tags: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remove_tags: Option<Vec<String>>,
    /// Refuse if it has been edited since this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub if_version: Option<Version>,
    /// Undo the edits since this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub revert_to: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub parent: Option<String>,
    /// Only this agent or person may take it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub assignee: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub links: Option<Links>,
    /// A date or an instant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub defer_until: Option<String>,
    /// The holder must hear the comment before it can finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub urgent: Option<bool>,
    /// Drop it, with a reason. Planners only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub close: Option<Resolution>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub reason: Option<String>,
    /// Of a dropped task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependents: Option<Dependents>,
}

impl Update {
    /// Whether it edits the task. Links are apart, since a finished task takes them too.
    pub(crate) fn edits(&self) -> bool {
        let texts =
            [&self.name, &self.description, &self.notes, &self.implementation_guide, &self.verification_criteria];
        texts.into_iter().chain([&self.parent, &self.assignee, &self.defer_until]).any(Option::is_some)
            || self.dependencies.is_some()
            || self.related_files.is_some()
            || self.priority.is_some()
            || self.tags.is_some()
            || self.append_notes.as_ref().is_some_and(|text| !text.trim().is_empty())
            || [&self.add_dependencies, &self.remove_dependencies].into_iter().flatten().any(|list| !list.is_empty())
            || [&self.add_tags, &self.remove_tags].into_iter().flatten().any(|list| !list.is_empty())
    }

    /// All by which it names other tasks.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        let lists = [&self.dependencies, &self.add_dependencies, &self.remove_dependencies].into_iter().flatten();
        lists.flatten().map(|reference| &*reference.0).chain(self.parent.as_deref().map(str::trim))
    }

    /// The resolution and the reason, if it drops the task.
    pub(crate) fn closing(&self) -> Result<Option<(Resolution, &str)>> {
        match (self.close, self.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty())) {
            (Some(_), None) => Err(Error::invalid("reason", "say why the task is dropped.")),
            (None, Some(_)) => {
                Err(Error::invalid("reason", "it goes with close. To block the task, give blockedReason."))
            }
            (None, None) if self.dependents.is_some_and(|it| it != Dependents::default()) => Err(Error::invalid(
                "dependents",
                "it goes with close. For a task that is dropped already, unblock or drop each dependent.",
            )),
            (resolution, reason) => Ok(resolution.zip(reason)),
        }
    }

    /// Sets the fields that it gives.
    pub(crate) fn apply(&self, task: &mut Task, plan: &Plan, limits: &Limits, now: Timestamp) -> Result<()> {
        replace_fields(task, self, plan)?;
        extend_fields(task, self, plan, limits)?;
        if let Some(parent) = self.parent.as_deref().map(str::trim) {
            let resolve =
                || Resolver { plan, incoming: HashMap::new() }.resolve("parent", &Reference(parent.into()), &task.id);
            task.parent = (!parent.is_empty()).then(resolve).transpose()?;
        }
        if let Some(assignee) = &self.assignee {
            task.assignee = checked_assignee("assignee", assignee)?;
        }
        if let Some(until) = self.defer_until.as_deref().map(str::trim) {
            let instant = || {
                until.parse().or_else(|_| format!("{until}T00:00:00Z").parse()).map_err(|_: String| {
                    Error::invalid(
                        "deferUntil",
                        format_args!(
                            "{} is not a time. Use the form 2026-01-19 or 2026-01-19T08:00:00Z.",
                            excerpt(until)
                        ),
                    )
                })
            };
            task.defer_until = (!until.is_empty()).then(instant).transpose()?.filter(|until: &Timestamp| *until > now);
        }
        self.links.clone().map_or(Ok(()), |links| task.links.add(links))
    }
}

fn replace_fields(task: &mut Task, update: &Update, plan: &Plan) -> Result<()> {
    if let Some(name) = &update.name {
        task.name = checked_name("name", name)?;
    }
    if let Some(description) = update.description.clone() {
        at_least("description", &description, 1)?;
        task.description = description;
    }
    set_text(&mut task.notes, update.notes.clone());
    set_text(&mut task.implementation_guide, update.implementation_guide.clone());
    set_text(&mut task.verification_criteria, update.verification_criteria.clone());
    if let Some(given) = &update.dependencies {
        let resolver = Resolver { plan, incoming: HashMap::new() };
        task.dependencies = resolver.dependencies("dependencies", given, &task.id)?;
    }
    if let Some(files) = update.related_files.clone() {
        task.related_files = Some(checked_files("relatedFiles", files)?);
    }
    if let Some(priority) = update.priority {
        task.priority = checked_priority("priority", priority)?;
    }
    if let Some(tags) = update.tags.clone() {
        task.tags = checked_tags("tags", tags)?;
    }
    Ok(())
}

fn extend_fields(task: &mut Task, update: &Update, plan: &Plan, limits: &Limits) -> Result<()> {
    if let Some(more) = update.append_notes.clone().and_then(text_or_none) {
        let notes = task.notes.take().into_iter().chain([more]).collect::<Vec<_>>().join("\n");
        if notes.len() > limits.text_bytes {
            let problem = format!("appendNotes: the notes would have {} bytes. Add a comment instead.", notes.len());
            return Err(Error::limit("text_bytes", limits.text_bytes, problem));
        }
        task.notes = Some(notes);
    }

    let resolver = Resolver { plan, incoming: HashMap::new() };
    let mut kept: HashSet<_> = task.dependencies.iter().cloned().collect();
    for (index, gone) in update.remove_dependencies.iter().flatten().enumerate().filter(|(_, gone)| !gone.0.is_empty())
    {
        // A name means the dependency that has it, whichever other tasks do.
        let named = plan.called(&gone.0).map(|other| &other.id).find(|id| kept.contains(*id)).cloned();
        let id = named.map_or_else(|| resolver.resolve(&format!("removeDependencies[{index}]"), gone, &task.id), Ok)?;
        kept.remove(&id);
    }
    task.dependencies.retain(|id| kept.contains(id));
    let mut added =
        resolver.dependencies("addDependencies", update.add_dependencies.as_deref().unwrap_or_default(), &task.id)?;
    added.retain(|id| !kept.contains(id));
    task.dependencies.append(&mut added);

    let gone = checked_tags("removeTags", update.remove_tags.clone().unwrap_or_default())?;
    task.tags.retain(|tag| gone.iter().all(|other| fold_tag(tag) != fold_tag(other)));
    if let Some(added) = update.add_tags.clone().filter(|added| !added.is_empty()) {
        task.tags = checked_tags("addTags", [std::mem::take(&mut task.tags), added].concat())?;
    }
    Ok(())
}
