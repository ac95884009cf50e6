//! What all replicas must agree on about callers. It is kept under a tenant that no token can name.

use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Record, Result, TenantId};
use taskyard_store::Scan;
use uuid::Uuid;

use super::Service;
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

impl Service {
    /// For the command line: it takes the database, not a token, to revoke. The tokens that a revoked one has issued
    /// go with it.
    pub async fn revoke(&self, tenant: TenantId, revoked: Revoked) -> Result<()> {
        self.store_revocation(tenant.clone(), revoked.clone()).await?;
        self.withdraw_with(&tenant, &revoked).await
    }

    pub(super) async fn store_revocation(&self, tenant: TenantId, revoked: Revoked) -> Result<()> {
        self.write(&system()?, move |tx| {
            tx.put_cold(Revocation { tenant: tenant.clone(), revoked: revoked.clone(), at: tx.now() });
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
