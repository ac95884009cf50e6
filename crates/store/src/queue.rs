//! The bounded queue between async callers and the store's threads. It serves tenants in turn.

use std::collections::{HashMap, VecDeque};

use parking_lot::{Condvar, Mutex};
use taskyard_core::{Code, Error, Result, TenantId};

/// However many tenants are waiting, the queue holds no more than this many full lanes.
const FULL_LANES: usize = 16;

/// A tenant, or `None` for the service's own chores.
type Lane = Option<TenantId>;

struct Lanes<T> {
    waiting: HashMap<Lane, VecDeque<T>>,
    turns: VecDeque<Lane>,
    len: usize,
    /// How many of each lane's items are being worked on, where that is counted.
    running: HashMap<Lane, usize>,
    closed: bool,
}

pub(super) struct FairQueue<T> {
    lanes: Mutex<Lanes<T>>,
    arrived: Condvar,
    lane_capacity: usize,
}

impl<T> Lanes<T> {
    fn lane(&mut self, lane: Lane) -> &mut VecDeque<T> {
        self.waiting.entry(lane).or_insert_with_key(|lane| {
            self.turns.push_back(lane.clone());
            VecDeque::new()
        })
    }

    fn put_back(&mut self, tenant: &TenantId, items: Vec<T>) {
        for item in items.into_iter().rev() {
            self.lane(Some(tenant.clone())).push_front(item);
            self.len += 1;
        }
    }

    /// The first lane in turn that has fewer items running than there are workers free. So of four workers one tenant
    /// gets two, the next gets one, and one is left for a third.
    fn next_with_share(&self, workers: usize) -> Option<usize> {
        let free = workers.saturating_sub(self.running.values().sum());
        self.turns.iter().position(|lane| self.running.get(lane).is_none_or(|running| *running < free))
    }

    fn pop(&mut self, turn: usize) -> Option<T> {
        let lane = self.turns.remove(turn)?;
        let items = self.waiting.get_mut(&lane)?;
        let item = items.pop_front();
        if items.is_empty() {
            self.waiting.remove(&lane);
        } else {
            self.turns.push_back(lane);
        }
        self.len -= 1;
        item
    }
}

impl<T> FairQueue<T> {
    pub(crate) fn new(lane_capacity: usize) -> Self {
        let lanes =
            Lanes { waiting: HashMap::new(), turns: VecDeque::new(), len: 0, running: HashMap::new(), closed: false };
        Self { lanes: Mutex::new(lanes), arrived: Condvar::new(), lane_capacity }
    }

    pub(crate) fn push(&self, tenant: Option<&TenantId>, item: T) -> Result<()> {
        let lane = tenant.cloned();
        let mut lanes = self.lanes.lock();
        if lanes.closed {
            return Err(Error::new(Code::Unavailable, "The service is stopping, and nothing was changed. Try again."));
        }
        if lanes.waiting.get(&lane).map_or(0, VecDeque::len) >= self.lane_capacity {
            let problem = "Too many of this tenant's calls are waiting for the database. Slow down and try again.";
            return Err(Error::limit("queued_writes", self.lane_capacity, problem));
        }
        if lane.is_some() && lanes.len >= self.lane_capacity.saturating_mul(FULL_LANES) {
            return Err(Error::new(
                Code::Unavailable,
                "The service is overloaded, and nothing was changed. Try again.",
            ));
        }
        lanes.lane(lane).push_back(item);
        lanes.len += 1;
        drop(lanes);
        self.arrived.notify_one();
        Ok(())
    }

    /// Returns items that were taken to the head of their lane, in the order given.
    pub(crate) fn put_back(&self, tenant: &TenantId, items: Vec<T>) {
        self.lanes.lock().put_back(tenant, items);
    }

    /// The same from another thread than the one that takes. Once that may have gone, the items are given back.
    pub(crate) fn hand_back(&self, tenant: &TenantId, items: Vec<T>) -> Result<(), Vec<T>> {
        let mut lanes = self.lanes.lock();
        if lanes.closed {
            return Err(items);
        }
        lanes.put_back(tenant, items);
        self.arrived.notify_one();
        Ok(())
    }

    /// Blocks for one item, and runs `work` on it as one of so many `workers`, among which no lane takes more than its
    /// share. `None` once the queue is closed and drained.
    pub(crate) fn serve_one(&self, workers: usize, work: impl FnOnce(T)) -> Option<()> {
        let mut lanes = self.lanes.lock();
        self.arrived.wait_while(&mut lanes, |lanes| lanes.next_with_share(workers).is_none() && !lanes.closed);
        let turn = lanes.next_with_share(workers).unwrap_or(0);
        let (lane, item) = lanes.turns.get(turn).cloned().zip(lanes.pop(turn))?;
        *lanes.running.entry(lane.clone()).or_default() += 1;
        if lanes.next_with_share(workers).is_some() {
            self.arrived.notify_one();
        }
        drop(lanes);
        work(item);
        let mut lanes = self.lanes.lock();
        lanes.running.entry(lane).and_modify(|running| *running -= 1);
        lanes.running.retain(|_, running| *running > 0);
        Some(())
    }

    /// Whether any tenant but this one is waiting.
    pub(crate) fn has_others(&self, tenant: &TenantId) -> bool {
        self.lanes.lock().turns.iter().flatten().any(|waiting| waiting != tenant)
    }

    /// Blocks for 1 to `most` items. `None` once the queue is closed and drained.
    pub(crate) fn take(&self, most: usize) -> Option<Vec<T>> {
        let mut lanes = self.lanes.lock();
        self.arrived.wait_while(&mut lanes, |lanes| lanes.len == 0 && !lanes.closed);
        (lanes.len > 0).then(|| std::iter::from_fn(|| lanes.pop(0)).take(most).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.lanes.lock().len
    }

    pub(crate) fn close(&self) {
        self.lanes.lock().closed = true;
        self.arrived.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_tenant_does_not_take_every_worker() {
        let (loud, quiet) = ("loud".parse().unwrap(), "quiet".parse().unwrap());
        let queue = FairQueue::new(9);
        (1..=5).for_each(|item| queue.push(Some(&loud), item).unwrap());
        let is_anything_offered = || queue.lanes.lock().next_with_share(4).is_some();

        // Each worker takes its item while those before it still have theirs.
        queue.serve_one(4, |first| {
            queue.serve_one(4, |second| {
                assert_eq!((first, second, is_anything_offered()), (1, 2, false));
                queue.push(Some(&quiet), 8).unwrap();
                queue.push(None, 9).unwrap();
                queue.serve_one(4, |third| _ = queue.serve_one(4, |fourth| assert_eq!((third, fourth), (8, 9))));
            });
            assert!(is_anything_offered());
        });
        assert_eq!(queue.len(), 3);
    }

    #[test]
    fn a_quiet_tenant_does_not_wait_behind_a_flood() {
        let (loud, quiet) = ("loud".parse().unwrap(), "quiet".parse().unwrap());
        let queue = FairQueue::new(3);
        for item in [1, 2, 3] {
            queue.push(Some(&loud), item).unwrap();
        }
        assert_eq!(queue.push(Some(&loud), 4).unwrap_err().code, Code::LimitExceeded);
        queue.push(Some(&quiet), 9).unwrap();

        assert_eq!(queue.take(2), Some(vec![1, 9]));
        queue.put_back(&loud, vec![0, 1]);
        queue.close();

        assert_eq!(queue.push(Some(&quiet), 8).unwrap_err().code, Code::Unavailable);
        assert_eq!(queue.take(9), Some(vec![0, 1, 2, 3]));
        assert_eq!(queue.take(9), None);
    }
}
