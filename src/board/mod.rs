//! The board: its page, and the JSON and SSE routes that the page and other programs call. It has no rules of its own.

mod api;
mod events;
mod markdown;
mod pages;
mod wire;

pub use api::api;
pub use pages::pages;
