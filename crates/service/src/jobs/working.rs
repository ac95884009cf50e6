//! Jobs whose reply is worked out off the writer. The process that starts one works on it, and says so now and then. If
//! that goes away, the next to look at the job starts again, but only once: it may be the job that ends them.

use std::{collections::BTreeSet, time::Duration};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use taskyard_core::{Code, Error, Result, TenantId};
use taskyard_runtime::{
    jobs,
    jobs::{Condition, Job, Progress, Stage},
};
use uuid::Uuid;

use crate::{Service, Tx};

const LOOK_AGAIN: Duration = Duration::from_secs(30);
const STILL_AT_IT: Duration = Duration::from_secs(10);
const MOST_STARTS: u8 = 2;
const DIED: &str = "The process that worked on this job has stopped twice, so it is not tried again. Ask for less.";

/// The jobs that this process is working on.
#[derive(Default)]
pub(crate) struct Working(Mutex<BTreeSet<Uuid>>);

/// Says whether the job has ended instead.
pub(super) fn take_up(
    service: &Service,
    tx: &mut Tx,
    job: &Job,
    work: BoxFuture<'static, Result<Value>>,
) -> Result<bool> {
    let Some(condition) = job.condition() else { return Ok(false) };
    let starts = condition.starts + u8::from(!service.0.working.0.lock().contains(&job.id));
    if starts > MOST_STARTS {
        jobs::finish(&mut tx.jobs(), job, Stage::Refused(Error::new(Code::LimitExceeded, DIED)))?;
        return Ok(true);
    }
    still_working(
        tx,
        &Job { stage: Stage::Running(Condition { starts, look_at: None, ..condition.clone() }), ..job.clone() },
    );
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
    Ok(false)
}

fn still_working(tx: &mut Tx, job: &Job) {
    let (progress, look_at) = (Progress { percent: None, message: "Working it out.".into() }, tx.now() + LOOK_AGAIN);
    jobs::note(&mut tx.jobs(), job, Some(progress), Some(look_at));
}

impl Service {
    async fn work_on(&self, tenant: &TenantId, id: Uuid, mut work: BoxFuture<'static, Result<Value>>) -> Result<()> {
        let (mut watch, mut said_at) = (self.store().watch(tenant), self.now());
        let stage = loop {
            if self.store().read(tenant, None).await?.jobs.job(id).is_none() {
                return Ok(());
            }
            tokio::select! {
                outcome = &mut work => break outcome.map(Stage::Done).or_else(Stage::after)?,
                _ = watch.next() => watch.skip(),
                () = self.clock().sleep_until(said_at + STILL_AT_IT) => {
                    said_at = self.now();
                    let say = move |tx: &mut Tx| {
                        tx.state().jobs.job(id).cloned().into_iter().for_each(|job| still_working(tx, &job));
                        Ok(())
                    };
                    self.store().write(tenant, self.clone(), None, say).await?;
                }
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
