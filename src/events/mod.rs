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

pub(crate) use alerts::{
    About, Alert, AlertEvent, AlertKind, AlertView, Cause, Plight, Stage, acknowledge, raise, resolve,
};
pub(crate) use cursor::{Cursor, Place};
pub(crate) use deliveries::{Delivery, Progress, Try, note_attempt, owe, ring, start_afresh, take_turn};
pub(crate) use endpoints::{
    Endpoint, Format, SECRET_PREFIX, Secrets, WebhookEvent, WebhookFacts, add_endpoint, delete_endpoint, disable,
    enable, replay, rotate_secret,
};
pub(crate) use filter::Filter;
pub(crate) use state::State;
pub(crate) use stored::{Area, Chunk, EventView, chunks};
pub(crate) use tokens::{IssuedToken, TokenEvent, TokenFacts};
