//! taskyard: a durable, multi-tenant MCP service where remote agents plan, schedule, claim and finish work.
//!
//! `ARCHITECTURE.md` has the map of these modules and their invariants.

pub mod auth;
pub mod base;
pub mod board;
pub mod cli;
pub mod config;
mod events;
pub mod fleet;
pub mod http;
pub mod jobs;
pub mod mcp;
mod outbound;
pub mod plans;
pub mod service;
pub mod store;
pub mod telemetry;
pub mod tools;
