//! What the operator allows of tenants' admins with tokens.

use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenSettings {
    pub issue: bool,
}
