//! Plans, as an agent's client sees them.

#[path = "../support/mod.rs"]
mod support;

mod archive;
mod graph;
mod guidance;
mod indexes;
mod listing;
mod memory;
mod roles;
mod scale;
mod splitting;
mod stdio;
mod steps;
mod updating;
mod working;
