//! Keeps room on a replica for quiet tenants. Queues in the runtime and the kernel are first come, first served, so
//! a quiet tenant's call is quick only while a busy one leaves the cores some slack.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A tenant with more requests than this under way is busy.
const FEW_REQUESTS: usize = 2;
/// How long after a quiet tenant's call the busy ones are paced.
const COMPANY: Duration = Duration::from_secs(5);
/// A paced tenant starts one call this often for each core, which is about a quarter of what a core can serve.
const GAP_FOR_ONE_CORE: Duration = Duration::from_millis(1);

pub(crate) struct Pace {
    gap: Duration,
    /// The last quiet call: its tenant, by the address of its turns, and when it came.
    last_quiet: Mutex<Option<(usize, Instant)>>,
}

/// A tenant's latest turn.
#[derive(Default)]
pub(crate) struct Turns(Mutex<Option<Instant>>);

impl Pace {
    pub(crate) fn new(cores: usize) -> Self {
        Self { gap: GAP_FOR_ONE_CORE.div_f64(cores as f64), last_quiet: Mutex::default() }
    }

    /// When a request may start, or `None` for at once. `under_way` counts its tenant's requests, itself included.
    pub(crate) fn turn(&self, turns: &Turns, under_way: usize, now: Instant) -> Option<Instant> {
        let tenant = std::ptr::from_ref(turns).addr();
        if under_way <= FEW_REQUESTS {
            // A lull in a paced tenant's calls does not make it the quiet one.
            if turns.0.lock().is_none_or(|latest| now > latest + COMPANY) {
                *self.last_quiet.lock() = Some((tenant, now));
            }
            return None;
        }
        self.last_quiet.lock().filter(|(who, at)| *who != tenant && now < *at + COMPANY)?;
        let mut latest = turns.0.lock();
        let turn = latest.map_or(now, |latest| now.max(latest + self.gap));
        *latest = Some(turn);
        (turn > now).then_some(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_tenant_is_paced_only_while_another_is_calling() {
        let (pace, loud, quiet, start) = (Pace::new(2), Turns::default(), Turns::default(), Instant::now());
        let delays = |now| [0; 3].map(|_| pace.turn(&loud, 64, now).map(|turn| (turn - now).as_micros()));
        pace.turn(&loud, 1, start);
        assert_eq!(delays(start), [None; 3]);

        assert_eq!(pace.turn(&quiet, 1, start), None);
        assert_eq!(delays(start), [None, Some(500), Some(1000)]);
        pace.turn(&loud, 1, start);
        assert_eq!(delays(start), [Some(1500), Some(2000), Some(2500)]);

        assert_eq!(delays(start + COMPANY), [None; 3]);
    }
}
