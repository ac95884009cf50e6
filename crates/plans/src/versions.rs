//! A task's versions. Each edit makes a new one and keeps what it replaced; work on the task and comments do not.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskyard_core::{Diff, FIRST_VERSION, ProjectId, Record, Timestamp, diff};

use super::{
    Draft, HistoryKind, Holder, PlanEvent, RelatedFile, Task, TaskId, clip,
    events::More,
    key,
    news::{self, Topic},
    teamwork::{Links, Teamwork},
};

/// How much of a new value its holder is told.
const TOLD_BYTES: usize = 400;

/// The version of a task that has been edited. It leaves memory when its task does.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub project: ProjectId,
    pub id: TaskId,
    pub number: u32,
    pub live: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Record for Version {
    const KIND: &'static str = "plan_version";

    fn key(&self) -> String {
        key(&self.project, &self.id)
    }

    fn is_live(&self) -> bool {
        self.live
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

impl Version {
    pub(super) fn of(task: &Task, number: u32) -> Self {
        Self { project: task.project.clone(), id: task.id.clone(), number, live: true, expires_at: None }
    }
}

/// What an edit of a task can change.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fields {
    name: String,
    description: String,
    notes: Option<String>,
    implementation_guide: Option<String>,
    verification_criteria: Option<String>,
    analysis_result: Option<Arc<str>>,
    dependencies: Vec<TaskId>,
    related_files: Option<Vec<RelatedFile>>,
    priority: u8,
    tags: Vec<String>,
    discovered_from: Option<TaskId>,
    parent: Option<TaskId>,
    assignee: Option<String>,
    links: Option<Links>,
    defer_until: Option<Timestamp>,
}

impl Fields {
    /// The tasks that they name.
    pub fn linked(&self) -> impl Iterator<Item = &TaskId> {
        self.dependencies.iter().chain(&self.parent)
    }
}

impl Task {
    pub fn fields(&self, teamwork: &Teamwork) -> Fields {
        Fields {
            name: self.name.clone(),
            description: self.description.clone(),
            notes: self.notes.clone(),
            implementation_guide: self.implementation_guide.clone(),
            verification_criteria: self.verification_criteria.clone(),
            analysis_result: self.analysis_result.clone(),
            dependencies: self.dependencies.clone(),
            related_files: self.related_files.clone(),
            priority: self.priority,
            tags: self.tags.clone(),
            discovered_from: self.discovered_from.clone(),
            parent: teamwork.parent.clone(),
            assignee: teamwork.assignee.clone(),
            links: Some(teamwork.links.clone()).filter(|links| !links.is_empty()),
            defer_until: teamwork.defer_until,
        }
    }

    pub(super) fn set_fields(&mut self, teamwork: &mut Teamwork, fields: Fields) {
        let links;
        Fields {
            name: self.name,
            description: self.description,
            notes: self.notes,
            implementation_guide: self.implementation_guide,
            verification_criteria: self.verification_criteria,
            analysis_result: self.analysis_result,
            dependencies: self.dependencies,
            related_files: self.related_files,
            priority: self.priority,
            tags: self.tags,
            discovered_from: self.discovered_from,
            parent: teamwork.parent,
            assignee: teamwork.assignee,
            links,
            defer_until: teamwork.defer_until,
        } = fields;
        teamwork.links = links.unwrap_or_default();
    }

    /// Whether a [`Version`] may be stored for it.
    pub fn may_have_versions(&self) -> bool {
        self.is_history_full() || self.history.iter().any(|line| line.kind == HistoryKind::Edited)
    }

    /// Makes a new version of a task if any field differs from the plan's, and says which do.
    pub(super) fn note_edit(&mut self, draft: &mut Draft<'_>, teamwork: &Teamwork, by: &Holder) -> Diff {
        let plan = draft.plan(&self.project);
        let old = plan.task(&self.id).map(|old| old.fields(plan.teamwork(&self.id)));
        let changes = old.map(|old| diff(&old, &self.fields(teamwork))).unwrap_or_default();
        if !changes.is_empty() {
            let version = draft.plan(&self.project).version(&self.id) + 1;
            draft.put(Version::of(self, version));
            draft.keep_edit(self, version, &by.into(), changes.clone());
            let fields = changes.keys().cloned().collect();
            self.emit(draft, by.into(), PlanEvent::TaskEdited, None, Some(More::Edit { version, fields }));
            self.record(draft, by, HistoryKind::Edited);
            let told: Vec<_> = changes
                .iter()
                .map(|(name, change)| format!("{name}: {}", clip(&change.to.to_string(), TOLD_BYTES)))
                .collect();
            news::tell(draft, self, by, Topic::Edited, &told.join("; "));
        }
        changes
    }
}

/// Takes the version of a task that is leaving the plan out of memory.
pub(super) fn retire(draft: &mut Draft<'_>, task: &Task, expires_at: Option<Timestamp>) {
    let number = draft.plan(&task.project).version(&task.id);
    if number != FIRST_VERSION {
        draft.put(Version { live: false, expires_at, ..Version::of(task, number) });
    }
}
