//! Work that a commit calls for and that is done outside it: making plans, and sending events.
//!
//! An errand may be lost with its process. What called for it is stored, and any process's timer calls for it again.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use futures::future::join_all;
use parking_lot::Mutex;
use taskyard_core::TenantId;
use uuid::Uuid;

use super::Service;
use crate::meters::failed;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Errand {
    Plan(TenantId),
    /// To one endpoint.
    Send(TenantId, Uuid),
}

#[derive(Default)]
pub(super) struct Errands {
    /// With whether each has been called for since it last began.
    wanted: Mutex<BTreeMap<Errand, bool>>,
    /// Otherwise they wait for [`Service::run_errands`].
    run_by_themselves: AtomicBool,
}

impl Service {
    pub(super) fn call_for(&self, errand: Errand) {
        let errands = &self.0.errands;
        let is_known = errands.wanted.lock().insert(errand.clone(), true).is_some();
        if !is_known && errands.run_by_themselves.load(Relaxed) {
            let service = self.clone();
            self.spawn(async move { service.keep_at(errand).await });
        }
    }

    pub(super) fn start_errands(&self) {
        if !self.0.errands.run_by_themselves.swap(true, Relaxed) {
            let earlier = std::mem::take(&mut *self.0.errands.wanted.lock());
            earlier.into_keys().for_each(|errand| self.call_for(errand));
        }
    }

    async fn keep_at(&self, errand: Errand) {
        let is_wanted = || {
            let mut wanted = self.0.errands.wanted.lock();
            let is_wanted = wanted.insert(errand.clone(), false) == Some(true);
            if !is_wanted {
                wanted.remove(&errand);
            }
            is_wanted
        };
        while is_wanted() {
            self.run(&errand).await;
        }
    }

    /// One that fails is called for again by the timer.
    async fn run(&self, errand: &Errand) {
        let rests = self.0.errands.run_by_themselves.load(Relaxed);
        let (work, tenant, outcome) = match errand {
            Errand::Plan(tenant) => ("planner", tenant, self.route_sites(tenant, rests).await),
            Errand::Send(tenant, id) => ("senders", tenant, self.send_to(tenant, *id).await),
        };
        if let Err(error) = outcome {
            failed(work);
            tracing::warn!(tenant = tenant.as_str(), work, cause = error.message, "background work failed");
        }
    }

    /// Where they do not run by themselves: runs those that are `chosen`, until none is wanted.
    pub(super) async fn run_errands(&self, chosen: fn(&Errand) -> bool) {
        while !self.0.errands.run_by_themselves.load(Relaxed) {
            let errands = Vec::from_iter(self.0.errands.wanted.lock().extract_if(.., |errand, _| chosen(errand)));
            if join_all(errands.iter().map(|(errand, _)| self.run(errand))).await.is_empty() {
                break;
            }
        }
    }
}
