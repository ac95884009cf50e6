//! A token that an admin has issued. The token itself is never stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{BoardArea, Record, Subject, TenantId, Timestamp, event_types};
use uuid::Uuid;

taskyard_core::kinds!(pub KINDS: IssuedToken);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct TokenFacts {
    /// Its `jti`.
    pub token_id: Uuid,
    pub subject: Subject,
    pub scopes: Vec<String>,
    pub expires_at: Timestamp,
}

event_types! {
    TokenEvent {
        "token.issued" => Issued(TokenFacts),
        "token.revoked" => Revoked(TokenFacts),
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    pub facts: TokenFacts,
    /// An archive may bring the record to another.
    pub tenant: TenantId,
    pub issued_at: Timestamp,
    pub issued_by: Subject,
    /// The `jti` of the admin's token.
    pub issued_with: Option<String>,
    pub revoked_at: Option<Timestamp>,
}

impl Record for IssuedToken {
    const KIND: &'static str = "issued_token";
    const SHOWN_IN: &[BoardArea] = &[BoardArea::Tokens];

    fn key(&self) -> String {
        self.facts.token_id.to_string()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.facts.expires_at)
    }
}
