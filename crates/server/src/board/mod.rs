//! The board: its page, and the JSON and SSE routes that the page and other programs call. It has no rules of its own.

mod api;
mod events;
mod markdown;
mod openapi;
mod pages;
mod routes;
mod tokens;
mod webhooks;
mod wire;

pub use api::{OPENAPI, api};
pub use openapi::openapi;
pub use pages::pages;
