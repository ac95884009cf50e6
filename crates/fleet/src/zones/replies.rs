//! What callers see of zones and pauses.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Pause, Zone};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ZoneList<T = Arc<Zone>> {
    pub zones: Vec<T>,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PauseList {
    /// Every pause now in force.
    pub pauses: Vec<Arc<Pause>>,
}
