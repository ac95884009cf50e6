//! Tokens that a tenant's admin issues for its agents and robots.
//!
//! One is never an admin's, ends no later than the token that issued it, and is revoked with that. So a stolen admin
//! token cannot be made to outlast its revocation.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Author, Code, Error, Record, Result, Stream, Subject, TenantId, excerpt};
use taskyard_runtime::tokens::{IssuedToken, TokenEvent, TokenFacts};

use super::{Ended, Scan, Service, Tx};
use crate::auth::{Access, Caller, Grant, Revoked, Scopes, Secrets};

/// Of those that have not expired, revoked or not.
const MOST_TOKENS: usize = 2000;
const DEFAULT_DAYS: u32 = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// Who holds it, as history will name them.
    subject: Subject,
    /// Any but admin.
    scopes: Vec<String>,
    /// By default 30. It ends with your own token, if that is sooner.
    #[schemars(range(min = 1))]
    days: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Issued {
    #[serde(flatten)]
    issued: IssuedToken,
    /// It is in no other reply.
    token: String,
}

#[derive(Serialize, JsonSchema)]
pub struct TokenList {
    /// The latest first.
    tokens: Vec<IssuedToken>,
    may_issue: bool,
}

fn scopes_of(names: &[String]) -> Result<Scopes> {
    let offered = || Scopes::NAMES.into_iter().filter(|name| *name != "admin");
    let advice = || format!("Give one or more of {}.", offered().collect::<Vec<_>>().join(", "));
    match names.iter().find(|name| offered().all(|known| known != *name)) {
        Some(name) => Err(Error::invalid("scopes", format_args!("{} cannot be issued. {}", excerpt(name), advice()))),
        None if names.is_empty() => Err(Error::invalid("scopes", advice())),
        None => Ok(Scopes::from_names(names.iter().map(String::as_str))),
    }
}

impl Service {
    fn signer(&self) -> Result<Secrets> {
        let refusal = |cause| Error::new(Code::InvalidState, format_args!("{cause} Ask the operator for a token."));
        if !self.settings().tokens.issue {
            return Err(refusal("Issuing tokens is switched off (tokens.issue)."));
        }
        Secrets::load(self.settings())
            .map_err(Error::internal)?
            .ok_or_else(|| refusal("Only the identity provider issues tokens here."))
    }

    pub(super) async fn issued_tokens(&self, tenant: &TenantId) -> Result<Vec<IssuedToken>> {
        let mut tokens: Vec<IssuedToken> = self.store().scan(tenant, Scan::prefix("", 2 * MOST_TOKENS)).await?;
        tokens.retain(|token| token.tenant == *tenant);
        Ok(tokens)
    }

    pub async fn list_tokens(&self, caller: &Caller) -> Result<TokenList> {
        caller.require(Access::Admin)?;
        let mut tokens = self.issued_tokens(caller.tenant()).await?;
        tokens.sort_by_key(|token| std::cmp::Reverse(token.issued_at));
        Ok(TokenList { tokens, may_issue: self.signer().is_ok() })
    }

    pub async fn issue_token(&self, caller: &Caller, NewToken { subject, scopes, days }: NewToken) -> Result<Issued> {
        caller.require(Access::Admin)?;
        let (signer, scopes, own, now) = (self.signer()?, scopes_of(&scopes)?, caller.identity(), self.now());
        if days == Some(0) {
            return Err(Error::invalid("days", "use 1 or more."));
        }
        let ttl = (Duration::from_hours(24) * days.unwrap_or(DEFAULT_DAYS)).min(own.expires_at.since(now));
        let grant = Grant { tenant: own.tenant.clone(), subject: subject.clone(), scopes, ttl };
        let (token, token_id, expires_at) = signer.issue_known(&grant, now).map_err(Error::internal)?;
        let issued = IssuedToken {
            facts: TokenFacts { token_id, subject, scopes: scopes.names().map(String::from).collect(), expires_at },
            tenant: own.tenant.clone(),
            issued_at: now,
            issued_by: own.subject.clone(),
            issued_with: own.token_id.clone(),
            revoked_at: None,
        };
        let record = issued.clone();
        self.write(caller, move |tx| {
            if tx.scan::<IssuedToken>(Scan::prefix("", MOST_TOKENS))?.len() >= MOST_TOKENS {
                let problem = format!("A tenant has at most {MOST_TOKENS} issued tokens. Wait for some to expire.");
                return Err(Error::new(Code::LimitExceeded, problem));
            }
            tx.emit(Stream::Admin, TokenEvent::Issued(record.facts.clone()));
            tx.put_cold(record.clone());
            Ok(())
        })
        .await?;
        // A revocation is stored before it looks for records. So either it has found this one, or it is found here.
        if self.revocations_since(None).await?.is_some_and(|revocations| revocations.cover(own)) {
            self.withdraw(issued, Author::default()).await?;
            return Err(Error::new(Code::Forbidden, "Your token has been revoked. Get a new one."));
        }
        Ok(Issued { issued, token })
    }

    pub async fn revoke_token(&self, caller: &Caller, id: &str) -> Result<IssuedToken> {
        caller.require(Access::Admin)?;
        let found = self.stored::<IssuedToken>(caller, id.trim().to_lowercase()).await?;
        let missing = || Error::new(Code::NotFound, "No token with this id was issued here, or it has expired.");
        let token = found.filter(|token| token.tenant == *caller.tenant()).ok_or_else(missing)?;
        Ok(self.withdraw(token, caller.subject().into()).await?.0)
    }

    /// The issued tokens that a revocation names, and those that what it names has issued.
    pub(super) async fn tokens_with(&self, tenant: &TenantId, revoked: &Revoked) -> Result<Vec<IssuedToken>> {
        let mut tokens = self.issued_tokens(tenant).await?;
        tokens.retain(|token| {
            let is_named = revoked.names(token.facts.subject.as_str(), Some(&token.key()));
            token.revoked_at.is_none()
                && (is_named || revoked.names(token.issued_by.as_str(), token.issued_with.as_deref()))
        });
        Ok(tokens)
    }

    /// The token stops working first, and then its record says so. If the last commit fails, a repeat makes it.
    pub(super) async fn withdraw(&self, token: IssuedToken, by: Author) -> Result<(IssuedToken, Ended)> {
        let (tenant, id) = (token.tenant.clone(), token.key());
        let ended = self
            .revoke_alone(&tenant, Revoked::Token { id: id.clone(), expires_at: Some(token.facts.expires_at) })
            .await?;
        let mark = move |tx: &mut Tx| {
            tx.use_reserve();
            let mut token = tx.get::<IssuedToken>(&id)?.unwrap_or_else(|| token.clone());
            if token.revoked_at.is_none() {
                token.revoked_at = Some(tx.now());
                tx.act_as(by.clone());
                tx.emit(Stream::Admin, TokenEvent::Revoked(token.facts.clone()));
                tx.put_cold(token.clone());
            }
            Ok(token)
        };
        Ok((self.store().write(&tenant, self.clone(), None, mark).await?, ended))
    }
}
