//! A child process that logs to a file and ends with its handle.

use std::{
    fs,
    net::SocketAddr,
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{Bench, http::Endpoint, load::PATIENCE, meter::Meter};

pub struct Process {
    pub child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn start(bench: &Bench, command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new_in(&bench.scratch)?;
        let child = command.stderr(log.reopen()?).spawn();
        Ok(Self { child: child.with_context(|| format!("Cannot start {:?}", command.get_program()))?, log })
    }

    pub fn meter(&self) -> Meter {
        Meter::of(self.child.id())
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Waits for the log line `{"message": "listening", "address": ..}`, which the baselines write too.
    pub fn listening(&mut self) -> Result<Endpoint> {
        let began = Instant::now();
        loop {
            if let Some(address) = self.log().lines().find_map(address_in) {
                return Ok(Endpoint { address, meter: self.meter() });
            }
            let starting = self.child.try_wait()?.is_none() && began.elapsed() < PATIENCE;
            ensure!(starting, "A server did not start: {}", self.log());
            sleep(Duration::from_micros(250));
        }
    }
}

fn address_in(line: &str) -> Option<SocketAddr> {
    let line = serde_json::from_str::<Value>(line).ok().filter(|line| line["message"] == "listening")?;
    line["address"].as_str()?.parse().ok()
}

impl Drop for Process {
    /// A clean stop, so that the next server on the same store has no log to recover.
    fn drop(&mut self) {
        let began = Instant::now();
        let running = |child: &mut Child| matches!(child.try_wait(), Ok(None));
        if running(&mut self.child) {
            let _ = kill(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGTERM);
        }
        while running(&mut self.child) && began.elapsed() < Duration::from_secs(10) {
            sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
