//! A task's versions. Each edit makes a new one and keeps what it replaced; work on the task and comments do not.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Draft, HistoryKind, Holder, PlanEvent, RelatedFile, Task, TaskId, events::More, key};
use crate::base::{Diff, FIRST_VERSION, ProjectId, Record, Timestamp, diff};

/// The version of a task that has been edited. It leaves memory when its task does.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Version {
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
    fn of(task: &Task, number: u32) -> Self {
        Self { project: task.project.clone(), id: task.id.clone(), number, live: true, expires_at: None }
    }

    /// As it is once its task is back in the plan.
    pub fn restored(self) -> Self {
        Self { live: true, expires_at: None, ..self }
    }
}

/// What an edit of a task can change.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fields {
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
}

impl Task {
    pub(crate) fn fields(&self) -> Fields {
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
        }
    }

    pub(super) fn set_fields(&mut self, fields: Fields) {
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
        } = fields;
    }

    /// Whether a [`Version`] may be stored for it.
    pub(crate) fn may_have_versions(&self) -> bool {
        self.is_history_full() || self.history.iter().any(|line| line.kind == HistoryKind::Edited)
    }

    /// Makes a new version of a task whose fields were `old`, if any differs, and says which do.
    pub(super) fn note_edit(&mut self, draft: &mut Draft<'_>, by: &Holder, old: &Fields) -> Diff {
        let changes = diff(old, &self.fields());
        if !changes.is_empty() {
            let version = draft.plan(&self.project).version(&self.id) + 1;
            draft.put(Version::of(self, version));
            draft.keep_edit(self, version, &by.into(), changes.clone());
            let fields = changes.keys().cloned().collect();
            self.emit(draft, by.into(), PlanEvent::TaskEdited, None, Some(More::Edit { version, fields }));
            self.record(draft, by, HistoryKind::Edited);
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
