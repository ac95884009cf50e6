//! CPU time and memory of other processes, from /proc.

use std::{collections::HashMap, fs, time::Duration};

use anyhow::{Context, Result};

/// The processes whose CPU a load is charged with.
#[derive(Clone)]
pub struct Meter {
    pub pid: u32,
    postmaster: Option<u32>,
}

/// Nanoseconds on a core, by thread. A process's own total counts in hundredths of a second, too coarse for a round.
#[derive(Default)]
pub struct Reading(HashMap<u32, u64>);

impl Meter {
    pub fn of(pid: u32) -> Self {
        Self { pid, postmaster: None }
    }

    /// Counts all the processes of a PostgreSQL server too.
    pub fn with_postgres(self, postmaster: Option<u32>) -> Self {
        Self { postmaster, ..self }
    }

    pub fn read(&self) -> Reading {
        let backends = self.postmaster.into_iter().flat_map(children);
        let threads = std::iter::once(self.pid).chain(backends).flat_map(|pid| {
            numbered(&format!("/proc/{pid}/task")).filter_map(move |thread| {
                let line = fs::read_to_string(format!("/proc/{pid}/task/{thread}/schedstat")).ok()?;
                Some((thread, line.split(' ').next()?.parse().ok()?))
            })
        });
        Reading(threads.collect())
    }

    pub fn since(&self, before: &Reading) -> Duration {
        let spent = |(thread, now): (u32, u64)| now.saturating_sub(before.0.get(&thread).copied().unwrap_or(0));
        Duration::from_nanos(self.read().0.into_iter().map(spent).sum())
    }

    /// The resident set of the main process, in bytes.
    pub fn memory(&self) -> Result<f64> {
        self.bytes("VmRSS")
    }

    /// The most that it has been, since the start or [`Meter::forget_peak`].
    pub fn peak_memory(&self) -> Result<f64> {
        self.bytes("VmHWM")
    }

    pub fn forget_peak(&self) -> Result<()> {
        Ok(fs::write(format!("/proc/{}/clear_refs", self.pid), "5")?)
    }

    fn bytes(&self, field: &str) -> Result<f64> {
        let kibibytes = status(self.pid, field).and_then(|size| size.strip_suffix(" kB")?.parse::<f64>().ok());
        Ok(kibibytes.context("The server is gone")? * 1024.0)
    }
}

/// A field of /proc/PID/status.
pub fn status(pid: u32, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}

pub fn parent(pid: u32) -> Option<u32> {
    status(pid, "PPid")?.parse().ok()
}

fn children(of: u32) -> impl Iterator<Item = u32> {
    numbered("/proc").filter(move |pid| parent(*pid) == Some(of))
}

fn numbered(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}
