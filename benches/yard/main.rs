//! `cargo bench`: measures the built binary against baselines from the same run. See `docs/performance.md`.

#![allow(unreachable_pub, reason = "no crate can use this one")]

mod baselines;
mod compare;
mod feature;
mod http;
mod load;
mod meter;
mod older;
mod postgres;
mod process;
mod report;
mod scenarios;
mod seed;
mod stdio;
mod yard;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Result, ensure};
use clap::Parser;
use mimalloc::MiMalloc;
use taskyard_core::effort::Counting;
use tempfile::TempDir;

use crate::{compare::Held, scenarios::Scenario};

/// The product's allocator, for the baselines that this program serves and for `shapes`.
#[global_allocator]
static ALLOCATOR: Counting<MiMalloc> = Counting(MiMalloc);

#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Options {
    /// The scenarios to run [default: all]
    scenarios: Vec<Scenario>,
    /// Short rounds and stores of a hundredth the size, to see that everything runs
    #[arg(long)]
    quick: bool,
    /// Put each scenario's tables in docs/benchmarks.md
    #[arg(long, conflicts_with_all = ["quick", "hold"])]
    write: bool,
    /// Keep the seeded stores in target/tmp/seeds, and use those that are there
    #[arg(long)]
    keep: bool,
    /// Instead of measuring, hold one load of the scenario and print its server's pid, for a profiler
    #[arg(long, value_name = "SECONDS", requires = "scenarios")]
    hold: Option<u64>,
    /// The load to hold: the first whose name has this text
    #[arg(long, value_name = "TEXT", requires = "hold")]
    load: Option<String>,
    /// For limits: the rows to run [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    row: Vec<scenarios::Row>,
    #[arg(long, hide = true)]
    serve: Option<baselines::Native>,
    /// Cargo passes it for `cargo bench`, and not for `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// One run of the benchmark.
pub struct Bench {
    options: Options,
    scratch: TempDir,
}

impl Bench {
    /// A size or a duration, as far as this run goes.
    pub fn scaled<T>(&self, full: T, quick: T) -> T {
        if self.options.quick { quick } else { full }
    }

    /// A number of stored tasks.
    pub fn size(&self, full: usize) -> usize {
        self.scaled(full, full / 100)
    }

    /// An empty folder that lasts as long as its handle.
    pub fn folder(&self) -> Result<TempDir> {
        Ok(tempfile::tempdir_in(&self.scratch)?)
    }

    pub fn seeds(&self) -> PathBuf {
        if self.options.keep { Path::new(TARGET_TMP) } else { self.scratch.path() }.join("seeds")
    }
}

/// Unlike /tmp, it is unlikely to be in memory, where a commit would cost nothing.
const TARGET_TMP: &str = env!("CARGO_TARGET_TMPDIR");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn main() -> Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let options = Options::parse();
    if let Some(baseline) = options.serve {
        return baseline.serve().map(|()| ExitCode::SUCCESS);
    }
    ensure!(cfg!(target_os = "linux"), "The benchmark reads /proc, so it needs Linux.");
    let is_optimised = ["release/taskyard", "dist/taskyard"].iter().any(|build| yard::program().ends_with(build));
    ensure!(is_optimised || !options.write, "Published figures are of the release or the dist build.");
    std::fs::create_dir_all(TARGET_TMP)?;
    let bench = Bench { options, scratch: tempfile::Builder::new().prefix("bench-").tempdir_in(TARGET_TMP)? };
    load::runtime()?.block_on(run(&bench))
}

/// A scenario that breaks does not stop the others, but fails the run.
async fn run(bench: &Bench) -> Result<ExitCode> {
    let mut exit = ExitCode::SUCCESS;
    for scenario in Scenario::chosen(&bench.options.scenarios) {
        let (name, began) = (scenario.name(), Instant::now());
        eprintln!("{name}: running");
        match scenario.run(bench).await {
            Ok(report) => {
                let tables = report.markdown();
                println!("### {name}\n\n{tables}");
                if bench.options.write {
                    report::replace(&repository("docs/benchmarks.md"), &name, &tables)?;
                }
                if report.has_failures {
                    exit = ExitCode::FAILURE;
                }
                if bench.options.hold.is_some() {
                    eprintln!("{name}: nothing was held. Give --load a part of a name in the load column.");
                    exit = ExitCode::FAILURE;
                }
            }
            Err(error) if error.is::<Held>() => {}
            Err(error) => {
                eprintln!("{name}: FAILED: {error:#}");
                exit = ExitCode::FAILURE;
            }
        }
        eprintln!("{name}: took {:.0?}", began.elapsed());
    }
    Ok(exit)
}
