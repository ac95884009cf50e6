//! Plans, as an agent's client sees them.

mod archive;
mod bounds;
mod deadlocks;
mod dropping;
mod graph;
mod guidance;
mod handoff;
mod indexes;
mod listing;
mod memory;
mod moving;
mod naming;
mod review;
mod roles;
mod scale;
mod searching;
mod shelf;
mod simulation;
mod splitting;
mod stdio;
pub mod steps;
mod subtasks;
mod updating;
mod working;
