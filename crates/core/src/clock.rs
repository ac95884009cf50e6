//! The source of time, which tests replace with one that they move.

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::watch;

use super::{
    Timestamp,
    steady::{Reading, SteadyTime},
};

/// Where the system's monotonic time is counted from.
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The system's clock, or one that moves only when told to. Clones share their time.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    manual: Option<watch::Sender<Reading>>,
    ahead: Duration,
    /// Only a service's own clock has one.
    steady: Option<Arc<Mutex<SteadyTime>>>,
}

impl Clock {
    pub fn system() -> Self {
        Self::default()
    }

    pub fn manual(start: Timestamp) -> Self {
        Self { manual: Some(watch::Sender::new(Reading { wall: start.millis(), elapsed: 0 })), ..Self::default() }
    }

    /// The clock of another machine, which is set wrong.
    pub fn ahead_by(&self, error: Duration) -> Self {
        Self { manual: self.manual.clone(), ahead: self.ahead + error, steady: None }
    }

    /// The same clock as a service uses it: one that notices a step, and is slow to follow it. See [`SteadyTime`].
    pub fn steadied(self) -> Self {
        let steady =
            self.steady.clone().unwrap_or_else(|| Arc::new(SteadyTime::new(self.read(), self.asleep()).into()));
        Self { steady: Some(steady), ..self }
    }

    pub fn is_manual(&self) -> bool {
        self.manual.is_some()
    }

    pub fn now(&self) -> Timestamp {
        match self.steady() {
            Some(mut steady) => steady.now(|| self.read(), || self.asleep()),
            None => self.wall(),
        }
    }

    /// What the machine's own clock says, right or wrong.
    pub fn wall(&self) -> Timestamp {
        Timestamp::from_millis(self.read().wall)
    }

    /// Notes an instant that is known to have come.
    pub fn trust(&self, instant: Timestamp) {
        self.steady().into_iter().for_each(|mut steady| steady.trust(instant));
    }

    /// Goes by the database's clock, which is `offset` milliseconds ahead of the machine's.
    pub fn follow_database(&self, offset: i64) {
        self.steady().into_iter().for_each(|mut steady| steady.follow_database(offset, self.read()));
    }

    /// Moves a manual clock and wakes whoever sleeps on it. To move it forward is to let that much time pass.
    ///
    /// # Panics
    /// On the system's clock.
    pub fn set(&self, now: Timestamp) {
        self.turn(now, |moved| moved.max(0));
    }

    /// Moves a manual clock as an operator or a time server does: at once, with no time passing.
    ///
    /// # Panics
    /// On the system's clock.
    pub fn step(&self, now: Timestamp) {
        self.turn(now, |_| 0);
    }

    pub async fn sleep_until(&self, deadline: Timestamp) {
        if let Some(manual) = &self.manual {
            let mut moves = manual.subscribe();
            while self.now() < deadline {
                // The sender lives in `self`, so the wait cannot fail.
                let _ = moves.changed().await;
            }
            return;
        }
        // Short naps follow the wall clock when it is stepped or the host is suspended.
        while self.now() < deadline {
            tokio::time::sleep(deadline.since(self.now()).min(Duration::from_secs(30))).await;
        }
    }

    fn turn(&self, now: Timestamp, passed: fn(i64) -> i64) {
        let wall = (now - self.ahead).millis();
        let manual = self.manual.as_ref().expect("only a manual clock can be set");
        manual.send_modify(|dial| *dial = Reading { wall, elapsed: dial.elapsed + passed(wall - dial.wall) });
    }

    fn steady(&self) -> Option<MutexGuard<'_, SteadyTime>> {
        self.steady.as_ref().map(|steady| steady.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn read(&self) -> Reading {
        let Reading { wall, elapsed } = match &self.manual {
            Some(manual) => *manual.borrow(),
            None => Reading { wall: Timestamp::from_system_clock().millis(), elapsed: system_elapsed() },
        };
        Reading { wall: (Timestamp::from_millis(wall) + self.ahead).millis(), elapsed }
    }

    /// A figure that grows by the milliseconds that the host is suspended, which monotonic time leaves out. Only
    /// Linux tells.
    fn asleep(&self) -> i64 {
        let uptime = || std::fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse::<f64>().ok();
        let seconds = if self.is_manual() { None } else { uptime() };
        seconds.map_or(0, |seconds| (seconds * 1000.0) as i64 - system_elapsed())
    }
}

fn system_elapsed() -> i64 {
    ORIGIN.elapsed().as_millis() as i64
}
