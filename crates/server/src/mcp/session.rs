//! What a handshake settled. Over HTTP the client carries it in a signed id, so no replica has to remember it.

use std::sync::Arc;

use serde_json::{Value, json};
use taskyard_service::auth::{Caller, Sealer};
use uuid::Uuid;

/// The protocol versions that begin with `initialize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Revision {
    V2024_11_05,
    /// Also what a request that names no version is taken for.
    #[default]
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
}

impl Revision {
    const ALL: [Self; 4] = [Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25];

    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.name().as_bytes() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
        }
    }

    pub(crate) fn has_tasks(self) -> bool {
        self == Self::V2025_11_25
    }

    pub(crate) fn has_forms(self) -> bool {
        matches!(self, Self::V2025_06_18 | Self::V2025_11_25)
    }

    pub(crate) fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Session {
    pub revision: Revision,
    /// Whether the client can put a form to a person.
    pub elicits: bool,
    pub nonce: Arc<str>,
}

impl Session {
    /// For the parameters of an `initialize` request.
    pub(crate) fn begin(params: &Value) -> Self {
        let asked = params["protocolVersion"].as_str().and_then(|name| Revision::named(name.as_bytes()));
        let modes = params["capabilities"]["elicitation"].as_object();
        Self {
            revision: asked.unwrap_or(Revision::V2025_11_25),
            elicits: modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url")),
            nonce: Uuid::new_v4().simple().to_string().into(),
        }
    }

    /// The `Mcp-Session-Id`.
    pub(crate) fn seal(&self, sealer: &Sealer, caller: &Caller) -> String {
        let claims = json!([caller.tenant(), caller.subject(), self.revision.name(), self.elicits, self.nonce]);
        sealer.seal(claims.to_string().as_bytes())
    }

    /// The session, if it was sealed for this tenant and subject.
    pub(crate) fn open(id: &str, sealer: &Sealer, caller: &Caller) -> Option<Self> {
        let claims = sealer.open(id)?;
        let (tenant, subject, revision, elicits, nonce): (String, String, &str, bool, &str) =
            serde_json::from_slice(&claims).ok()?;
        let revision = Revision::named(revision.as_bytes())?;
        (tenant == caller.tenant().as_str() && subject == caller.subject().as_str()).then(|| Self {
            revision,
            elicits,
            nonce: nonce.into(),
        })
    }
}
