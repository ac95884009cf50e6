//! What the store is told when it opens.

use std::{path::PathBuf, time::Duration};

use taskyard_core::Kind;

#[derive(Clone)]
pub struct Options {
    /// Where the SQLite file is, unless `url` names a database.
    pub data_dir: PathBuf,
    pub url: Option<String>,
    pub lock_timeout: Duration,
    /// For PostgreSQL. SQLite has one.
    pub writers: usize,
    pub readers: usize,
    pub queued_writes: usize,
    /// The kinds of record that belong to no part.
    pub kinds: &'static [Kind],
    /// The bytes that one tenant may store.
    pub disk_quota: u64,
    pub memory: Memory,
    pub retention: Retention,
}

/// How the process's bytes are shared out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub total: usize,
    /// For one tenant's live records.
    pub tenant: usize,
    /// For those of all the tenants in memory.
    pub live: usize,
    /// For the large replies that are being made or sent.
    pub replies: usize,
}

/// How long the past is kept.
#[derive(Clone, Copy)]
pub struct Retention {
    /// With none, they are not stored.
    pub events: Option<Duration>,
    /// With none, for ever.
    pub edits: Option<Duration>,
}
