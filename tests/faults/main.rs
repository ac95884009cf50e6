//! The built binary while things break. The tests marked `ignore` need PostgreSQL's server programs, `openssl` or
//! Linux's `unshare`; `.ci/run` runs them with `cargo test --test faults -- --include-ignored`.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod chaos;
mod checker;
mod cluster;
mod outages;
mod proxy;
mod tls;
mod workload;
