//! The tenants whose timers this process is running. Each goes at its own pace, so that a slow one holds up no other,
//! and one that cannot commit at all rests.

use std::collections::{HashMap, HashSet};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use taskyard_core::{Clock, Code, Result, TenantId, Timestamp};
use taskyard_runtime::chores::pause_after;

use crate::meters::failed;

const AT_ONCE: usize = 64;

#[derive(Default)]
pub(crate) struct Ticks<'a> {
    under_way: FuturesUnordered<BoxFuture<'a, (TenantId, Result<()>)>>,
    busy: HashSet<TenantId>,
    /// With their failures in a row, and the end of their pause.
    failing: HashMap<TenantId, (u32, Timestamp)>,
}

impl<'a> Ticks<'a> {
    /// How many of the earliest tenants to ask for, so that those that fail crowd out no other.
    pub(crate) fn wanted(&self) -> usize {
        AT_ONCE + self.failing.len()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.busy.is_empty()
    }

    /// Starts a tick for each of the `earliest` that is due and free, and says when the next of the others will be.
    pub(crate) fn start(
        &mut self,
        earliest: &[(TenantId, Timestamp)],
        now: Timestamp,
        tick: impl Fn(TenantId) -> BoxFuture<'a, Result<()>>,
    ) -> Option<Timestamp> {
        self.failing.retain(|failing, _| earliest.iter().any(|(tenant, due)| tenant == failing && *due <= now));
        let mut later = Vec::new();
        for (tenant, due) in earliest {
            let at = self.failing.get(tenant).map_or(*due, |(_, until)| *until);
            if at > now {
                later.push(at);
            } else if self.busy.len() < AT_ONCE && self.busy.insert(tenant.clone()) {
                let tenant = tenant.clone();
                self.under_way.push(tick(tenant.clone()).map(|outcome| (tenant, outcome)).boxed());
            }
        }
        later.into_iter().min()
    }

    /// Waits until a tick ends, and takes in all that have. It fails if one of them did. It is safe to cancel.
    pub(crate) async fn ended(&mut self, clock: &Clock) -> Result<()> {
        let (mut next, mut all) = (self.under_way.next().await, Ok(()));
        while let Some((tenant, outcome)) = next {
            self.busy.remove(&tenant);
            let earlier = self.failing.remove(&tenant).map_or(0, |(failures, _)| failures);
            if let Err(error) = &outcome {
                // A database that is away is not this tenant's fault, and its timers must go on as soon as it is back.
                let failures = if error.code == Code::Unavailable { 1 } else { earlier + 1 };
                self.failing.insert(tenant, (failures, clock.now() + pause_after(failures)));
                failed("timers");
            }
            (all, next) = (all.and(outcome), self.under_way.next().now_or_never().flatten());
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, future, time::Duration};

    use taskyard_core::Error;

    use super::*;

    #[test]
    fn a_tenant_that_is_slow_or_fails_holds_up_no_other() {
        let (start, started) = (Timestamp::default(), RefCell::new(Vec::new()));
        let (clock, mut ticks) = (Clock::manual(start), Ticks::default());
        let due = ["slow", "broken", "quick"].map(|tenant| (tenant.parse().unwrap(), start));
        let tick = |tenant: TenantId| {
            started.borrow_mut().push((tenant.to_string(), clock.now().since(start).as_secs()));
            match tenant.as_str() {
                "slow" => future::pending().boxed(),
                "broken" => future::ready(Err(Error::internal("it cannot be loaded"))).boxed(),
                _ => future::ready(Ok(())).boxed(),
            }
        };

        for second in 0..8 {
            clock.set(start + Duration::from_secs(second));
            ticks.start(&due, clock.now(), tick);
            assert!(ticks.ended(&clock).now_or_never().is_some());
        }

        let seconds = |tenant| Vec::from_iter(started.borrow().iter().filter(|it| it.0 == tenant).map(|it| it.1));
        assert_eq!(["slow", "broken", "quick"].map(seconds), [vec![0], vec![0, 1, 3, 7], Vec::from_iter(0..8)]);
    }
}
