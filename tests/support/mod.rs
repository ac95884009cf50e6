//! The harness that every test shares.
//!
//! [`TestYard`] is the real router in this process, on a clock that the test moves. [`Server`] is the built
//! binary serving, and [`Shell`] runs its other commands. Each gets a database of its own: SQLite, or a schema in the
//! PostgreSQL that `TASKYARD_TEST_DATABASE_URL` names.

mod client;
mod database;
mod receiver;
pub mod sample;
mod server;
mod shell;
mod wire;
mod yard;

use std::time::Duration;

pub use client::{Client, Failure};
pub use database::{TestDatabase, postgres_url};
pub use receiver::{LOOPBACK_ALLOWED, Mood, Receiver};
use serde_json::Value;
pub use server::Server;
pub use shell::{Ran, Shell};
pub use wire::{Reply, Request, http_client};
pub use yard::{TestYard, YardBuilder};

/// Signs the tokens of every yard and server, unless a test sets another.
pub const SECRET: &str = "a secret for tests, of at least 32 bytes";
/// How long a test waits for something that should happen before it fails. It is never waited out on success.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Asks until `probe` has an answer, for what another thread or process does in its own time.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let asking = async {
        loop {
            match probe().await {
                Some(answer) => return answer,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, asking).await.unwrap_or_else(|_| panic!("gave up waiting: {what}"))
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

/// An object with the fields of `changes` put in.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}
