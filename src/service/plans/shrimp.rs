//! Moving a project from Shrimp Task Manager, and back.

use super::shelf::{Shelf, Writer};
use crate::{
    auth::{Access, Caller},
    base::Result,
    plans::{
        Plan, TaskId,
        archive::Removal,
        key_prefix,
        shrimp::{self, Export, Imports, Report, Source},
    },
    service::{Scan, Service},
};

/// More removals than a project can have.
const ALL: usize = i32::MAX as usize;

impl Service {
    /// Adds the tasks and the rules that the caller's project lacks, in one transaction.
    pub async fn import_shrimp(&self, caller: &Caller, source: Source, dry_run: bool) -> Result<Report> {
        caller.require(Access::PlansPlan)?;
        self.write_plan(caller, None, move |_, tx, cx| {
            tx.be_patient()?;
            let imports = tx.get(&Imports::key_of(cx.project))?.unwrap_or_else(|| Imports::none(cx.project));
            let removals = tx.scan::<Removal>(Scan::prefix(key_prefix(cx.project), ALL))?;
            let archived = removals.into_iter().flat_map(|removal| removal.task_ids).collect();
            let (mut writer, (ids, others)) = (Writer { tx, project: cx.project }, source.mentions());
            writer.fetch_named(others.iter().copied())?;
            let mentioned: Vec<TaskId> = ids.iter().chain(&others).filter_map(|id| id.parse().ok()).collect();
            let mut known = Plan::clone(writer.plan());
            writer.shelved(&mentioned)?.into_iter().for_each(|task| known.lend(task));
            let report =
                shrimp::merge_beside(&mut writer.tx.plans(), cx, &known, &source, (&imports, archived), dry_run)?;
            let plan = writer.plan().clone();
            writer.fetch(plan.tasks().filter(|task| !task.is_completed()).flat_map(|task| &task.dependencies))?;
            Ok(report)
        })
        .await
    }

    /// What the caller's project has imported from Shrimp.
    pub async fn shrimp_imports(&self, caller: &Caller) -> Result<Imports> {
        caller.require(Access::PlansRead)?;
        let imports = self.stored(caller, Imports::key_of(&caller.project)).await?;
        Ok(imports.unwrap_or_else(|| Imports::none(&caller.project)))
    }

    pub async fn export_shrimp(&self, caller: &Caller) -> Result<Export> {
        Ok(Export { extra: self.shrimp_imports(caller).await?.extra, plan: self.plan(caller).await? })
    }
}
