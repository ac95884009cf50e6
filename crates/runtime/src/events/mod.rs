//! The event log, and what follows from it: alerts for people, and webhooks for programs.
//!
//! The other parts' rules emit most events, and this one never looks inside their types.

mod alerts;
mod cursor;
mod deliveries;
mod endpoints;
mod filter;
mod state;
mod stored;
mod tokens;

pub use alerts::{About, Alert, AlertEvent, AlertKind, AlertView, Cause, Plight, Stage, acknowledge, raise, resolve};
pub use cursor::{Cursor, Place};
pub use deliveries::{Delivery, Progress, Try, note_attempt, owe, ring, start_afresh, take_turn};
pub use endpoints::{
    Endpoint, Format, SECRET_PREFIX, Secrets, WebhookEvent, WebhookFacts, add_endpoint, delete_endpoint, disable,
    enable, replay, rotate_secret,
};
pub use filter::Filter;
pub use state::{KINDS, State};
pub use stored::{Area, Chunk, EventView, chunks};
pub use tokens::{IssuedToken, TokenEvent, TokenFacts};
