//! Memory for large reads and replies.
//!
//! A page of 1,000 tasks may be 500 KB or 60 MB, and nobody knows which until it is read. So each request has a *room*,
//! which grows as the reply does, out of a budget that all requests share. If the budget has no more to give, a call
//! that only reads drops what it has made, waits for its turn, and starts again.

use std::{
    collections::HashMap,
    fmt,
    panic::RefUnwindSafe,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::available_parallelism,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Code, Error, Result, TenantId};

/// What any request may use without asking, so that large replies never hold up ordinary ones.
const UNCOUNTED: usize = 512 * 1024;
/// The budget is counted in these, so that it fits a semaphore.
pub(super) const UNIT: usize = 64 * 1024;
/// Work on more memory than this would hold up the other calls on its thread.
const HEAVY: usize = 2 * 1024 * 1024;
const PATIENCE: Duration = Duration::from_secs(45);

/// How many threads one tenant's heavy reads may have at once, and all tenants' together.
static TENANT_THREADS: LazyLock<usize> =
    LazyLock::new(|| available_parallelism().map_or(0, |cores| cores.get() / 2).max(2));
const THREADS: usize = 64;

type Shares = Mutex<HashMap<TenantId, Weak<Semaphore>>>;

/// A tenant's semaphore, which lasts while someone holds or awaits it.
fn share(shares: &Shares, tenant: &TenantId, permits: usize) -> Arc<Semaphore> {
    let mut shares = shares.lock();
    shares.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
        let share = Arc::new(Semaphore::new(permits));
        shares.retain(|_, share| share.strong_count() > 0);
        shares.insert(tenant.clone(), Arc::downgrade(&share));
        share
    })
}

/// One process's memory for replies.
pub struct ReplyBudget {
    units: usize,
    all: Arc<Semaphore>,
    tenants: Shares,
    threads: Arc<Semaphore>,
    tenant_threads: Shares,
    /// The process's memory, and how much of it live records take.
    total: usize,
    live: Arc<AtomicUsize>,
}

impl ReplyBudget {
    pub fn new(bytes: usize, total: usize, live: Arc<AtomicUsize>) -> Arc<Self> {
        let units = (bytes / UNIT).clamp(8, u32::MAX as usize >> 3);
        let ([all, threads], (tenants, tenant_threads)) =
            ([units, THREADS].map(|it| Arc::new(Semaphore::new(it))), Default::default());
        Arc::new(Self { units, all, tenants, threads, tenant_threads, total, live })
    }

    pub fn room(self: &Arc<Self>, tenant: &TenantId) -> Room {
        let (held, kept, heavy) = Default::default();
        Room(Arc::new(Inner { budget: self.clone(), tenant: tenant.clone(), held, kept, heavy }))
    }

    fn share_of(&self, tenant: &TenantId) -> Arc<Semaphore> {
        share(&self.tenants, tenant, self.units / 2)
    }

    /// What `cost` takes of its tenant's half and of the whole. One that is larger than either runs nearly alone.
    fn units_for(&self, cost: usize) -> [usize; 2] {
        [self.units / 2, self.units - self.units / 8].map(|most| cost.div_ceil(UNIT).min(most))
    }

    /// The most that the process could give to one reply.
    fn largest(&self) -> usize {
        (self.total - self.total / 8).saturating_sub(self.live.load(Relaxed)).max(self.units * UNIT)
    }
}

/// One request's part of the budget. Clones share it.
#[derive(Clone)]
pub struct Room(Arc<Inner>);

struct Inner {
    budget: Arc<ReplyBudget>,
    tenant: TenantId,
    held: Mutex<Option<Held>>,
    /// The cost of the replies that the request has made so far. A batch makes several.
    kept: AtomicUsize,
    heavy: AtomicBool,
}

impl RefUnwindSafe for Inner {}

/// Units of a tenant's half and of the whole budget. Dropping it gives them back.
pub struct Held([OwnedSemaphorePermit; 2]);

impl Room {
    /// Makes the room large enough for `cost` more than it keeps, if that needs no waiting.
    pub fn try_fit(&self, cost: usize) -> bool {
        let (Inner { budget, tenant, held, kept, .. }, mut permits) = (&*self.0, Vec::new());
        let cost = cost.saturating_add(kept.load(Relaxed));
        if cost <= UNCOUNTED {
            return true;
        }
        self.expect(cost);
        let mut held = held.lock();
        let has = held.as_ref().map_or([0; 2], |held| held.0.each_ref().map(OwnedSemaphorePermit::num_permits));
        for ((source, needs), has) in
            [budget.share_of(tenant), budget.all.clone()].into_iter().zip(budget.units_for(cost)).zip(has)
        {
            permits.extend(source.try_acquire_many_owned(needs.saturating_sub(has) as u32));
        }
        let Some(more) = permits.try_into().ok().filter(|_| cost <= budget.largest()) else { return false };
        match &mut *held {
            Some(Held(permits)) => permits.iter_mut().zip::<[_; 2]>(more).for_each(|(permit, more)| permit.merge(more)),
            none => *none = Some(Held(more)),
        }
        true
    }

