//! What each part does in a commit besides its commands.

use taskyard_core::{Outage, Result, Timestamp};
use taskyard_store::{LogEvent, Upkeep};

use super::{Service, State, Tx, rewind, timer::Timer};

const TIMERS: &[Timer] = &[super::fleet::TIMER, super::plans::TIMER, super::jobs::TIMER, super::alerts::TIMER];

impl Upkeep for Service {
    fn resume(&self, tx: &mut Tx, outage: Outage) -> Result<()> {
        each_timer(tx, |timer, tx| (timer.resume)(tx, outage))
    }

    fn rewind(&self, tx: &mut Tx, from: Timestamp) -> Result<()> {
        rewind::mend(tx, from)
    }

    fn tick(&self, tx: &mut Tx) -> Result<()> {
        rewind::set_aside(tx);
        each_timer(tx, |timer, tx| (timer.tick)(self, tx))
    }

    fn settle(&self, tx: &mut Tx) -> Result<()> {
        // A waiting robot must see what has made its plan stale, and the task that it then takes may do the same.
        super::fleet::planning::settle(self, tx);
        if tx.state().jobs.is_watching() {
            super::jobs::settle(self, tx)?;
            super::fleet::planning::settle(self, tx);
        }
        super::alerts::settle(self, tx);
        super::webhooks::settle(self, tx);
        Ok(())
    }

    fn next_due(&self, state: &State, now: Timestamp) -> Option<Timestamp> {
        TIMERS.iter().filter_map(|timer| (timer.next_due)(self, state, now)).min()
    }

    fn logger(&self) -> LogEvent {
        super::log_lines::log_event
    }
}

/// A part that fails is undone alone, so that it does not stop the others' clocks.
fn each_timer(tx: &mut Tx, work: impl Fn(&Timer, &mut Tx) -> Result<()>) -> Result<()> {
    for timer in TIMERS {
        if let Err(error) = tx.attempt(|tx| work(timer, tx)) {
            tracing::error!(tenant = tx.tenant().as_str(), cause = error.message, "timer failed");
        }
    }
    Ok(())
}
