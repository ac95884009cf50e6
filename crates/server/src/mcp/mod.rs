//! The Model Context Protocol, over HTTP and stdio.
//!
//! A tool's call that cannot wait is answered [`direct`]ly. The [`bridge`] sees any other message first, and serves what
//! rmcp cannot. rmcp serves the rest, each request by itself, through [`handler`].

mod asking;
mod bridge;
mod call;
mod catalog;
mod completion;
mod direct;
mod handler;
mod http;
mod message;
mod parked;
mod prompts;
mod resources;
mod session;
mod sse;
pub mod stdio;
mod tasks;

use std::sync::Arc;

use taskyard_service::{Service, tools::Registry};

pub use self::{handler::STATELESS, http::Http};
pub(crate) use self::{http::refused_call, message::Peek};

/// What every request of a process shares. A clone is cheap.
#[derive(Clone)]
struct Endpoint {
    service: Service,
    catalog: Arc<catalog::Catalog>,
    relays: bridge::Relays,
    /// On stdio, where a board may have to be opened first.
    workplace: Option<Arc<dyn stdio::Workplace>>,
}

impl Endpoint {
    fn new(service: Service, tools: Arc<Registry>) -> Self {
        Self {
            service,
            catalog: Arc::new(catalog::Catalog::new(tools)),
            relays: bridge::Relays::default(),
            workplace: None,
        }
    }
}
