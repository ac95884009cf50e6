//! What real hosts and models do to a plan's tools. `tests/clients/hosts` runs the hosts themselves.

#[path = "../../benches/yard/feature.rs"]
mod feature;
#[path = "../plans/steps.rs"]
#[allow(dead_code)]
mod steps;
#[path = "../support/mod.rs"]
mod support;

mod blanks;
mod holders;
mod lean;
