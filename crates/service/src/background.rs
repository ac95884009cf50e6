//! The loops that make time pass. Every process runs them all, and none leads.

use std::time::{Duration, Instant};

use futures::future::{BoxFuture, join_all};
use taskyard_core::{Result, TenantId, Timestamp};
use taskyard_store::Upkeep;

use super::{Service, errands::Errand, ticks::Ticks};
use crate::{
    auth::Caller,
    meters::{failed, ran},
};

/// How soon a watcher here learns of another process's commit, if it is not told.
const WATCH_POLL: Duration = Duration::from_millis(100);
const LISTEN_AGAIN: Duration = Duration::from_secs(5);
/// How soon this process learns of a timer that was set to ring earlier than any that it knew.
const DUE_POLL: Duration = Duration::from_secs(1);
const DUE_BATCH: usize = 64;
const HEARTBEAT: Duration = Duration::from_secs(5);
/// A longer silence from every process is an outage, after which leases get grace.
const HEARTBEAT_PROMISE: Duration = Duration::from_secs(15);
const RECOUNT: Duration = Duration::from_secs(5);
const PURGE: Duration = Duration::from_secs(60);

impl Service {
    /// Starts the background loops, which run until the service stops. With a manual clock only the watching of
    /// other processes runs, and whoever moves the clock calls [`Service::heartbeat`] and [`Service::tick`].
    pub fn start_timers(&self) {
        self.repeat("watchers", WATCH_POLL, |service| async move {
            metrics::gauge!("taskyard_write_queue_depth").set(service.store().queued_writes() as f64);
            metrics::gauge!("taskyard_tenants_loaded").set(service.store().loaded_tenants() as f64);
            metrics::gauge!("taskyard_live_bytes").set(service.store().live_bytes() as f64);
            service.store().poll_watched().await.map(|()| WATCH_POLL)
        });
        if self.clock().is_manual() {
            return;
        }
        self.start_errands();
        let service = self.clone();
        self.keep_running(Box::pin(async move {
            while let Err(cause) = service.store().listen().await {
                tracing::debug!(cause, "other replicas' commits are found by polling for now");
                tokio::time::sleep(LISTEN_AGAIN).await;
            }
        }));
        self.repeat("heartbeat", HEARTBEAT, |service| async move {
            service.heartbeat(HEARTBEAT_PROMISE).await.map(|()| HEARTBEAT)
        });
        self.repeat("rewind", HEARTBEAT, |service| async move { service.rewind().await.map(|()| HEARTBEAT) });
        let service = self.clone();
        self.keep_running(Box::pin(async move { service.run_timers().await }));
        let fresh = Duration::from_secs(self.settings().space.cache_seconds);
        self.repeat("spaces", fresh, move |service| async move {
            service.refresh_space_zones().await;
            Ok(fresh)
        });
        self.repeat("purge", PURGE, |service| async move { service.store().purge().await.map(|()| PURGE) });
        self.repeat("recount", RECOUNT, |service| async move {
            let began = Instant::now();
            // Large tenants are slow to count, so this keeps to a twentieth of one reader.
            service.store().recount().await.map(|()| RECOUNT.max(began.elapsed() * 20))
        });
        let idle = Duration::from_secs(self.settings().database.idle_tenant_seconds);
        self.repeat("unloading", idle, move |service| async move {
            // Freeing a large tenant takes a while.
            let _ = tokio::task::spawn_blocking(move || service.store().drop_idle()).await;
            Ok(idle)
        });
    }

    fn keep_running(&self, work: BoxFuture<'static, ()>) {
        self.0.timers.spawn(self.stopping().clone().run_until_cancelled_owned(work));
    }

    /// Runs `pass`, which says how long to rest, until the service stops. A failed pass has logged its cause.
    fn repeat<F>(&self, work: &'static str, retry: Duration, pass: impl Fn(Service) -> F + Send + 'static)
    where
        F: Future<Output = Result<Duration>> + Send,
    {
        let service = self.clone();
        self.keep_running(Box::pin(async move {
            loop {
                let outcome = pass(service.clone()).await;
                match outcome {
                    Ok(_) => ran(work, service.now(), None),
                    Err(_) => failed(work),
                }
                tokio::time::sleep(outcome.unwrap_or(retry.max(Duration::from_secs(1)))).await;
            }
        }));
    }

    /// Records that the service is up, and expects to be for `promise` more.
    pub async fn heartbeat(&self, promise: Duration) -> Result<()> {
        self.store().heartbeat(promise).await
    }

    /// Does all that is due in every tenant, loaded or not: timers, plans and webhooks. It deletes what has expired.
    pub async fn tick(&self) -> Result<()> {
        self.rewind().await?;
        let (mut ticks, mut outcome) = (Ticks::default(), Ok(()));
        loop {
            self.start_due(&mut ticks).await?;
            if ticks.is_idle() {
                break;
            }
            outcome = outcome.and(ticks.ended(self.clock()).await);
        }
        self.run_errands(|_| true).await;
        self.store().purge().await?;
        self.store().recount().await.and(outcome)
    }

    /// Does what is due in the caller's tenant, for a process that runs no timers. With nothing due it writes nothing.
    pub async fn do_due(&self, caller: &Caller) -> Result<()> {
        for _ in 0..DUE_BATCH {
            let (state, now) = (self.read(caller).await?, self.now());
            if self.next_due(&state, now).is_none_or(|due| due > now) {
                break;
            }
            self.upkeep(caller.tenant()).await?;
        }
        // A command must not wait for somebody's receiver.
        self.run_errands(|errand| matches!(errand, Errand::Plan(_))).await;
        Ok(())
    }

    /// Commits in each tenant that a clock has left in the future, where its timers would wait until then.
    async fn rewind(&self) -> Result<()> {
        loop {
            let ahead = self.store().ahead_of_time(DUE_BATCH).await?;
            join_all(ahead.iter().map(|tenant| self.upkeep(tenant))).await.into_iter().collect::<Result<()>>()?;
            if ahead.len() < DUE_BATCH {
                return Ok(());
            }
        }
    }

    /// Every commit starts with what is due, so an empty one is all that it takes.
    async fn upkeep(&self, tenant: &TenantId) -> Result<()> {
        self.store().write(tenant, self.clone(), None, |_| Ok(())).await
    }

    async fn run_timers(&self) {
        let mut ticks = Ticks::default();
        loop {
            let next = self.start_due(&mut ticks).await.inspect_err(|_| failed("timers")).ok().flatten();
            let rest = next.map_or(DUE_POLL, |next| next.since(self.now()).min(DUE_POLL));
            tokio::select! {
                _ = ticks.ended(self.clock()), if !ticks.is_idle() => {}
                () = tokio::time::sleep(rest) => {}
            }
        }
    }

    /// Starts the timers of the tenants that are due, and says when to look again.
    async fn start_due<'a>(&'a self, ticks: &mut Ticks<'a>) -> Result<Option<Timestamp>> {
        let (earliest, now) = (self.store().earliest_due(ticks.wanted()).await?, self.now());
        ran("timers", now, Some(earliest.first().map_or(Duration::ZERO, |(_, due)| now.since(*due))));
        Ok(ticks.start(&earliest, now, |tenant| Box::pin(async move { self.upkeep(&tenant).await })))
    }
}