    /// Waits for room for something that cost `cost` when it was cut short. Nobody waits while holding any.
    pub async fn wait_for(&self, cost: usize) -> Result<()> {
        let Inner { budget, tenant, held, kept, .. } = &*self.0;
        let cost = cost.saturating_add(kept.load(Relaxed));
        held.lock().take();
        if cost > budget.largest() {
            let problem = "This is too large for this service's memory (memory.total_bytes). \
                           Ask for less at a time, with a smaller limit a filter or fewer dates.";
            return Err(Error::new(Code::LimitExceeded, problem));
        }
        let [own, all] = budget.units_for(cost.saturating_mul(2).max(budget.units / 2 * UNIT));
        let turn = async {
            let own = budget.share_of(tenant).acquire_many_owned(own as u32).await.ok()?;
            Some(Held([own, budget.all.clone().acquire_many_owned(all as u32).await.ok()?]))
        };
        metrics::counter!("taskyard_reply_waits_total").increment(1);
        let busy = "Too many large replies are under way (memory.reply_bytes). Try again, or ask for less at a time.";
        let turn = tokio::time::timeout(PATIENCE, turn).await.ok().flatten();
        *held.lock() = Some(turn.ok_or_else(|| Error::new(Code::Unavailable, busy))?);
        Ok(())
    }

    /// Notes a reply that has been made, and gives back what it turned out not to need.
    pub fn keep(&self, cost: usize) {
        self.shrink_to(self.0.kept.fetch_add(cost, Relaxed) + cost);
    }

    /// Whether a tool's reply has been counted.
    pub fn keeps_any(&self) -> bool {
        self.0.kept.load(Relaxed) > 0
    }

    /// Ends the request's work, and gives what must be held until `bytes` have been sent.
    pub fn leave(&self, bytes: usize) -> Option<Held> {
        self.shrink_to(bytes);
        self.0.kept.store(0, Relaxed);
        self.0.held.lock().take()
    }

    fn shrink_to(&self, cost: usize) {
        if let Some(Held(permits)) = &mut *self.0.held.lock() {
            for (permit, needs) in permits.iter_mut().zip(self.0.budget.units_for(cost)) {
                permit.split(permit.num_permits().saturating_sub(needs));
            }
        }
    }

    /// Notes that the request works on this much memory.
    pub fn expect(&self, cost: usize) {
        if cost > HEAVY {
            self.make_heavy();
        }
    }

    pub(crate) fn is_heavy(&self) -> bool {
        self.0.heavy.load(Relaxed)
    }

    pub(crate) fn make_heavy(&self) {
        self.0.heavy.store(true, Relaxed);
    }

    /// Waits until the tenant and the process can each spare a thread for heavy work.
    pub(crate) async fn thread(&self) -> impl Sized {
        let Inner { budget, tenant, .. } = &*self.0;
        let own = share(&budget.tenant_threads, tenant, *TENANT_THREADS).acquire_owned().await;
        (own, budget.threads.clone().acquire_owned().await)
    }
}

impl fmt::Debug for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;

    #[tokio::test]
    async fn a_tenants_large_replies_take_turns_and_leave_room_for_another() {
        let budget = ReplyBudget::new(64 * MIB, 256 * MIB, Arc::default());
        let [first, second, other] = ["loud", "loud", "quiet"].map(|tenant| budget.room(&tenant.parse().unwrap()));
        assert!(first.try_fit(100 * MIB));
        assert!(second.try_fit(UNCOUNTED) && !second.try_fit(MIB));
        let mut waiting = pin!(second.wait_for(MIB));
        assert!(waiting.as_mut().now_or_never().is_none());
        assert!(other.try_fit(8 * MIB) && !other.try_fit(9 * MIB));

        let sending = first.leave(20 * MIB);
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(sending);

        assert_eq!(waiting.await, Ok(()));
        assert!(second.try_fit(32 * MIB));
        assert_eq!(second.wait_for(230 * MIB).await.unwrap_err().code, Code::LimitExceeded);
    }
}
