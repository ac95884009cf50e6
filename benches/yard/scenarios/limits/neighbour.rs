//! The small tenant, the readiness probe and the cap on memory, which all watch a server while a row's work runs.

use std::{
    cell::Cell,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

use super::site::CAP;
use crate::{
    http::{Client, Endpoint, SUCCESS},
    load::runtime,
    report::Unit,
    yard::Yard,
};

const EVERY: Duration = Duration::from_millis(50);
/// A write, a read of the database, and a read of memory.
const CALLS: [(&str, &str); 3] = [
    ("task_create_task", r#"{"zone_id":"dock","task_type":"spot"}"#),
    ("task_list_tasks", r#"{"limit":5}"#),
    ("task_get_pending_tasks", r#"{"max_count":5}"#),
];

/// Memory is in bytes, and time in seconds.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub before: f64,
    pub peak: f64,
    pub worst_wait: f64,
    /// The call that waited so long.
    pub slowest: &'static str,
    /// The neighbour's calls and the probes of `/ready`.
    pub calls: usize,
    pub refused: usize,
    /// How long the work itself took.
    pub took: f64,
}

impl Seen {
    pub fn took(&self) -> String {
        Unit::Seconds.show(self.took)
    }

    pub fn growth(&self) -> f64 {
        (self.peak - self.before).max(0.0)
    }
}

/// Runs `work` while the neighbour calls `yard`.
pub async fn beside<T>(yard: &Yard, work: impl Future<Output = Result<T>>) -> Result<(T, Seen)> {
    let (endpoint, client, done) = (yard.endpoint.clone(), yard.tenant("neighbour").await?, CancellationToken::new());
    endpoint.connection().await?.create(&client, 0).await?;
    endpoint.meter.forget_peak()?;
    let (before, stop) = (endpoint.meter.memory()?, done.clone());
    // A thread of its own, or its replies would queue in the load generator.
    let watching = thread::spawn(move || runtime()?.block_on(watch(&endpoint, &client, &stop)));
    tokio::time::sleep(EVERY).await;
    let began = Instant::now();
    let outcome = work.await;
    let took = began.elapsed().as_secs_f64();
    tokio::time::sleep(EVERY * 3).await;
    done.cancel();
    let seen = watching.join().map_err(|_| anyhow!("The neighbour panicked"))??;
    Ok((outcome?, Seen { before, took, peak: yard.endpoint.meter.peak_memory()?, ..seen }))
}

async fn watch(endpoint: &Endpoint, client: &Client, done: &CancellationToken) -> Result<Seen> {
    let seen = Cell::new(Seen::default());
    // Each kind of call has its own connection and takes every third tick, so a stalled one hides no other.
    let repeat = async |call: Option<(&'static str, &str)>, place: u32| {
        let mut connection = endpoint.connection().await?;
        tokio::time::sleep(EVERY * place).await;
        let mut ticks = interval(EVERY * 3);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while done.run_until_cancelled(ticks.tick()).await.is_some() {
            let sent = Instant::now();
            let served = match call {
                Some((tool, arguments)) => connection.try_call(client, tool, arguments).await?.has(SUCCESS),
                None => connection.ready().await? == 200,
            };
            let (wait, so_far) = (sent.elapsed().as_secs_f64(), seen.get());
            let (calls, refused) = (so_far.calls + 1, so_far.refused + usize::from(!served));
            let slowest =
                if wait > so_far.worst_wait { call.map_or("/ready", |(tool, _)| tool) } else { so_far.slowest };
            seen.set(Seen { worst_wait: so_far.worst_wait.max(wait), slowest, calls, refused, ..so_far });
        }
        anyhow::Ok(())
    };
    let cap = async {
        while done.run_until_cancelled(tokio::time::sleep(Duration::from_millis(10))).await.is_some() {
            if endpoint.meter.peak_memory()? > CAP {
                kill(Pid::from_raw(endpoint.meter.pid.cast_signed()), Signal::SIGKILL)?;
                bail!("The server passed the cap on memory, and was killed");
            }
        }
        Ok(())
    };
    let [write, list, read] = CALLS.map(Some);
    tokio::try_join!(cap, repeat(write, 0), repeat(list, 1), repeat(read, 2), repeat(None, 0))?;
    Ok(seen.get())
}
