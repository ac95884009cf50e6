//! Who is calling, and what they may do.

mod caller;
mod claims;
mod jwt;
mod provider;
mod revocation;
mod scope;
mod sealer;
mod secrets;
mod verifier;

pub use caller::{Caller, Profile};
pub(crate) use caller::{IdempotencyKey, Identity};
pub use claims::{Grant, Rejection, SYSTEM_TENANT};
pub use revocation::Revoked;
pub(crate) use revocation::{Revocation, Revocations, refuse_if_revoked, require_unrevoked};
pub use scope::{Access, Scopes};
pub use sealer::Sealer;
pub use secrets::Secrets;
pub use verifier::Verifier;

/// Put in a response's extensions, it makes the HTTP layer answer 403 `insufficient_scope` instead, with the
/// challenge that lets a client ask its identity provider for this access.
#[derive(Clone, Copy, Debug)]
pub struct InsufficientScope(pub Access);
