//! `restore_tasks`. What comes back, and in which order, is worked out before the writer is asked.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Code, Error, Result, excerpt};
use taskyard_plans::{
    Detail, TaskId, TaskView,
    graph::cycles::{cycle_error, sorted},
    key, key_prefix,
    project::{Archived, Removal, check_size},
    storage::{archive, moving, moving::STEP},
};
use uuid::Uuid;

use super::{
    TasksReply,
    archive::{no_removal, removal_key},
    list_values,
    reader::Reader,
    replies::Speaks,
    shelf::{Shelf, TASKS, Writer},
    views,
};
use crate::{Scan, Service, Tx, auth::Caller, idempotency::Replayable};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RestoreArgs {
    /// From the reply that removed them. Default: the latest removal.
    pub removal_id: Option<String>,
    /// Only these tasks, and what they depend on.
    pub task_ids: Option<Vec<TaskId>>,
}

/// What is to be restored, for as long as the catalog's `moves` is the same.
struct Restoration {
    /// Each after its dependencies and its parent.
    tasks: Vec<(u64, TaskId)>,
    removals: BTreeSet<Uuid>,
    /// The stored size of those that are unfinished.
    bytes: usize,
}

/// What the commit that decides a restoration answers, and an idempotency key remembers.
#[derive(Serialize)]
#[serde(untagged)]
enum Decided {
    Done(TasksReply),
    Begun(Begun),
}

#[derive(Serialize, Deserialize)]
struct Begun {
    restoring: Vec<TaskId>,
}

impl Speaks for RestoreArgs {}

impl Service {
    pub async fn restore_tasks(&self, caller: &Caller, args: RestoreArgs) -> Result<Replayable<TasksReply>> {
        let ids = loop {
            let args = args.clone();
            // A refusal waits for the commit, where a retry under an idempotency key gets its first reply instead.
            let prepare = move |reader: &mut Reader| Ok((reader.plan().moves(), reader.restoration(&args)));
            let (moves, prepared) = self.look(caller, self.live_plan(caller).await?, prepare).await?;
            let decided = self.attempt_plan(caller, None, move |service, tx, cx| {
                let mut writer = Writer { tx, project: cx.project };
                if writer.plan().moves() != moves {
                    return Ok(None);
                }
                let Restoration { tasks, removals, bytes } = prepared.as_ref().map_err(Clone::clone)?;
                check_size(writer.plan().len() + tasks.len(), cx.limits)?;
                if tasks.len() > STEP {
                    require_room(service, writer.tx, *bytes)?;
                }
                let removals = writer.many(removals.iter().map(|id| key(cx.project, id)).collect())?;
                archive::strike_off(&mut writer.tx.plans(), removals, &tasks.iter().map(|(_, id)| id).collect());
                moving::restore(&mut writer.tx.plans(), cx, tasks);
                let mut listed = Vec::from_iter(tasks);
                listed.sort_unstable_by_key(|(position, _)| *position);
                let restoring: Vec<_> = listed.into_iter().map(|(_, id)| id.clone()).collect();
                if tasks.len() > STEP {
                    return Ok(Some(Replayable::Fresh(Decided::Begun(Begun { restoring }))));
                }
                writer.step()?;
                let plan = writer.plan();
                let tasks =
                    views(plan, restoring.iter().filter_map(|id| plan.task(id)), service.detail_of(restoring.len()));
                service.restored(tasks).map(|reply| Some(Replayable::Fresh(Decided::Done(reply))))
            });
            match decided.await? {
                Some(Replayable::Fresh(Decided::Done(reply))) => return Ok(Replayable::Fresh(reply)),
                Some(Replayable::Fresh(Decided::Begun(begun))) => break begun.restoring,
                Some(Replayable::Repeated(json)) => match serde_json::from_str(json.get()) {
                    Ok(Begun { restoring }) => break restoring,
                    Err(_) => return Ok(Replayable::Repeated(json)),
                },
                None => {}
            }
        };
        let plan = self.live_plan(caller).await.map_err(|error| {
            let advice = "The tasks are being restored, and that will be finished. list_tasks will show them.";
            Error::new(error.code, advice)
        })?;
        self.look(caller, plan, move |reader| {
            let (detail, mut tasks) = (reader.service().detail_of(ids.len()), Vec::new());
            for ids in ids.chunks(TASKS) {
                tasks.extend(reader.forgetting(|reader| reader.views(ids, detail))?);
            }
            reader.service().restored(tasks).map(Replayable::Fresh)
        })
        .await
    }

    fn detail_of(&self, tasks: usize) -> Detail {
        if tasks <= self.limits().page_size { Detail::Whole } else { Detail::Line }
    }

    fn restored(&self, tasks: Vec<TaskView>) -> Result<TasksReply> {
        Ok(TasksReply { guidance: self.guide("restore_tasks", list_values(&tasks))?, tasks })
    }
}

