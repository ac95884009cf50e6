//! A tenant's open alerts and its webhooks.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use uuid::Uuid;

use super::{Alert, AlertKind, Cause, Delivery, Endpoint, Secrets};
use crate::base::{Timestamp, live_records};

/// It is made of persistent maps, so a clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub(super) alerts: OrdMap<Uuid, Arc<Alert>>,
    pub(super) causes: OrdMap<Cause, Uuid>,
    pub(super) open: OrdMap<AlertKind, OrdSet<Uuid>>,
    pub(super) brewing: OrdSet<(Timestamp, Uuid)>,

    pub(super) endpoints: OrdMap<Uuid, Arc<Endpoint>>,
    pub(super) secrets: OrdMap<Uuid, Arc<Secrets>>,
    pub(super) deliveries: OrdMap<Uuid, Arc<Delivery>>,
}

live_records!(State: Alert, Endpoint, Secrets, Delivery);

impl State {
    pub fn next_due(&self) -> Option<Timestamp> {
        let deliveries = self.working().filter_map(|(_, delivery)| delivery.due_at());
        deliveries.chain(self.brewing.get_min().map(|(at, _)| *at)).min()
    }
}
