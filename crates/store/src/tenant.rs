//! A tenant in the working set, and those who watch it.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Instant,
};

use parking_lot::Mutex;
use taskyard_core::TenantId;
use tokio::sync::broadcast;

use super::{
    ring::{self, Reach, Touched},
    sql::{Connection, DbResult},
    state::{Position, Snapshot},
};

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
    /// The same among the reader threads, to which a writer too hands this work.
    catching_up: Mutex<()>,
    /// Whether its last turn on the writer was a long one.
    pub slow: AtomicBool,
    /// The live bytes of all the tenants in memory.
    pub load: Arc<AtomicUsize>,
    watchers: OnceLock<broadcast::Sender<Touched>>,
    used: AtomicBool,
}

impl Tenant {
    pub(crate) fn new(id: TenantId, load: Arc<AtomicUsize>) -> Self {
        Self {
            id,
            versions: Mutex::default(),
            refreshing: Arc::default(),
            catching_up: Mutex::default(),
            slow: false.into(),
            load,
            watchers: OnceLock::new(),
            used: true.into(),
        }
    }

    /// The latest state that this process knows, which another may have overtaken. `None` until it is loaded.
    pub(crate) fn current(&self) -> Option<Arc<Snapshot>> {
        self.versions.lock().current.clone()
    }

    pub(crate) fn position(&self) -> Option<Position> {
        self.versions.lock().current.as_ref().map(|snapshot| snapshot.position)
    }

    /// A state no older than `head`, if memory has one. `before` is where memory stood before `head` was read:
    /// a higher version that was already there then belongs to a history that has since been undone.
    pub(crate) fn reaching(&self, head: Position, before: Option<Position>) -> Option<Arc<Snapshot>> {
        let versions = self.versions.lock();
        let undone = before.is_some_and(|before| before != head && before.version >= head.version);
        let current =
            versions.current.iter().find(|s| s.position == head || !undone && s.position.version > head.version);
        current.or(versions.committing.iter().find(|s| s.position == head)).cloned()
    }

    /// Notes that a look at the database, begun at `started`, found nothing beyond `found`.
    pub(crate) fn mark_checked(&self, started: Instant, found: Position) {
        let mut versions = self.versions.lock();
        if versions.current.as_ref().is_some_and(|current| current.position == found) {
            versions.checked_at = versions.checked_at.max(Some(started));
        }
    }

    /// The current state, if a look at the database that began after `instant` has confirmed it.
    pub(crate) fn checked_after(&self, instant: Instant) -> Option<Arc<Snapshot>> {
        let versions = self.versions.lock();
        versions.current.as_ref().filter(|_| versions.checked_at > Some(instant)).cloned()
    }

    /// For a writer: the state at exactly `head`, which must be the tenant's head in the transaction that `db` has
    /// open. `None` if that is more work than other tenants should wait for.
    pub(crate) fn step_to(&self, db: &mut dyn Connection, head: Position) -> DbResult<Option<Arc<Snapshot>>> {
        match self.current() {
            Some(from) => self.follow(db, from, head, Reach::NEAR),
            None => Ok(None),
        }
    }

    /// For a reader: the latest state, however long that takes.
    pub(crate) fn catch_up(&self, db: &mut dyn Connection) -> DbResult<Arc<Snapshot>> {
        let _alone = self.catching_up.lock();
        db.in_snapshot(|db| {
            // Before the head is read, so that it is no later than the head.
            let from = self.current();
            let (base, head) = (from.as_ref().map(|from| from.position), ring::head(db, &self.id)?.position);
            if let Some(from) = from
                && let Some(snapshot) = self.follow(db, from, head, Reach::FAR)?
            {
                return Ok(snapshot);
            }
            // The old state goes first, since there may not be memory for two.
            let stale = self.versions.lock().current.take_if(|current| Some(current.position) == base);
            self.load.fetch_sub(stale.map_or(0, |stale| stale.weights.total()), Ordering::Relaxed);
            let snapshot = Arc::new(ring::load(db, &self.id, head)?);
            self.install(None, &snapshot, || Touched::Everything);
            Ok(snapshot)
        })
    }

    fn follow(
        &self,
        db: &mut dyn Connection,
        from: Arc<Snapshot>,
        head: Position,
        reach: Reach,
    ) -> DbResult<Option<Arc<Snapshot>>> {
        if from.position == head {
            return Ok(Some(from));
        }
        Ok(ring::follow(db, &self.id, &from, head, reach)?.map(|(snapshot, touched)| {
            let snapshot = Arc::new(snapshot);
            self.install(Some(from.position), &snapshot, || touched);
            snapshot
        }))
    }

    pub(crate) fn set_committing(&self, snapshot: Option<Arc<Snapshot>>) {
        let _replaced = std::mem::replace(&mut self.versions.lock().committing, snapshot);
    }

    /// Publishes a committed state that was built on `base`, unless a newer one got there first.
    pub(crate) fn install(&self, base: Option<Position>, snapshot: &Arc<Snapshot>, touched: impl FnOnce() -> Touched) {
        let mut versions = self.versions.lock();
        let current = versions.current.as_ref().map(|current| current.position);
        if current != base && current.is_some_and(|current| current.version >= snapshot.position.version) {
            return;
        }
        // The old state is freed after the lock is.
        let replaced = versions.current.replace(snapshot.clone());
        self.load.fetch_add(snapshot.weights.total(), Ordering::Relaxed);
        self.load.fetch_sub(replaced.as_ref().map_or(0, |old| old.weights.total()), Ordering::Relaxed);
        drop(versions);
        if let Some(watchers) = self.watchers.get().filter(|watchers| watchers.receiver_count() > 0) {
            let _ = watchers.send(touched());
        }
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.watchers.get().is_some_and(|watchers| watchers.receiver_count() > 0)
    }

    pub(crate) fn watch(self: Arc<Self>) -> Watch {
        let commits = self.watchers.get_or_init(|| broadcast::Sender::new(WATCH_BACKLOG)).subscribe();
        Watch { commits, tenant: self, lagged: false }
    }

    pub(crate) fn mark_used(&self) {
        self.used.store(true, Ordering::Relaxed);
    }

    /// Whether it was used since this was last asked.
    pub(crate) fn take_used(&self) -> bool {
        self.used.swap(false, Ordering::Relaxed)
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        self.load.fetch_sub(self.current().map_or(0, |current| current.weights.total()), Ordering::Relaxed);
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
