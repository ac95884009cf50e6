//! One round of load: each worker takes its next step when its last is answered.

use std::{
    cell::{Cell, RefCell},
    ops::AddAssign,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures::{TryStreamExt, stream::FuturesUnordered};
use tokio::runtime::{Builder, Runtime};

use crate::meter::Meter;

/// The longest that any one answer may take. Loading a million tasks is the slowest.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The load generator has one thread, which leaves the other cores to the server.
pub fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().enable_all().build()?)
}

pub async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, work).await.context("No answer")?
}

/// A round ends with its time or its count, whichever comes first.
#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Duration,
    pub count: usize,
    /// How long a worker rests after each step.
    pub pause: Duration,
}

impl Budget {
    pub fn time(time: Duration) -> Self {
        Self { time, count: 1_000_000, pause: Duration::ZERO }
    }

    /// For work that must all be done.
    pub fn count(count: usize) -> Self {
        Self { count, ..Self::time(PATIENCE * 5) }
    }

    pub fn at_most(self, count: usize) -> Self {
        Self { count: count.min(self.count), ..self }
    }

    pub fn paced(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }
}

#[derive(Default)]
pub struct Round {
    pub latencies: Vec<Duration>,
    pub elapsed: Duration,
    pub cpu: Duration,
    /// The server's.
    pub pid: u32,
}

impl AddAssign for Round {
    fn add_assign(&mut self, other: Self) {
        self.latencies.extend(other.latencies);
        self.elapsed += other.elapsed;
        self.cpu += other.cpu;
        self.pid = other.pid;
    }
}

/// Runs `step` on all workers at once. Steps are numbered from 0, and the first that fails ends the round.
pub async fn drive<W>(
    meter: &Meter,
    workers: &mut [W],
    budget: Budget,
    step: impl AsyncFn(&mut W, usize) -> Result<()>,
) -> Result<Round> {
    let (next, latencies, step) = (&Cell::new(0), &RefCell::new(Vec::new()), &step);
    let (before, began) = (meter.read(), Instant::now());
    let working = workers.iter_mut().map(|worker| async move {
        while next.get() < budget.count && began.elapsed() < budget.time {
            let (number, sent) = (next.replace(next.get() + 1), Instant::now());
            step(worker, number).await?;
            latencies.borrow_mut().push(sent.elapsed());
            if !budget.pause.is_zero() {
                tokio::time::sleep(budget.pause).await;
            }
        }
        anyhow::Ok(())
    });
    working.collect::<FuturesUnordered<_>>().try_collect::<()>().await?;
    let elapsed = began.elapsed();
    Ok(Round { cpu: meter.since(&before), latencies: latencies.take(), elapsed, pid: meter.pid })
}

/// One piece of work as a round of its own.
pub async fn timed<T>(meter: &Meter, work: impl Future<Output = Result<T>>) -> Result<(T, Round)> {
    let (before, began) = (meter.read(), Instant::now());
    let outcome = work.await?;
    let elapsed = began.elapsed();
    Ok((outcome, Round { cpu: meter.since(&before), latencies: vec![elapsed], elapsed, pid: meter.pid }))
}

/// Adds up short waves of load until the time is up. What a wave does besides its round is not measured.
pub async fn waves(budget: Budget, mut wave: impl AsyncFnMut() -> Result<Round>) -> Result<Round> {
    let began = Instant::now();
    let mut all = wave().await?;
    while began.elapsed() < budget.time && all.latencies.len() < budget.count {
        all += wave().await?;
    }
    Ok(all)
}
