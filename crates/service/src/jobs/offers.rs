//! Takes back the work that a wait won and nobody collected.
//!
//! A host can give up without a word. Then the task would lie for a whole lease with a worker who does not know of it.

use std::time::Duration;

use serde_json::{Value, json};
use taskyard_core::{Record, Result};
use taskyard_runtime::jobs::{Job, JobError, Mark, Offer, OfferedTask, Stage};
use uuid::Uuid;

use super::{Reach, may_see, parse};
use crate::{AnyWait, Service, State, Tx, auth::Caller};

/// How long a worker has to show that it knows of its task.
const TO_COLLECT: Duration = Duration::from_secs(60);

/// The task that a reply gives, unless its worker had it `before`.
fn task_won(wait: &dyn AnyWait, caller: &Caller, reply: &Value, before: &State) -> Option<OfferedTask> {
    let won = match wait.name() {
        "task_claim_next" => OfferedTask::Fleet(reply["task"]["task_id"].as_str()?.to_owned()),
        "next_task" => OfferedTask::Plan(caller.project.clone(), reply["task"]["id"].as_str()?.into()),
        _ => return None,
    };
    mark(&won, before).is_none().then_some(won)
}

/// A task's mark, if it is held under a lease.
fn mark(won: &OfferedTask, state: &State) -> Option<Mark> {
    match won {
        OfferedTask::Fleet(id) => {
            let task = state.fleet.task(id.parse().ok()?)?;
            Some(Mark { updated_at: task.updated_at, lease_until: task.lease()?.until })
        }
        OfferedTask::Plan(project, id) => {
            let task = state.plans.plan(project).task(&id.parse().ok()?)?;
            Some(Mark { updated_at: task.updated_at, lease_until: task.hold.as_ref()?.lease.until })
        }
    }
}

/// Notes what a job has won, if anything. Fetching its result collects it.
pub(super) fn offer_by_job(tx: &mut Tx, before: &State, job: &Job, wait: &dyn AnyWait, caller: &Caller, reply: &Value) {
    let Some(won) = task_won(wait, caller, reply, before) else { return };
    let Some(mark) = mark(&won, tx.state()) else { return };
    // It must go back before its lease lapses, which would use an attempt.
    let until = tx.now() + TO_COLLECT.min(mark.lease_until.since(tx.now()) / 2);
    tx.jobs().put(Offer { id: job.id, job: Some(job.key()), won, mark, until });
}

/// Notes what a plain call has won, if anything, and says in its reply by when the worker has to call about it.
pub(crate) fn offer_by_call(
    service: &Service,
    tx: &mut Tx,
    before: &State,
    wait: &dyn AnyWait,
    caller: &Caller,
    reply: &mut Value,
) -> Result<()> {
    let Some(won) = task_won(wait, caller, reply, before) else { return Ok(()) };
    // Whoever chose a lease has said how long it may be silent.
    let by_default = wait.to_json()?["lease_seconds"].is_null();
    let Some(mark) = mark(&won, tx.state()).filter(|_| by_default) else { return Ok(()) };
    let until = tx.now() + TO_COLLECT;
    match &won {
        OfferedTask::Fleet(_) => reply["task"]["lease_expires_at"] = json!(until),
        OfferedTask::Plan(..) => {
            let first = service.guide("confirm_task", json!({"task": reply["task"], "until": until}))?;
            reply["guidance"] = format!("{first}\n\n{}", reply["guidance"].as_str().unwrap_or_default()).into();
        }
    }
    tx.jobs().put(Offer { id: Uuid::new_v4(), job: None, won, mark, until });
    Ok(())
}

/// Ends up to `most` offers whose time is up, and puts back each task that nobody has touched.
pub(super) fn withdraw(service: &Service, tx: &mut Tx, most: usize) -> Result<()> {
    let ended: Vec<_> = tx.state().jobs.ended_offers(tx.now()).take(most).cloned().collect();
    for offer in ended {
        tx.jobs().delete::<Offer>(offer.key());
        if mark(&offer.won, tx.state()) == Some(offer.mark) {
            give_back(tx, &offer.won);
            // A client that fetches the result after all must not take the task for its own.
            if let Some(job) = offer.job.as_ref().map(|key| tx.get::<Job>(key)).transpose()?.flatten() {
                let (stage, updated_at) = (Stage::Done(nothing(service, &offer.won)?), tx.now());
                tx.jobs().put(Job { stage, updated_at, ..job });
            }
        }
    }
    Ok(())
}

fn give_back(tx: &mut Tx, won: &OfferedTask) -> Option<()> {
    match won {
        OfferedTask::Fleet(id) => tx.state().fleet.task(id.parse().ok()?)?.clone().give_back(&mut tx.fleet()),
        OfferedTask::Plan(project, id) => {
            tx.state().plans.plan(project).task(&id.parse().ok()?)?.clone().give_back(&mut tx.plans());
        }
    }
    Some(())
}

/// The reply of a wait that got no task.
fn nothing(service: &Service, won: &OfferedTask) -> Result<Value> {
    Ok(match won {
        OfferedTask::Fleet(_) => json!(taskyard_fleet::Claimed::default()),
        OfferedTask::Plan(..) => {
            let guidance = service.guide("next_task", json!({"reason": "waiting"}))?;
            json!({"task": null, "reason": "waiting", "guidance": guidance})
        }
    })
}

impl Service {
    /// [`Service::job`], for a reply that will hold the job's result. What the job has won is then the caller's.
    pub async fn collect_job(&self, caller: &Caller, id: &str) -> Result<Job> {
        let (id, state) = (parse(id)?, self.read(caller).await?);
        let (key, who) = (Job::key_of(caller.subject(), id), caller.clone());
        let visible = move |job: Option<Job>, now| job.filter(|job| may_see(&who, job, Reach::Own, now));
        let job = match state.jobs.job(id) {
            Some(running) => visible(Some(Job::clone(running)), self.now()),
            None if !state.jobs.is_on_offer(id) => visible(self.stored(caller, key).await?, self.now()),
            None => {
                let collect = move |tx: &mut Tx| {
                    let job = visible(tx.get(&key)?, tx.now());
                    if job.is_some() {
                        tx.jobs().delete::<Offer>(id.to_string());
                    }
                    Ok(job)
                };
                self.write(caller, collect).await?
            }
        };
        Ok(job.ok_or(JobError::NotFound)?)
    }
}
