//! Lets a tenant's large calls of one kind run one after another, so that many cost no more at once than one.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use taskyard_core::TenantId;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// Like the memory and the cores that it spares, it belongs to the process.
pub(crate) struct Turns(parking_lot::Mutex<BTreeMap<TenantId, Weak<Mutex<()>>>>);

impl Turns {
    pub(crate) const fn new() -> Self {
        Self(parking_lot::Mutex::new(BTreeMap::new()))
    }

    pub(crate) async fn take(&self, tenant: &TenantId) -> OwnedMutexGuard<()> {
        let line = {
            let mut lines = self.0.lock();
            lines.retain(|_, line| line.strong_count() > 0);
            let line = lines.get(tenant).and_then(Weak::upgrade).unwrap_or_default();
            lines.insert(tenant.clone(), Arc::downgrade(&line));
            line
        };
        line.lock_owned().await
    }
}
