//! Runs loads in turn, round after round, so that a slow moment of the machine falls on all alike.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::LocalBoxFuture;

use crate::{
    Bench,
    load::{Budget, Round},
};

/// Ends a scenario whose load has been held for a profiler.
#[derive(Debug, thiserror::Error)]
#[error("held")]
pub struct Held;

trait Rounds {
    fn round(&mut self, budget: Budget) -> LocalBoxFuture<'_, Result<Round>>;
}

impl<F: AsyncFnMut(Budget) -> Result<Round>> Rounds for F {
    fn round(&mut self, budget: Budget) -> LocalBoxFuture<'_, Result<Round>> {
        Box::pin(self(budget))
    }
}

/// Some work on some server.
pub struct Load<'a> {
    name: String,
    warm_up_rounds: usize,
    rounds: Box<dyn Rounds + 'a>,
}

impl<'a> Load<'a> {
    pub fn new(name: impl Into<String>, round: impl AsyncFnMut(Budget) -> Result<Round> + 'a) -> Self {
        Self { name: name.into(), warm_up_rounds: 1, rounds: Box::new(round) }
    }

    /// For a program that compiles as it runs.
    pub fn slow_to_warm(self) -> Self {
        Self { warm_up_rounds: 4, ..self }
    }

    async fn round(&mut self, length: Duration) -> Result<Round> {
        let round = self.rounds.round(Budget::time(length)).await.with_context(|| self.name.clone())?;
        ensure!(!round.latencies.is_empty(), "{}: no work was done", self.name);
        Ok(round)
    }

    async fn hold(&mut self, seconds: u64, length: Duration) -> Result<()> {
        let pid = self.round(length).await?.pid;
        println!("Holding \"{}\" for {seconds} s: perf record -g -p {pid}", self.name);
        let began = Instant::now();
        while began.elapsed().as_secs() < seconds {
            self.round(length).await?;
        }
        Ok(())
    }
}

/// What a load came to. Times are in seconds.
#[derive(Clone)]
pub struct Figures {
    pub name: String,
    /// Steps a second, in the median round.
    pub rate: f64,
    /// Of one step, in the median round.
    pub cpu: f64,
    /// Of all rounds together, so that a stall in one of them counts.
    pub p50: f64,
    pub p99: f64,
}

impl Figures {
    pub fn of(name: &str, rounds: &[Round]) -> Self {
        let per_step = |time: fn(&Round) -> Duration| {
            percentile(rounds.iter().map(|round| time(round).as_secs_f64() / round.latencies.len() as f64), 0.5)
        };
        let latency = |share| percentile(rounds.iter().flat_map(|r| &r.latencies).map(Duration::as_secs_f64), share);
        let (rate, cpu) = (per_step(|round| round.elapsed).recip(), per_step(|round| round.cpu));
        Self { name: name.to_owned(), rate, cpu, p50: latency(0.5), p99: latency(0.99) }
    }
}

/// By nearest rank.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    let rank = (share * values.len() as f64).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

impl Bench {
    /// The figures of each load, in their order, from rounds of about `millis`.
    pub async fn compare(&self, millis: u64, mut loads: Vec<Load<'_>>) -> Result<Vec<Figures>> {
        let length = Duration::from_millis(self.scaled(millis, millis / 4));
        let wanted = self.options.load.as_deref().unwrap_or_default();
        if let Some(seconds) = self.options.hold
            && let Some(load) = loads.iter_mut().find(|load| load.name.contains(wanted))
        {
            load.hold(seconds, length).await?;
            return Err(Held.into());
        }
        for load in &mut loads {
            for _ in 0..self.scaled(load.warm_up_rounds, 1) {
                load.round(length).await?;
            }
        }
        let mut rounds: Vec<Vec<Round>> = loads.iter().map(|_| Vec::new()).collect();
        for _ in 0..self.scaled(7, 1) {
            for (load, rounds) in loads.iter_mut().zip(&mut rounds) {
                rounds.push(load.round(length).await?);
            }
        }
        Ok(loads.iter().zip(&rounds).map(|(load, rounds)| Figures::of(&load.name, rounds)).collect())
    }
}
