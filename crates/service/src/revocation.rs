//! What all replicas must agree on about callers. It is kept under a tenant that no token can name.
//!
//! A revocation is kept in its own tenant too, where commits can ask for it and an archive takes it along.

use serde::{Deserialize, Serialize};
use taskyard_core::{Author, Error, Record, Result, Subject, TenantId};
use taskyard_runtime::jobs::Owner;
use taskyard_store::{Position, Scan};
use uuid::Uuid;

use super::{Service, Tx, jobs::cancel_jobs_of, webhooks::disable_webhooks_of};
use crate::auth::{Caller, Revocation, Revocations, Revoked, SYSTEM_TENANT, Scopes, Sealer};

const PAGE: usize = 1000;
const REVISION: &str = "revocations";
const SESSION_KEY: &str = "session_key";

/// A random value under a name.
#[derive(Serialize, Deserialize)]
pub(crate) struct Nonce {
    name: String,
    value: Uuid,
}

impl Record for Nonce {
    const KIND: &'static str = "nonce";

    fn key(&self) -> String {
        self.name.clone()
    }

    fn is_live(&self) -> bool {
        false
    }
}

impl Nonce {
    fn new(name: &str) -> Self {
        Self { name: name.into(), value: Uuid::new_v4() }
    }
}

/// What has ended with a revoked token.
#[derive(Debug, Default)]
pub struct Ended {
    /// The subjects of the tokens that it had issued.
    pub tokens: Vec<Subject>,
    /// The origins of its webhooks.
    pub webhooks: Vec<String>,
    pub jobs: usize,
}

impl Service {
    /// For the command line: it takes the database, not a token, to revoke. What a revoked token has made goes with it.
    pub async fn revoke(&self, tenant: TenantId, revoked: Revoked) -> Result<Ended> {
        let mut ended = self.revoke_alone(&tenant, revoked.clone()).await?;
        for token in self.tokens_with(&tenant, &revoked).await? {
            ended.tokens.push(token.facts.subject.clone());
            ended.jobs += self.withdraw(token, Author::default()).await?.1.jobs;
        }
        Ok(ended)
    }

    /// Stops the token, and then its webhooks, jobs and waiting calls. If the second commit fails, a repeat makes it.
    pub(super) async fn revoke_alone(&self, tenant: &TenantId, revoked: Revoked) -> Result<Ended> {
        let revocation = Revocation { tenant: tenant.clone(), revoked, at: self.now() };
        self.publish(vec![revocation.clone()]).await?;
        // A tenant that has stored nothing stays so, or no archive could be imported into it.
        if self.store().read(tenant, None).await?.position == Position::default() {
            return Ok(Ended::default());
        }
        let service = self.clone();
        let end = move |tx: &mut Tx| {
            tx.use_reserve();
            tx.put_cold(revocation.clone());
            let revoked = &revocation.revoked;
            let is_its =
                |owner: &Owner| !owner.is_local && revoked.names(owner.subject.as_str(), owner.token_id.as_deref());
            Ok(Ended {
                tokens: Vec::new(),
                webhooks: disable_webhooks_of(tx, revoked),
                jobs: cancel_jobs_of(&service, tx, is_its)?,
            })
        };
        self.store().write(tenant, self.clone(), None, end).await
    }

    /// Has every replica refuse the tokens that are revoked in a tenant which has come from an archive.
    pub(super) async fn publish_imported(&self, caller: &Caller) -> Result<()> {
        let listed = self.issued_tokens(caller.tenant()).await?.into_iter().filter_map(|token| {
            let revoked = Revoked::Token { id: token.key(), expires_at: Some(token.facts.expires_at) };
            Some(Revocation { at: token.revoked_at?, tenant: token.tenant, revoked })
        });
        self.publish(listed.collect()).await?;
        let mut after = None;
        loop {
            let page = self.scan_page::<Revocation>(caller, Scan { after, ..Scan::prefix("", PAGE) }).await?;
            self.publish(page.items.into_iter().filter(|it| it.tenant == *caller.tenant()).collect()).await?;
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    async fn publish(&self, revocations: Vec<Revocation>) -> Result<()> {
        if revocations.is_empty() {
            return Ok(());
        }
        self.write(&system()?, move |tx| {
            tx.use_reserve();
            let known = tx.get_many::<Revocation>(&Vec::from_iter(revocations.iter().map(Record::key)))?;
            for (revocation, known) in revocations.iter().zip(known) {
                if known.is_none_or(|known| known.at <= revocation.at) {
                    tx.put_cold(revocation.clone());
                }
            }
            tx.put_cold(Nonce::new(REVISION));
            Ok(())
        })
        .await
    }

    /// All revocations, unless there has been none since the revision `known`.
    pub async fn revocations_since(&self, known: Option<Uuid>) -> Result<Option<Revocations>> {
        let system = system()?;
        // Read first, so that one made during the scan is found the next time.
        let revision = self.stored::<Nonce>(&system, REVISION).await?.map(|nonce| nonce.value);
        if revision == known {
            return Ok(None);
        }
        let (mut all, mut after) = (Revocations::default(), None);
        all.revision = revision;
        loop {
            let page = self.scan_page::<Revocation>(&system, Scan { after, ..Scan::prefix("", PAGE) }).await?;
            page.items.into_iter().for_each(|revocation| all.add(revocation));
            after = page.next;
            if after.is_none() {
                return Ok(Some(all));
            }
        }
    }

    /// Signs session ids where no secret is set. The first replica to ask makes the key.
    pub async fn stored_sealer(&self) -> Result<Sealer> {
        let key = self
            .write(&system()?, |tx| {
                let nonce = tx.get(SESSION_KEY)?.unwrap_or_else(|| Nonce::new(SESSION_KEY));
                let key = nonce.value;
                tx.put_cold(nonce);
                Ok(key)
            })
            .await?;
        Ok(Sealer::new(key.as_bytes(), None))
    }
}

fn system() -> Result<Caller> {
    let (tenant, subject) = (SYSTEM_TENANT.parse(), SYSTEM_TENANT.parse());
    Ok(Caller::local(tenant.map_err(Error::internal)?, subject.map_err(Error::internal)?, Scopes::ADMIN))
}
