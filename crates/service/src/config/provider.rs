//! How an identity provider's tokens differ from the plain form.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderSettings {
    pub scope_prefix: String,
    pub advertised_scopes: Vec<String>,
    pub audience_claim: String,
}

impl Default for ProviderSettings {
    fn default() -> Self {
        Self { scope_prefix: String::new(), advertised_scopes: Vec::new(), audience_claim: "aud".into() }
    }
}
