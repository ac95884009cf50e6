//! Taking tasks out of a plan and putting them back: `delete_task`, `clear_all_tasks` and `restore_tasks`.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::{TasksReply, list_values, views};
use crate::{
    auth::Caller,
    base::{Code, Error, ProjectId, Record, Result, excerpt},
    plans::{
        Detail, TaskId, TaskJson, Version,
        archive::{self, Archived, Cause, Removal, Removed},
        key, key_prefix,
    },
    service::{Scan, Service, Tx, operation as op},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeleteArgs {
    pub task_id: TaskId,
    /// Even if another agent holds it.
    pub force: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearArgs {
    /// Must be true.
    pub confirm: bool,
    /// Also remove tasks that others hold.
    pub force: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RestoreArgs {
    /// From the reply that removed them. Default: the latest removal.
    pub removal_id: Option<String>,
    /// Only these tasks, and what they depend on.
    pub task_ids: Option<Vec<TaskId>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemovalReply {
    pub removal_id: Option<String>,
    pub removed: usize,
    /// The task that `delete_task` removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskJson>,
    pub guidance: String,
}

impl Service {
    pub async fn delete_plan_task(&self, caller: &Caller, args: DeleteArgs) -> Result<RemovalReply> {
        op::DELETE_TASK.authorize(caller)?;
        self.write_plan(caller, None, move |service, tx, cx| {
            let (task, removed) = archive::delete(&mut tx.plans(), cx, &args.task_id, args.force == Some(true))?;
            let entry =
                Archived { removal: removed.id, removed_at: tx.now(), cause: Cause::Delete, task, expires_at: None };
            service.removal_reply("delete_task", Some(removed), Some(TaskJson::archived(&entry, Detail::Whole)))
        })
        .await
    }

    pub async fn clear_all_tasks(&self, caller: &Caller, args: ClearArgs) -> Result<RemovalReply> {
        op::CLEAR_ALL_TASKS.authorize(caller)?;
        if !args.confirm {
            return Err(Error::invalid("confirm", "nothing was cleared. Pass true to empty the plan."));
        }
        self.write_plan(caller, None, move |service, tx, cx| {
            let removed = archive::clear(&mut tx.plans(), cx, Cause::Clear, args.force == Some(true))?;
            service.removal_reply("clear_all_tasks", removed, None)
        })
        .await
    }

    fn removal_reply(&self, tool: &str, removed: Option<Removed>, task: Option<TaskJson>) -> Result<RemovalReply> {
        Ok(RemovalReply {
            guidance: self.guide(tool, json!({"removed": removed, "task": task}))?,
            removal_id: removed.map(|removed| removed.id.to_string()),
            removed: removed.map_or(0, |removed| removed.count),
            task,
        })
    }

    pub async fn restore_tasks(&self, caller: &Caller, args: RestoreArgs) -> Result<TasksReply> {
        op::RESTORE_TASKS.authorize(caller)?;
        self.write_plan(caller, None, move |service, tx, cx| {
            let wanted = wanted(tx, cx.project, &args)?;
            let archived = with_dependencies(tx, cx.project, wanted)?;
            let ids: BTreeSet<_> = archived.iter().map(|entry| entry.removal).collect();
            let removals = ids.iter().filter_map(|id| tx.get(&key(cx.project, id)).transpose());
            let removals = removals.collect::<Result<_>>()?;
            let restored = archive::restore(&mut tx.plans(), cx, archived, removals)?;
            for task in restored.iter().filter(|task| task.may_have_versions()) {
                if let Some(version) = tx.get::<Version>(&task.key())? {
                    tx.plans().put(version.restored());
                }
            }
            let detail = if restored.len() <= cx.limits.page_size { Detail::Whole } else { Detail::Line };
            let tasks = views(tx.state().plans.plan(cx.project), &restored, detail);
            Ok(TasksReply { guidance: service.guide("restore_tasks", list_values(&tasks))?, tasks })
        })
        .await
    }
}

/// The key of the removal that a `removalId` names.
pub(super) fn removal_key(project: &ProjectId, id: &str) -> Result<String> {
    Uuid::try_parse(id).map(|id| key(project, id)).map_err(|_| no_removal(id))
}

pub(super) fn no_removal(id: &str) -> Error {
    let advice = "Its tasks may be back already. query_task finds archived tasks.";
    Error::new(Code::NotFound, format_args!("removalId: the archive has no removal {}. {advice}", excerpt(id)))
}

/// The archived tasks that the arguments name.
fn wanted(tx: &mut Tx, project: &ProjectId, args: &RestoreArgs) -> Result<Vec<Archived>> {
    let named = args.task_ids.as_deref().unwrap_or_default();
    let removal: Option<Removal> = match &args.removal_id {
        Some(id) => Some(tx.get(&removal_key(project, id)?)?.ok_or_else(|| no_removal(id))?),
        None if named.is_empty() => {
            let latest = tx.scan(Scan { descending: true, ..Scan::prefix(key_prefix(project), 1) })?.pop();
            Some(latest.ok_or_else(|| Error::new(Code::NotFound, "This project's archive is empty."))?)
        }
        None => None,
    };
    if let (Some(removal), []) = (&removal, named) {
        return removal.task_ids.iter().filter_map(|id| tx.get(&key(project, id)).transpose()).collect();
    }
    let find = |(index, id): (usize, &TaskId)| {
        let problem = match tx.get::<Archived>(&key(project, id))? {
            Some(entry) if removal.as_ref().is_none_or(|removal| removal.id == entry.removal) => return Ok(entry),
            Some(_) => "belongs to another removal. Leave removalId out",
            None if tx.state().plans.plan(project).task(id).is_some() => "is in the plan already. Leave it out",
            None => "is not in the archive. Look for it with query_task",
        };
        Err(Error::new(Code::NotFound, format_args!("taskIds[{index}]: task {} {problem}.", excerpt(id.as_str()))))
    };
    named.iter().enumerate().map(find).collect()
}

/// The tasks, once each, and every archived task that they depend on.
fn with_dependencies(tx: &mut Tx, project: &ProjectId, mut found: Vec<Archived>) -> Result<Vec<Archived>> {
    let plan = tx.state().plans.plan(project).clone();
    let mut seen = HashSet::new();
    found.retain(|entry| seen.insert(entry.task.id.clone()));
    let mut next = 0;
    while let Some(task) = found.get(next).map(|entry| entry.task.clone()) {
        for id in task.dependencies.iter().filter(|id| plan.task(id).is_none() && seen.insert((*id).clone())) {
            found.extend(tx.get(&key(project, id))?);
        }
        next += 1;
    }
    Ok(found)
}
