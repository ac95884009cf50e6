//! Jobs whose reply is worked out off the writer. The process that starts one works on it. If that goes away, the next
//! to look at the job starts again, and the first answer stands.

use std::{collections::BTreeSet, time::Duration};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use taskyard_core::{Result, TenantId};
use taskyard_runtime::{
    jobs,
    jobs::{Job, Progress, Stage},
};
use uuid::Uuid;

use crate::{Service, Tx};

const LOOK_AGAIN: Duration = Duration::from_secs(30);

/// The jobs that this process is working on.
#[derive(Default)]
pub(crate) struct Working(Mutex<BTreeSet<Uuid>>);

pub(super) fn take_up(service: &Service, tx: &mut Tx, job: &Job, work: BoxFuture<'static, Result<Value>>) {
    let (progress, look_at) = (Progress { percent: None, message: "Working it out.".into() }, tx.now() + LOOK_AGAIN);
    jobs::note(&mut tx.jobs(), job, Some(progress), Some(look_at));
    let (service, tenant, id) = (service.clone(), tx.tenant().clone(), job.id);
    tx.after_commit(move || {
        if service.0.working.0.lock().insert(id) {
            service.clone().spawn(async move {
                // What fails here is tried again when the job is next looked at.
                let _ = service.work_on(&tenant, id, work).await;
                service.0.working.0.lock().remove(&id);
            });
        }
    });
}

impl Service {
    async fn work_on(&self, tenant: &TenantId, id: Uuid, mut work: BoxFuture<'static, Result<Value>>) -> Result<()> {
        let mut watch = self.store().watch(tenant);
        let stage = loop {
            if self.store().read(tenant, None).await?.jobs.job(id).is_none() {
                return Ok(());
            }
            tokio::select! {
                outcome = &mut work => break outcome.map(Stage::Done).or_else(Stage::after)?,
                _ = watch.next() => watch.skip(),
            }
        };
        let finish = move |tx: &mut Tx| {
            let Some(job) = tx.state().jobs.job(id).cloned() else { return Ok(()) };
            jobs::finish(&mut tx.jobs(), &job, stage.clone())?;
            Ok(())
        };
        self.store().write(tenant, self.clone(), None, finish).await
    }
}
