//! Mending a tenant after the clock has been put back.
//!
//! A process that starts with its clock a year ahead cannot tell that from a year's outage, and dates what it writes
//! by it. The tenant's first commit by the corrected clock brings all that waits on such a date back to the present.

mod fleet;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskyard_core::{Record, Result, Timestamp, clip};
use taskyard_fleet::{Pause, put_pause};
use taskyard_plans as plans;
use taskyard_runtime::jobs::{Condition, Job, Stage};

use super::{Scan, Tx};

/// More jobs than one tick ends.
const JOBS_SET_ASIDE: usize = 1000;

/// A copy of something that a tick is about to delete by a time that is in doubt. It expires at once, and so is purged
/// when that time is trusted, or else is found again by a clock that has been put back.
#[derive(Serialize, Deserialize)]
pub(crate) struct SetAside {
    ended: Ended,
    at: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ended {
    Job(Arc<Job>),
    Pause(Arc<Pause>),
}

impl Record for SetAside {
    const KIND: &'static str = "set_aside";

    fn key(&self) -> String {
        match &self.ended {
            Ended::Job(job) => format!("job/{}", job.key()),
            Ended::Pause(pause) => {
                format!("pause/{}/{}", pause.place(), clip(pause.reason.as_deref().unwrap_or_default(), 1000))
            }
        }
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.at)
    }
}

/// Keeps a copy of the jobs and pauses whose end has come only by a time that is in doubt.
pub(super) fn set_aside(tx: &mut Tx) {
    let (state, trusted, at) = (tx.state(), tx.trusted_now(), tx.now());
    if trusted == at {
        return;
    }
    let in_doubt = |made: Timestamp, end: Timestamp| made <= at && trusted < end && end <= at;
    let jobs = state.jobs.due(at).take(JOBS_SET_ASIDE).filter(|job| in_doubt(job.created_at, job.expires_at));
    let pauses = state.fleet.pauses().filter(|pause| pause.until.is_some_and(|end| in_doubt(pause.paused_at, end)));
    let ended: Vec<_> = jobs.cloned().map(Ended::Job).chain(pauses.cloned().map(Ended::Pause)).collect();
    ended.into_iter().for_each(|ended| tx.put_cold(SetAside { ended, at }));
}

/// `from` is the time of the tenant's last commit.
pub(super) fn mend(tx: &mut Tx, from: Timestamp) -> Result<()> {
    let (tenant, now) = (tx.tenant().clone(), tx.now());
    tx.after_commit(move || tracing::warn!(tenant = tenant.as_str(), %from, to = %now, "a tenant's time was put back"));
    bring_back(tx)?;
    shorten_holds(tx);
    wake_jobs(tx);
    for id in Vec::from_iter(tx.state().webhooks.endpoints().map(|endpoint| endpoint.id)) {
        taskyard_runtime::webhooks::start_afresh(&mut tx.webhooks(), id, None);
    }
    fleet::mend(tx)
}

fn bring_back(tx: &mut Tx) -> Result<()> {
    let now = tx.now();
    for copy in tx.scan::<SetAside>(Scan::prefix("", usize::MAX))? {
        tx.jobs().delete_cold::<SetAside>(copy.key());
        match copy.ended {
            Ended::Job(job)
                if job.created_at <= now && tx.get::<Job>(&job.key())?.is_none_or(|ended| ended.updated_at > now) =>
            {
                tx.jobs().put(Arc::unwrap_or_clone(job));
            }
            Ended::Pause(pause) if pause.paused_at <= now && tx.state().fleet.pause_like(&pause).is_none() => {
                put_pause(&mut tx.fleet(), Arc::unwrap_or_clone(pause));
            }
            Ended::Job(_) | Ended::Pause(_) => {}
        }
    }
    Ok(())
}

fn shorten_holds(tx: &mut Tx) {
    let (state, now) = (tx.state().plans.clone(), tx.now());
    for task in state.plans().flat_map(|(_, plan)| plan.tasks()) {
        let Some(hold) = &task.hold else { continue };
        let lease = hold.lease.rewound(now);
        if lease != hold.lease {
            tx.plans()
                .put(plans::Task { hold: Some(plans::Hold { lease, ..hold.clone() }), ..plans::Task::clone(task) });
        }
    }
}

/// Every job looks at its condition afresh. None expires sooner, in case it is the clock now that is wrong.
fn wake_jobs(tx: &mut Tx) {
    let (state, now) = (tx.state().jobs.clone(), tx.now());
    for job in state.jobs() {
        let Some(condition) = job.condition() else { continue };
        let give_up_at = condition.give_up_at.map(|at| at.min(now + at.since(job.created_at)));
        let stage = Stage::Running(Condition { give_up_at, look_at: Some(now), ..condition.clone() });
        tx.jobs().put(Job { stage, ..Job::clone(job) });
    }
}
