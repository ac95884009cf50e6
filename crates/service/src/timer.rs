//! What the passing of time does, as chores. Each runs in an attempt of its own, so that it fails alone. One that has
//! failed rests, for twice as long each time.

use std::fmt::Display;

use taskyard_core::{Error, Outage, ProjectId, Result, Timestamp};
use taskyard_runtime::chores;

use super::{Service, State, Tx, meters};

/// A part's dealings with time.
pub(crate) struct Timer {
    /// Gives leases their grace. It may be told of one outage more than once.
    pub resume: fn(&mut Tx, Outage) -> Result<()>,
    pub chores: &'static [Chore],
}

/// When each project that has such work is due, the earliest first.
pub(crate) type DueProjects<'a> = Box<dyn Iterator<Item = (Timestamp, &'a ProjectId)> + 'a>;

/// `run` does a bounded amount of what is due, and is run again at once while more is. When a chore is due is asked in
/// every commit, so the answer must be cheap.
pub(crate) enum Chore {
    /// It runs whenever anything in the tenant is due.
    Tenant {
        name: &'static str,
        next_due: fn(&Service, &State, Timestamp) -> Option<Timestamp>,
        run: fn(&Service, &mut Tx) -> Result<()>,
    },
    /// It runs for one project at a time, and fails and rests for each apart.
    Projects {
        name: &'static str,
        due: for<'a> fn(&'a Service, &'a State, Timestamp) -> DueProjects<'a>,
        run: fn(&Service, &mut Tx, &ProjectId) -> Result<()>,
    },
}

impl Chore {
    pub(crate) fn next_due(&self, service: &Service, state: &State, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Tenant { name, next_due, .. } => {
                state.chores.next_run(name, [(next_due(service, state, now)?, "")], now)
            }
            Self::Projects { name, due, .. } => state.chores.next_run(name, due(service, state, now), now),
        }
    }

    pub(crate) fn run(&self, service: &Service, tx: &mut Tx) {
        match self {
            Self::Tenant { name, run, .. } => _ = attempt(tx, name, &"", |tx| run(service, tx)),
            Self::Projects { name, due, run } => {
                let (state, now) = (tx.state(), tx.now());
                let next = due(service, state, now)
                    .take_while(|(at, _)| *at <= now)
                    .find(|(_, project)| state.chores.rests_until(name, project, now).is_none())
                    .map(|(_, project)| project.clone());
                if let Some(project) = next {
                    attempt(tx, name, &project, |tx| run(service, tx, &project));
                }
            }
        }
    }
}

/// Does a chore for one subject. `None` if it is resting, or fails now.
pub(crate) fn attempt<T>(
    tx: &mut Tx,
    chore: &'static str,
    subject: &dyn Display,
    work: impl FnOnce(&mut Tx) -> Result<T>,
) -> Option<T> {
    if tx.state().chores.rests_until(chore, subject, tx.now()).is_some() {
        return None;
    }
    let outcome = tx.attempt(work);
    match &outcome {
        Ok(_) => chores::succeeded(&mut tx.chores(), chore, subject),
        Err(error) => {
            let retry_at = chores::failed(&mut tx.chores(), chore, subject);
            report(tx, chore, subject.to_string(), error.clone(), Some(retry_at));
        }
    }
    outcome.ok()
}

/// Does work that belongs to this very commit, and so cannot rest. If it fails, it is undone alone.
pub(crate) fn alone(tx: &mut Tx, chore: &'static str, work: &dyn Fn(&mut Tx) -> Result<()>) {
    if let Err(error) = tx.attempt(work) {
        report(tx, chore, String::new(), error, None);
    }
}

fn report(tx: &mut Tx, chore: &'static str, subject: String, error: Error, retry_at: Option<Timestamp>) {
    let tenant = tx.tenant().clone();
    tx.after_commit(move || {
        let (about, retry_at) = (Some(subject).filter(|it| !it.is_empty()), retry_at.map(|at| at.to_string()));
        meters::failed("timers");
        tracing::error!(tenant = tenant.as_str(), chore, about, retry_at, cause = error.message, "chore failed");
    });
}
