//! The writer loop: takes what is waiting, commits it together, and answers.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use super::{
    batch::{self, Failure, Group},
    command::{self, Command},
    events::Retention,
    pool::{Link, Query},
    queue::FairQueue,
    sql::DbError,
};
use crate::base::{Clock, Error, Result};

const MAX_BATCH: usize = 256;

pub(super) enum Job {
    Command(Command),
    /// A write of the service's own, between batches, so that it never contends with them.
    Chore(Query),
}

pub(super) struct Writer {
    pub queue: Arc<FairQueue<Job>>,
    pub link: Link,
    pub clock: Clock,
    pub retention: Retention,
    /// Set when a write fails for want of a database or of room.
    pub failing: Arc<AtomicBool>,
}

impl Writer {
    pub fn run(mut self) {
        while let Some(jobs) = self.queue.take(MAX_BATCH) {
            // Whoever was waiting in a batch that panics is told that its outcome is unknown.
            if catch_unwind(AssertUnwindSafe(|| self.serve(jobs))).is_err() {
                self.link.reset();
            }
        }
    }

    fn serve(&mut self, jobs: Vec<Job>) {
        let mut groups: Vec<Group> = Vec::new();
        let mut places = HashMap::new();
        for job in jobs {
            match job {
                Job::Chore(chore) => chore(&mut self.link),
                // Under overload, work that has waited this long is shed before it costs anything.
                Job::Command(command) if command.queued_at.elapsed() > self.link.database.lock_timeout => {
                    command.work.finish(Err(DbError::Away("a write waited too long for its turn".into()).into()));
                }
                Job::Command(command) => {
                    let place = *places.entry(command.tenant.id.clone()).or_insert_with(|| {
                        groups.push(Group { tenant: command.tenant.clone(), commands: Vec::new() });
                        groups.len() - 1
                    });
                    groups[place].commands.push(command);
                }
            }
        }
        if !groups.is_empty() {
            self.commit(groups);
        }
    }

    fn commit(&mut self, mut groups: Vec<Group>) {
        let started = Instant::now();
        let outcome = self.lock_and_commit(&mut groups);
        let size: usize = groups.iter().map(|group| group.commands.len()).sum();
        metrics::histogram!("taskyard_commit_seconds").record(started.elapsed());
        metrics::histogram!("taskyard_commit_batch_size").record(size as f64);

        let result: Result<()> = match outcome {
            Ok(()) => Ok(()),
            // One bad command fails alone.
            Err(Failure::RolledBack(DbError::Fault(_) | DbError::Full(_) | DbError::Damaged(_))) if size > 1 => {
                for command in groups.into_iter().flat_map(|group| group.commands) {
                    self.commit(vec![Group { tenant: command.tenant.clone(), commands: vec![command] }]);
                }
                return;
            }
            Err(Failure::RolledBack(error)) => {
                self.failing.fetch_or(!matches!(error, DbError::Fault(_)), Ordering::Relaxed);
                Err(Error::from(error))
            }
            Err(Failure::Uncertain(error)) => {
                self.failing.store(true, Ordering::Relaxed);
                tracing::error!(cause = error.to_string(), "commit not confirmed");
                Err(command::uncertain())
            }
        };
        for command in groups.into_iter().flat_map(|group| group.commands) {
            command.work.finish(result.clone());
        }
    }

    /// Tenants that another process holds go back in the queue, so that they do not hold up the rest.
    fn lock_and_commit(&mut self, groups: &mut Vec<Group>) -> Result<(), Failure> {
        let db = self.link.connection().map_err(Failure::RolledBack)?;
        let begun = batch::begin(db, groups).map_err(Failure::RolledBack)?;
        for Group { tenant, commands } in groups.extract_if(.., |group| begun.held.contains(&group.tenant.id)) {
            self.queue.put_back(&tenant.id, commands.into_iter().map(Job::Command).collect());
        }
        batch::commit(db, &begun, self.clock.now(), self.retention, groups)
    }
}
