//! What callers see of zones and pauses.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fleet::{Pause, Zone};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ZoneList {
    pub zones: Vec<Arc<Zone>>,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PauseList {
    /// Every pause now in force.
    pub pauses: Vec<Arc<Pause>>,
}
