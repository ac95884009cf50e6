//! Turns a bearer token into a [`Caller`].

use std::sync::Arc;

use arc_swap::ArcSwap;
use aws_lc_rs::digest;
use dashmap::DashMap;
use taskyard_core::Clock;
use tokio::sync::Notify;

use super::{
    Caller, Identity, Rejection, Revocations, Secrets,
    claims::{ClaimRules, OWN},
    jwt::{Jwt, Key},
    provider::{KeySet, Provider},
};
use crate::config::{OidcSettings, ProviderSettings};

const CACHED_TOKENS: usize = 50_000;

struct Verified {
    identity: Arc<Identity>,
    /// For a provider's token. Once these keys are replaced, its signature is checked again.
    vouched_by: Option<Arc<KeySet>>,
}

/// A token's signature is checked once. Its expiry and the revocations are checked on every call.
pub struct Verifier {
    own_keys: Vec<Key>,
    own_rules: ClaimRules,
    provider: Option<Arc<Provider>>,
    clock: Clock,
    /// By the token's digest, so that memory holds no token and an entry's size is fixed.
    verified: DashMap<[u8; 32], Verified>,
    revocations: ArcSwap<Revocations>,
    revocations_changed: Notify,
}

impl Verifier {
    /// `resource` is the public URL of `/mcp`.
    pub fn new(
        secrets: Option<&Secrets>,
        oidc: &OidcSettings,
        provider: &ProviderSettings,
        resource: &str,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let rules = || ClaimRules::provider(oidc, provider, resource);
        let provider = oidc.issuer.as_ref().map(|issuer| Provider::new(oidc, issuer, rules(), clock.clone()));
        Ok(Self {
            own_keys: secrets.map(Secrets::keys).transpose()?.unwrap_or_default(),
            own_rules: ClaimRules::own(),
            provider: provider.transpose()?.map(Arc::new),
            clock,
            verified: DashMap::new(),
            revocations: ArcSwap::default(),
            revocations_changed: Notify::new(),
        })
    }

    pub async fn authenticate(&self, token: &str) -> Result<Caller, Rejection> {
        let mut key = [0; 32];
        key.copy_from_slice(digest::digest(&digest::SHA256, token.as_bytes()).as_ref());
        let identity = match self.cached(&key) {
            Some(identity) => identity,
            // Boxed so that the usual call's future has no room for an HTTP client's.
            None => self.remember(key, Box::pin(self.verify(token)).await?),
        };
        if identity.expires_at <= self.clock.now() {
            return Err(Rejection::Expired(identity.expires_at));
        }
        if self.revocations.load().cover(&identity) {
            return Err(Rejection::Revoked);
        }
        Ok(Caller::authenticated(identity))
    }

    /// Resolves when the token expires or is revoked.
    pub async fn ended(&self, identity: &Identity) {
        let revoked = async {
            loop {
                let changed = self.revocations_changed.notified();
                if self.revocations.load().cover(identity) {
                    return;
                }
                changed.await;
            }
        };
        tokio::select! {
            () = self.clock.sleep_until(identity.expires_at) => {}
            () = revoked => {}
        }
    }

    pub fn revocations(&self) -> Arc<Revocations> {
        self.revocations.load_full()
    }

    pub fn set_revocations(&self, revocations: Revocations) {
        self.revocations.store(Arc::new(revocations));
        self.revocations_changed.notify_waiters();
    }

    /// Fetches the provider's keys if they are due.
    pub async fn refresh_keys(&self) {
        if let Some(provider) = &self.provider {
            provider.refresh().await;
        }
    }

    pub fn forget_expired(&self) {
        let now = self.clock.now();
        self.verified.retain(|_, verified| verified.identity.expires_at > now);
    }

    fn cached(&self, key: &[u8; 32]) -> Option<Arc<Identity>> {
        let verified = self.verified.get(key)?;
        let vouched = self.provider.as_ref().zip(verified.vouched_by.as_ref());
        vouched.is_none_or(|(provider, keys)| provider.is_current(keys)).then(|| verified.identity.clone())
    }

    fn remember(&self, key: [u8; 32], verified: Verified) -> Arc<Identity> {
        if self.verified.len() >= CACHED_TOKENS {
            // Digests are uniform, so this drops about half.
            let byte = rand::random_range(0..key.len());
            self.verified.retain(|digest, _| digest[byte] & 1 == 0);
        }
        let identity = verified.identity.clone();
        self.verified.insert(key, verified);
        identity
    }

    async fn verify(&self, token: &str) -> Result<Verified, Rejection> {
        let jwt = Jwt::parse(token).ok_or(Rejection::Malformed)?;
        let (rules, vouched_by) = match (jwt.claims.get("iss").and_then(|issuer| issuer.as_str()), &self.provider) {
            (Some(OWN), _) if jwt.is_signed_by(&self.own_keys) => (&self.own_rules, None),
            (Some(OWN), _) => return Err(Rejection::Signature),
            (Some(issuer), Some(provider)) if issuer == provider.issuer => {
                (&provider.rules, Some(provider.check(&jwt).await?))
            }
            _ => return Err(Rejection::Issuer),
        };
        Ok(Verified { identity: Arc::new(rules.identify(&jwt, self.clock.now())?), vouched_by })
    }
}
