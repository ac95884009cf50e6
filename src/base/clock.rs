//! The source of time, which tests replace with one that they move.

use std::time::Duration;

use tokio::sync::watch;

use super::Timestamp;

/// The system's clock, or one that moves only when told to. Clones share their time.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<watch::Sender<Timestamp>>);

impl Clock {
    pub fn system() -> Self {
        Self(None)
    }

    pub fn manual(start: Timestamp) -> Self {
        Self(Some(watch::Sender::new(start)))
    }

    pub fn is_manual(&self) -> bool {
        self.0.is_some()
    }

    pub fn now(&self) -> Timestamp {
        self.0.as_ref().map_or_else(Timestamp::from_system_clock, |manual| *manual.borrow())
    }

    /// Moves a manual clock and wakes whoever sleeps on it.
    ///
    /// # Panics
    /// On the system's clock.
    pub fn set(&self, now: Timestamp) {
        self.0.as_ref().expect("only a manual clock can be set").send_replace(now);
    }

    pub async fn sleep_until(&self, deadline: Timestamp) {
        if let Some(manual) = &self.0 {
            // The sender lives in `self`, so the wait cannot fail.
            let _ = manual.subscribe().wait_for(|now| *now >= deadline).await;
            return;
        }
        // Short naps follow the wall clock when it is stepped or the host is suspended.
        while self.now() < deadline {
            tokio::time::sleep(deadline.since(self.now()).min(Duration::from_secs(30))).await;
        }
    }
}
