//! Who is calling, and what they may do.

mod caller;
mod scope;

pub use caller::{Caller, Identity, Once};
pub use scope::{Access, Scopes};
