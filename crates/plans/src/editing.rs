//! What `update_task` takes beyond its first arguments, and how it sets a task's fields.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Limits, Result, Timestamp, excerpt};

use super::{
    Plan, Task, at_least,
    dropping::Dependents,
    files::checked_files,
    graph::{Reference, Resolver},
    set_text,
    task::{checked_name, checked_priority, checked_tags, fold_tag},
    teamwork::{Links, Resolution, Teamwork},
    text_or_none,
    update::Update,
};

/// A subject and an agent's name.
const MAX_ASSIGNEE_CHARS: usize = 257;

/// The ways to edit a task that need no read first, or that rest on one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revising {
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
    pub if_version: Option<u32>,
    /// Undo the edits since this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub revert_to: Option<u32>,
}

impl Revising {
    pub(super) fn edits(&self) -> bool {
        self.append_notes.as_ref().is_some_and(|text| !text.trim().is_empty())
            || [&self.add_dependencies, &self.remove_dependencies].into_iter().flatten().any(|list| !list.is_empty())
            || [&self.add_tags, &self.remove_tags].into_iter().flatten().any(|list| !list.is_empty())
    }
}

/// The ways to work on a task with others.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Teaming {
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

impl Teaming {
    /// Links are apart, since a finished task takes them too.
    pub(super) fn edits(&self) -> bool {
        self.parent.is_some() || self.assignee.is_some() || self.defer_until.is_some()
    }

    /// The resolution and the reason, if it drops the task.
    pub(super) fn closing(&self) -> Result<Option<(Resolution, &str)>> {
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

    pub(super) fn apply(&self, task: &Task, teamwork: &mut Teamwork, plan: &Plan, now: Timestamp) -> Result<()> {
        if let Some(parent) = self.parent.as_deref().map(str::trim) {
            let resolve =
                || Resolver { plan, incoming: HashMap::new() }.resolve("parent", &Reference(parent.into()), &task.id);
            teamwork.parent = (!parent.is_empty()).then(resolve).transpose()?;
        }
        if let Some(assignee) = &self.assignee {
            teamwork.assignee = checked_assignee("assignee", assignee)?;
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
            teamwork.defer_until =
                (!until.is_empty()).then(instant).transpose()?.filter(|until: &Timestamp| *until > now);
        }
        self.links.clone().map_or(Ok(()), |links| teamwork.links.add(links))
    }
}

pub(super) fn checked_assignee(path: &str, assignee: &str) -> Result<Option<String>> {
    match assignee.trim().chars().count() {
        0..=MAX_ASSIGNEE_CHARS => Ok(text_or_none(assignee.trim().to_owned())),
        _ => Err(Error::invalid(path, "this is too long. Give an agent's name, a subject, or subject/name.")),
    }
}

pub(super) fn replace_fields(task: &mut Task, update: Update, plan: &Plan) -> Result<()> {
    if let Some(name) = update.name {
        task.name = checked_name("name", &name)?;
    }
    if let Some(description) = update.description {
        at_least("description", &description, 1)?;
        task.description = description;
    }
    set_text(&mut task.notes, update.notes);
    set_text(&mut task.implementation_guide, update.implementation_guide);
    set_text(&mut task.verification_criteria, update.verification_criteria);
    if let Some(given) = update.dependencies {
        let resolver = Resolver { plan, incoming: HashMap::new() };
        task.dependencies = resolver.dependencies("dependencies", &given, &task.id)?;
    }
    if let Some(files) = update.related_files {
        task.related_files = Some(checked_files("relatedFiles", files)?);
    }
    if let Some(priority) = update.priority {
        task.priority = checked_priority("priority", priority)?;
    }
    if let Some(tags) = update.tags {
        task.tags = checked_tags("tags", tags)?;
    }
    Ok(())
}

pub(super) fn extend_fields(task: &mut Task, revising: Revising, plan: &Plan, limits: &Limits) -> Result<()> {
    if let Some(more) = revising.append_notes.and_then(text_or_none) {
        let notes = task.notes.take().into_iter().chain([more]).collect::<Vec<_>>().join("\n");
        if notes.len() > limits.text_bytes {
            let problem = format!("appendNotes: the notes would have {} bytes. Add a comment instead.", notes.len());
            return Err(Error::limit("text_bytes", limits.text_bytes, problem));
        }
        task.notes = Some(notes);
    }

    let resolver = Resolver { plan, incoming: HashMap::new() };
    for (index, gone) in
        revising.remove_dependencies.iter().flatten().enumerate().filter(|(_, gone)| !gone.0.is_empty())
    {
        // A name means the dependency that has it, whichever other tasks do.
        let named = plan.called(&gone.0).map(|other| &other.id).find(|id| task.dependencies.contains(id)).cloned();
        let id = named.map_or_else(|| resolver.resolve(&format!("removeDependencies[{index}]"), gone, &task.id), Ok)?;
        task.dependencies.retain(|kept| *kept != id);
    }
    let mut added =
        resolver.dependencies("addDependencies", &revising.add_dependencies.unwrap_or_default(), &task.id)?;
    added.retain(|id| !task.dependencies.contains(id));
    task.dependencies.append(&mut added);

    let gone = checked_tags("removeTags", revising.remove_tags.unwrap_or_default())?;
    task.tags.retain(|tag| gone.iter().all(|other| fold_tag(tag) != fold_tag(other)));
    if let Some(added) = revising.add_tags.filter(|added| !added.is_empty()) {
        task.tags = checked_tags("addTags", [std::mem::take(&mut task.tags), added].concat())?;
    }
    Ok(())
}
