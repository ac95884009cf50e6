//! The fleet: schedules, generation, tasks and dispatch.

mod binary;
mod bounds;
mod calendar;
mod claims;
mod contract;
mod contract_week;
mod example;
mod files;
mod forecast;
mod generation;
pub mod helpers;
mod large;
mod leases;
mod lists;
mod planned;
mod proof;
mod queue;
mod robots;
mod rules;
mod schedules;
mod simulation;
mod space;
mod statistics;
mod tasks;
mod timer;
mod truth;
mod zones;
