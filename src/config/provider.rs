//! How an identity provider's tokens differ from the plain form.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code)]
pub(crate) struct ProviderSettings {
    pub scope_prefix: String,
    pub advertised_scopes: Vec<String>,
    pub audience_claim: String,
}
