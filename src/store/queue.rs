//! The bounded queue between async callers and the store's threads. It serves tenants in turn.

use std::collections::{HashMap, VecDeque};

use parking_lot::{Condvar, Mutex};

use crate::base::{Code, Error, Result, TenantId};

/// However many tenants are waiting, the queue holds no more than this many full lanes.
const FULL_LANES: usize = 16;

/// A tenant, or `None` for the service's own chores.
type Lane = Option<TenantId>;

struct Lanes<T> {
    waiting: HashMap<Lane, VecDeque<T>>,
    turns: VecDeque<Lane>,
    len: usize,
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

    fn pop(&mut self) -> Option<T> {
        let lane = self.turns.pop_front()?;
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
    pub fn new(lane_capacity: usize) -> Self {
        let lanes = Lanes { waiting: HashMap::new(), turns: VecDeque::new(), len: 0, closed: false };
        Self { lanes: Mutex::new(lanes), arrived: Condvar::new(), lane_capacity }
    }

    pub fn push(&self, tenant: Option<&TenantId>, item: T) -> Result<()> {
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
    pub fn put_back(&self, tenant: &TenantId, items: Vec<T>) {
        let mut lanes = self.lanes.lock();
        for item in items.into_iter().rev() {
            lanes.lane(Some(tenant.clone())).push_front(item);
            lanes.len += 1;
        }
    }

    /// Blocks for 1 to `most` items. `None` once the queue is closed and drained.
    pub fn take(&self, most: usize) -> Option<Vec<T>> {
        let mut lanes = self.lanes.lock();
        self.arrived.wait_while(&mut lanes, |lanes| lanes.len == 0 && !lanes.closed);
        (lanes.len > 0).then(|| std::iter::from_fn(|| lanes.pop()).take(most).collect())
    }

    pub fn len(&self) -> usize {
        self.lanes.lock().len
    }

    pub fn close(&self) {
        self.lanes.lock().closed = true;
        self.arrived.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
