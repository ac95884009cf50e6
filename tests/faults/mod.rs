//! The built binary while things break. The tests marked `ignore` need PostgreSQL's server programs, `pgbouncer`,
//! `openssl` or Linux's `unshare`; `.ci/run` runs them with `cargo test --test main -- --ignored`.

#![cfg(unix)]

mod chaos;
mod checker;
mod cluster;
mod damage;
mod outages;
mod pooler;
mod proxy;
mod rented;
mod tls;
mod webhooks;
mod workload;