/// No later step of a restoration can be refused, so none is weighed, and the first must find room for all.
fn require_room(service: &Service, tx: &Tx, bytes: usize) -> Result<()> {
    tx.require_room()?;
    if bytes > service.settings().memory.shares().tenant / 2 {
        let problem =
            "These tasks would take more memory than a tenant may (memory.tenant_bytes). Restore some, with taskIds.";
        return Err(Error::new(Code::LimitExceeded, problem));
    }
    Ok(())
}

/// As much of an archived task as it takes to order it.
struct Outline {
    position: u64,
    name: String,
    /// Its dependencies and its parent.
    needs: Vec<TaskId>,
}

impl Reader {
    /// The tasks that the arguments name, with the archived tasks that they depend on, are below or are above.
    fn restoration(&mut self, args: &RestoreArgs) -> Result<Restoration> {
        let (mut wanted, whole) = self.wanted(args)?;
        let (mut outlines, mut removals, mut bytes) = (HashMap::new(), BTreeSet::from_iter(whole), 0);
        let (mut seen, mut children) = (HashSet::new(), HashMap::<TaskId, Vec<TaskId>>::new());
        wanted.retain(|id| seen.insert(id.clone()));
        while !wanted.is_empty() {
            let ids = wanted.split_off(wanted.len().saturating_sub(TASKS));
            let entries: Vec<Archived> = self.by_id(&ids)?;
            for Archived { task, removal, .. } in entries {
                if removals.insert(removal) {
                    let all: Vec<Removal> = self.many(vec![key(self.project(), removal)])?;
                    for ids in all.iter().flat_map(|removal| removal.task_ids.chunks(TASKS)) {
                        for Archived { task, .. } in self.by_id(ids)? {
                            task.parent
                                .iter()
                                .for_each(|id| children.entry(id.clone()).or_default().push(task.id.clone()));
                        }
                    }
                }
                bytes +=
                    if task.is_completed() { 0 } else { serde_json::to_vec(&task).map_err(Error::internal)?.len() };
                let task = Arc::unwrap_or_clone(task);
                let needs: Vec<_> = task.dependencies.into_iter().chain(task.parent).collect();
                let more = needs.iter().chain(children.get(&task.id).into_iter().flatten());
                wanted.extend(more.filter(|id| self.plan().task(id).is_none() && seen.insert((*id).clone())).cloned());
                outlines.insert(task.id, Outline { position: task.position, name: task.name, needs });
            }
        }
        let mut roots: Vec<_> = outlines.keys().collect();
        roots.sort_unstable_by_key(|id| outlines[*id].position);
        let order = sorted(roots, |id| outlines[id].needs.iter().filter(|id| outlines.contains_key(*id)))
            .map_err(|cycle| cycle_error(cycle.into_iter().map(|id| &*outlines[id].name)))?;
        Ok(Restoration {
            tasks: order.into_iter().map(|id| (outlines[id].position, id.clone())).collect(),
            removals,
            bytes,
        })
    }

    /// The archived tasks that the arguments name, and their removal if they are the whole of it.
    fn wanted(&mut self, args: &RestoreArgs) -> Result<(Vec<TaskId>, Option<Uuid>)> {
        let named = args.task_ids.as_deref().unwrap_or_default();
        let removal: Option<Removal> = match &args.removal_id {
            Some(id) => Some(self.many(vec![removal_key(self.project(), id)?])?.pop().ok_or_else(|| no_removal(id))?),
            None if named.is_empty() => {
                let latest = self.page(Scan { descending: true, ..Scan::prefix(key_prefix(self.project()), 1) })?.pop();
                Some(latest.ok_or_else(|| Error::new(Code::NotFound, "This project's archive is empty."))?)
            }
            None => None,
        };
        if let (Some(removal), []) = (&removal, named) {
            return Ok((removal.task_ids.clone(), Some(removal.id)));
        }
        let mut known = HashMap::new();
        for ids in named.chunks(TASKS) {
            known.extend(self.by_id::<Archived>(ids)?.into_iter().map(|entry| (entry.task.id.clone(), entry.removal)));
        }
        let find = |(index, given): (usize, &TaskId)| {
            let path = format!("taskIds[{index}]");
            let found = match known.get(given) {
                Some(removal) => Some((given.clone(), *removal)),
                None => self.find_archived(&path, given)?.map(|entry| (entry.task.id.clone(), entry.removal)),
            };
            let problem = match found {
                Some((id, of)) if removal.as_ref().is_none_or(|removal| removal.id == of) => return Ok(id),
                Some(_) => "belongs to another removal. Leave removalId out",
                None => match self.fetch_meant([given.as_str()]).map(|()| self.plan().require(given).is_ok())? {
                    true => "is in the plan already. Leave it out",
                    false => "is not in the archive. Look for it with query_task",
                },
            };
            Err(Error::new(Code::NotFound, format_args!("task {} {problem}.", excerpt(given.as_str()))).about(path))
        };
        Ok((named.iter().enumerate().map(find).collect::<Result<_>>()?, None))
    }
}
