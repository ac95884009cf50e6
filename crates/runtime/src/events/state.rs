//! A tenant's open alerts and its webhooks.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use taskyard_core::{Timestamp, records};
use uuid::Uuid;

use super::{Alert, AlertKind, Cause, Delivery, Endpoint, Secrets};

/// It is made of persistent maps, so a clone is cheap.
#[derive(Clone, Default)]
pub struct State {
    pub(super) alerts: OrdMap<Uuid, Arc<Alert>>,
    pub(super) causes: OrdMap<Cause, Uuid>,
    pub(super) open: OrdMap<AlertKind, OrdSet<Uuid>>,
    pub(super) brewing: OrdSet<(Timestamp, Uuid)>,

    pub(super) endpoints: OrdMap<Uuid, Arc<Endpoint>>,
    pub(super) secrets: OrdMap<Uuid, Arc<Secrets>>,
    pub(super) deliveries: OrdMap<Uuid, Arc<Delivery>>,
}

records!(
    State;
    live: Alert, Endpoint, Secrets, Delivery;
    cold: super::Chunk, super::IssuedToken;
);

impl State {
    pub fn next_due(&self) -> Option<Timestamp> {
        let deliveries = self.working().filter_map(|(_, delivery)| delivery.due_at());
        deliveries.chain(self.brewing.get_min().map(|(at, _)| *at)).min()
    }
}
