//! The HTTP edge: everything that happens to a request before and after `mcp`, `api` or `board` answers it.

mod admission;
mod app;
mod body;
mod challenge;
mod guard;
mod observe;
mod pace;
mod probes;
mod refusal;
mod router;
mod rpc;
mod server;
mod site;
mod stack;

pub use app::App;
pub use server::bind;
pub use site::base_url;
