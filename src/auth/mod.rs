//! Who is calling, and what they may do.

mod caller;
mod scope;
mod sealer;

pub use caller::{Caller, Identity, Once};
pub use scope::{Access, Scopes};
pub use sealer::Sealer;

/// Put in a response's extensions, it makes the HTTP layer answer 403 `insufficient_scope` instead, with the
/// challenge that lets a client ask its identity provider for this access.
#[derive(Clone, Copy, Debug)]
pub struct InsufficientScope(pub Access);
