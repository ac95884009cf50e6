//! The fleet: schedules, generation, tasks and dispatch.

#[path = "../support/mod.rs"]
mod support;

mod binary;
mod calendar;
mod claims;
mod example;
mod files;
mod generation;
mod helpers;
mod large;
mod leases;
mod lists;
mod queue;
mod schedules;
mod simulation;
mod space;
mod statistics;
mod tasks;
mod timer;
mod zones;
