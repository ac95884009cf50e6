//! The taskyard program: its commands, and where its settings come from. `ARCHITECTURE.md` has the map of the crates.

pub mod cli;
pub mod settings;
