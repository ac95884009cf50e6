//! Moving a project from another tracker, and back to Shrimp.

use std::sync::Arc;

use taskyard_core::{Code, Error, Result};
use taskyard_plans::{
    Plan, TaskId,
    context::Context,
    import::{
        Batch, Known, Outcome, Reading, shrimp,
        shrimp::{Export, Imports, Report, Source},
    },
    key_prefix,
    project::Removal,
};

use super::shelf::{Shelf, Writer};
use crate::{
    Scan, Service, Tx,
    auth::{Access, Caller},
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
            let (mut writer, (ids, others)) = (Writer { tx, project: cx.project }, source.mentions());
            let mentioned: Vec<TaskId> = ids.iter().chain(&others).filter_map(|id| id.parse().ok()).collect();
            let known = writer.known(&mentioned, others)?;
            let report = shrimp::merge(&mut writer.tx.plans(), cx, &known, &source, &imports, dry_run)?;
            writer.fetch_awaited()?;
            Ok(report)
        })
        .await
    }

    /// Adds the items that the caller's project lacks, and those named after it, in one transaction.
    pub async fn import_plan(&self, caller: &Caller, reading: Reading, dry_run: bool) -> Result<Vec<Outcome>> {
        caller.require(Access::PlansPlan)?;
        let batches = Arc::new(reading.into_batches(&caller.project)?);
        loop {
            let batches = batches.clone();
            let attempt = self.attempt_plan(caller, None, move |_, tx, cx| {
                if batches.iter().any(|batch| tx.state().plans.plan(&batch.project).moving().is_some()) {
                    return Ok(None);
                }
                tx.be_patient()?;
                let mut outcomes = None;
                // A dry run does all of it, and is then undone.
                let done = tx.attempt(|tx| {
                    outcomes = Some(batches.iter().map(|batch| merge(tx, cx, batch)).collect::<Result<_>>()?);
                    if dry_run { Err(Error::new(Code::InvalidState, "This is a dry run.")) } else { Ok(()) }
                });
                if outcomes.is_some() { Ok(outcomes) } else { done.map(|()| None) }
            });
            match attempt.await? {
                Some(outcomes) => return Ok(outcomes),
                // This finishes the moves of every project.
                None => drop(self.projects(caller).await?),
            }
        }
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

fn merge(tx: &mut Tx, cx: &Context<'_>, batch: &Batch) -> Result<Outcome> {
    let (cx, mut writer) = (Context { project: &batch.project, ..*cx }, Writer { tx, project: &batch.project });
    let known = writer.known(batch.ids(), batch.strangers().iter().map(String::as_str))?;
    let outcome = batch.merge(&mut writer.tx.plans(), &cx, &known)?;
    writer.fetch_awaited()?;
    batch.block_orphans(&mut writer.tx.plans(), &cx, &known);
    writer.tidy()?;
    Ok(outcome)
}

impl Writer<'_, '_> {
    /// What the project has, with the tasks on the shelf that have these ids, or these names or old ids.
    fn known<'a>(
        &mut self,
        ids: impl IntoIterator<Item = &'a TaskId>,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Known> {
        let removals = self.page::<Removal>(Scan::prefix(key_prefix(self.project), ALL))?;
        self.fetch_named(names)?;
        let mut plan = Plan::clone(self.plan());
        self.shelved(ids)?.into_iter().for_each(|task| plan.lend(task));
        Ok(Known { plan, archived: removals.into_iter().flat_map(|removal| removal.task_ids).collect() })
    }

    /// Memory must have the dependencies and the parents of the unfinished tasks.
    fn fetch_awaited(&mut self) -> Result<()> {
        let plan = self.plan().clone();
        let unfinished = plan.tasks().filter(|task| !task.is_completed());
        self.fetch(unfinished.flat_map(|task| task.dependencies.iter().chain(plan.parent(&task.id))))
    }
}
