//! A tenant in the working set, and those who watch it.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::{
    log::{self, Touched},
    sql::{Connection, DbResult},
    state::{Position, Snapshot},
};
use crate::base::TenantId;

/// A watcher that falls this many commits behind is told only that anything may have changed.
const WATCH_BACKLOG: usize = 256;

#[derive(Default)]
struct Versions {
    current: Option<Arc<Snapshot>>,
    /// What this process is committing. A reader may use it only once the database shows its stamp.
    committing: Option<Arc<Snapshot>>,
    /// `current` has every commit that any process made before this.
    checked_at: Option<Instant>,
}

pub(super) struct Tenant {
    pub id: TenantId,
    versions: Mutex<Versions>,
    /// Held while a reader catches up, so that a crowd of them does the work once.
    pub refreshing: Arc<tokio::sync::Mutex<()>>,
    watchers: OnceLock<broadcast::Sender<Touched>>,
    used: AtomicBool,
}

impl Tenant {
    pub fn new(id: TenantId) -> Self {
        Self {
            id,
            versions: Mutex::default(),
            refreshing: Arc::default(),
            watchers: OnceLock::new(),
            used: true.into(),
        }
    }

    /// The latest state that this process knows, which another may have overtaken. `None` until it is loaded.
    pub fn current(&self) -> Option<Arc<Snapshot>> {
        self.versions.lock().current.clone()
    }

    pub fn position(&self) -> Option<Position> {
        self.versions.lock().current.as_ref().map(|snapshot| snapshot.position)
    }

    /// A state no older than `head`, if memory has one. `before` is where memory stood before `head` was read:
    /// a higher version that was already there then belongs to a history that has since been undone.
    pub fn reaching(&self, head: Position, before: Option<Position>) -> Option<Arc<Snapshot>> {
        let versions = self.versions.lock();
        let undone = before.is_some_and(|before| before != head && before.version >= head.version);
        let current =
            versions.current.iter().find(|s| s.position == head || !undone && s.position.version > head.version);
        current.or(versions.committing.iter().find(|s| s.position == head)).cloned()
    }

    /// Notes that a look at the database, begun at `started`, found nothing beyond `found`.
    pub fn mark_checked(&self, started: Instant, found: Position) {
        let mut versions = self.versions.lock();
        if versions.current.as_ref().is_some_and(|current| current.position == found) {
            versions.checked_at = versions.checked_at.max(Some(started));
        }
    }

    /// The current state, if a look at the database that began after `instant` has confirmed it.
    pub fn checked_after(&self, instant: Instant) -> Option<Arc<Snapshot>> {
        let versions = self.versions.lock();
        versions.current.as_ref().filter(|_| versions.checked_at > Some(instant)).cloned()
    }

    /// The state at exactly `head`, which must be the tenant's head in the transaction that `db` has open.
    pub fn catch_up(&self, db: &mut dyn Connection, head: Position) -> DbResult<Arc<Snapshot>> {
        let from = self.current();
        if let Some(current) = from.as_ref().filter(|current| current.position == head) {
            return Ok(current.clone());
        }
        let (snapshot, touched) = log::catch_up(db, &self.id, from.as_deref(), head)?;
        let snapshot = Arc::new(snapshot);
        self.install(from.map(|from| from.position), &snapshot, || touched);
        Ok(snapshot)
    }

    pub fn set_committing(&self, snapshot: Option<Arc<Snapshot>>) {
        let _replaced = std::mem::replace(&mut self.versions.lock().committing, snapshot);
    }

    /// Publishes a committed state that was built on `base`, unless a newer one got there first.
    pub fn install(&self, base: Option<Position>, snapshot: &Arc<Snapshot>, touched: impl FnOnce() -> Touched) {
        let mut versions = self.versions.lock();
        let current = versions.current.as_ref().map(|current| current.position);
        if current != base && current.is_some_and(|current| current.version >= snapshot.position.version) {
            return;
        }
        // The old state is freed after the lock is.
        let _replaced = versions.current.replace(snapshot.clone());
        drop(versions);
        if let Some(watchers) = self.watchers.get().filter(|watchers| watchers.receiver_count() > 0) {
            let _ = watchers.send(touched());
        }
    }

    pub fn is_watched(&self) -> bool {
        self.watchers.get().is_some_and(|watchers| watchers.receiver_count() > 0)
    }

    pub fn watch(self: Arc<Self>) -> Watch {
        let commits = self.watchers.get_or_init(|| broadcast::Sender::new(WATCH_BACKLOG)).subscribe();
        Watch { commits, tenant: self, lagged: false }
    }

    pub fn mark_used(&self) {
        self.used.store(true, Ordering::Relaxed);
    }

    /// Whether it was used since this was last asked.
    pub fn take_used(&self) -> bool {
        self.used.swap(false, Ordering::Relaxed)
    }
}

/// News of a tenant's commits, by any process. Start it before the read that it is to keep fresh.
pub struct Watch {
    commits: broadcast::Receiver<Touched>,
    /// Keeps the tenant in the working set.
    tenant: Arc<Tenant>,
    lagged: bool,
}

impl Watch {
    /// Waits for the next commit. It is safe to cancel.
    pub async fn next(&mut self) -> Touched {
        self.commits.recv().await.unwrap_or_else(|_| {
            self.skip();
            self.lagged = true;
            Touched::Everything
        })
    }

    /// The state with every commit that this watcher has been told of, without asking the database.
    pub fn state(&self) -> Option<Arc<Snapshot>> {
        self.tenant.current()
    }

    /// Whether this watcher has ever been too slow to hear of each commit.
    pub fn lagged(&self) -> bool {
        self.lagged
    }

    /// Forgets the commits so far, for a watcher that is about to read afresh.
    pub fn skip(&mut self) {
        self.commits = self.commits.resubscribe();
    }
}
