//! Tokens that have been withdrawn before their expiry.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::json;
use taskyard_core::{Code, Error, Record, Result, Subject, TenantId, Timestamp, excerpt};
use taskyard_store::Tx;

use super::{Caller, Identity, Rejection, claims, jwt::Jwt};
use crate::config::OidcSettings;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revoked {
    /// The token with this id. Its expiry, if known, is when the revocation can be forgotten.
    Token { id: String, expires_at: Option<Timestamp> },
    /// Every token that has been issued to this subject so far.
    Subject(Subject),
}

impl Revoked {
    /// Whether it names what `subject` has made with the token of that id.
    pub(crate) fn names(&self, subject: &str, token_id: Option<&str>) -> bool {
        match self {
            Self::Token { id, .. } => token_id == Some(id),
            Self::Subject(revoked) => revoked.as_str() == subject,
        }
    }

    /// The signature is not checked: whoever revokes holds the database.
    pub fn token(token: &str, tenant: &TenantId, oidc: &OidcSettings) -> anyhow::Result<Self> {
        let jwt = Jwt::parse(token).ok_or(Rejection::Malformed)?;
        let own = jwt.claims.get("iss").is_some_and(|issuer| issuer == claims::OWN);
        let actual: TenantId = claims::name(&jwt.claims, if own { "tenant_id" } else { &oidc.tenant_claim })?;
        anyhow::ensure!(actual == *tenant, "That token is for the tenant {}.", excerpt(actual.as_str()));
        Ok(Self::Token { id: jwt.id(), expires_at: claims::instant(&jwt.claims, "exp")? })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revocation {
    pub tenant: TenantId,
    pub revoked: Revoked,
    pub at: Timestamp,
}

fn key_of(tenant: &TenantId, what: &str, name: &str) -> String {
    json!([tenant, what, name]).to_string()
}

impl Revocation {
    /// The keys of those that may cover the caller's token, if it has one.
    pub(crate) fn keys_for(caller: &Caller) -> Vec<String> {
        let Identity { tenant, subject, token_id, .. } = caller.identity();
        let keys =
            token_id.iter().map(|id| key_of(tenant, "token", id)).chain([key_of(tenant, "subject", subject.as_str())]);
        keys.filter(|_| !caller.is_local()).collect()
    }
}

impl Record for Revocation {
    const KIND: &'static str = "revocation";

    fn key(&self) -> String {
        match &self.revoked {
            Revoked::Token { id, .. } => key_of(&self.tenant, "token", id),
            Revoked::Subject(subject) => key_of(&self.tenant, "subject", subject.as_str()),
        }
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        match self.revoked {
            Revoked::Token { expires_at, .. } => expires_at,
            Revoked::Subject(_) => None,
        }
    }
}

/// All revocations, for checking each request against.
#[derive(Debug, Default)]
pub struct Revocations {
    /// Changes with every revocation, so that a replica can cheaply tell whether it has them all.
    pub revision: Option<uuid::Uuid>,
    tenants: HashMap<TenantId, Withdrawn>,
}

#[derive(Debug, Default)]
struct Withdrawn {
    tokens: HashSet<String>,
    subjects: HashMap<Subject, Timestamp>,
}

impl Revocations {
    pub fn add(&mut self, revocation: Revocation) {
        let withdrawn = self.tenants.entry(revocation.tenant).or_default();
        match revocation.revoked {
            Revoked::Token { id, .. } => drop(withdrawn.tokens.insert(id)),
            Revoked::Subject(subject) => drop(withdrawn.subjects.insert(subject, revocation.at)),
        }
    }

    pub fn cover(&self, identity: &Identity) -> bool {
        let Some(withdrawn) = self.tenants.get(&identity.tenant) else { return false };
        // A token that does not say when it was issued may be an old one.
        let issued_before = |at: &Timestamp| identity.issued_at.is_none_or(|issued| issued <= *at);
        identity.token_id.as_ref().is_some_and(|id| withdrawn.tokens.contains(id))
            || withdrawn.subjects.get(&identity.subject).is_some_and(issued_before)
    }
}

/// Refuses a token that the edge has let in before it knew better. What outlasts its request asks this in its commit, so
/// either that commit comes first and the revocation finds what it made, or it is refused.
pub(crate) fn require_unrevoked(tx: &mut Tx, caller: &Caller) -> Result<()> {
    refuse_if_revoked(caller, tx.get_many(&Revocation::keys_for(caller))?)
}

pub(crate) fn refuse_if_revoked(caller: &Caller, stored: Vec<Option<Revocation>>) -> Result<()> {
    let mut found = Revocations::default();
    stored.into_iter().flatten().for_each(|revocation| found.add(revocation));
    if found.cover(caller.identity()) {
        return Err(Error::new(Code::Forbidden, "Your token has been revoked. Get a new one."));
    }
    Ok(())
}
