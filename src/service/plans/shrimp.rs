//! Moving a project from Shrimp Task Manager, and back.

use std::sync::Arc;

use super::holder;
use crate::{
    auth::{Access, Caller},
    base::Result,
    plans::{
        archive::Removal,
        key_prefix,
        shrimp::{self, Export, Imports, Report, Source},
    },
    service::{Scan, Service, Tx},
};

/// More removals than a project can have.
const ALL: usize = i32::MAX as usize;

impl Service {
    /// Adds the tasks and the rules that the caller's project lacks, in one transaction.
    pub async fn import_shrimp(&self, caller: &Caller, source: Source, dry_run: bool) -> Result<Report> {
        caller.require(Access::PlansPlan)?;
        let (service, who, by, source) = (self.clone(), caller.clone(), holder(caller, None), Arc::new(source));
        let import = move |tx: &mut Tx| {
            tx.be_patient()?;
            let imports = tx.get(&Imports::key_of(&who.project))?.unwrap_or_else(|| Imports::none(&who.project));
            let removals = tx.scan::<Removal>(Scan::prefix(key_prefix(&who.project), ALL))?;
            let archived = removals.into_iter().flat_map(|removal| removal.task_ids).collect();
            shrimp::merge(&mut tx.plans(), &service.plan_context(&who, &by), &source, &imports, archived, dry_run)
        };
        self.write(caller, import).await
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
