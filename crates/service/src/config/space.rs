//! The space servers. Only the operator names them, so no tenant can make the service call an address.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer, de::Error};
use taskyard_core::{TenantId, excerpt, read_text};
use url::Url;

use super::{Secret, describe, values};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpaceSettings {
    #[serde(deserialize_with = "urls")]
    pub urls: BTreeMap<TenantId, Url>,
    #[serde(deserialize_with = "by_tenant")]
    pub tokens: BTreeMap<TenantId, Secret>,
    #[serde(deserialize_with = "by_tenant")]
    token_files: BTreeMap<TenantId, String>,
    pub cache_seconds: u64,
    pub timeout_seconds: u64,
}

impl SpaceSettings {
    /// Reads the token files, and checks every token.
    pub(super) fn complete(&mut self) -> Result<()> {
        for (tenant, file) in &self.token_files {
            let token = read_text(file).with_context(|| format!("space.token_files: cannot read {file}"))?;
            let is_only = self.tokens.insert(tenant.clone(), token.trim().to_owned().into()).is_none();
            ensure!(is_only, "Both space.tokens and space.token_files name {}. Keep one.", excerpt(tenant.as_str()));
        }
        for (tenant, token) in &self.tokens {
            let (key, name) = (describe("space.tokens"), excerpt(tenant.as_str()));
            ensure!(self.urls.contains_key(tenant), "{key}: a token's tenant is not in space.urls. Add its URL.");
            let is_token = !token.expose().is_empty() && token.expose().bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_token, "{key}: that of {name} is not a token. Give the token alone, without Bearer.");
        }
        Ok(())
    }
}

/// A list of `TENANT=VALUE`. No message quotes an item, which may be a secret.
fn by_tenant<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<BTreeMap<TenantId, T>, D::Error> {
    let mut all = BTreeMap::new();
    for (place, item) in (1..).zip(Vec::<String>::deserialize(input)?) {
        let pair = item.split_once('=').and_then(|(tenant, value)| Some((tenant.parse().ok()?, value.trim())));
        let (tenant, value) = pair.ok_or_else(|| Error::custom(format_args!("item {place} is not TENANT=VALUE.")))?;
        if all.insert(tenant, value.to_owned().into()).is_some() {
            return Err(Error::custom(format_args!("item {place} repeats a tenant. Give each once.")));
        }
    }
    Ok(all)
}

fn urls<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<TenantId, Url>, D::Error> {
    let parse = |(tenant, text): (_, String)| Ok((tenant, values::parse_web_url(&text).map_err(Error::custom)?));
    by_tenant(input)?.into_iter().map(parse).collect()
}
