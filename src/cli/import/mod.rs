//! `taskyard import`

mod summary;
mod trackers;

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use taskyard_plans::import::Reading;
use taskyard_service::{Service, auth::Caller, config::Settings};

use self::summary::Summary;
use super::local::{Whose, progress_bar};
use crate::cli::files;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the file holds
    kind: Kind,
    /// The file, or for a tracker the repository that holds it; - is standard input
    path: PathBuf,
    #[command(flatten)]
    whose: Whose,
    /// Check and report, but store nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Shrimp Task Manager's tasks.json, or its data folder
    Shrimp,
    /// Task Master's tasks.json; a tag other than master goes to the project PROJECT-TAG
    Taskmaster,
    /// Beads' issues.jsonl, or what `bd export` writes
    Beads,
    /// Backlog.md's folder, with its drafts and its archive
    Backlog,
    /// Spec Kit's or Kiro's tasks.md
    Checklist,
    /// A whole tenant, from `taskyard export archive`
    Archive,
    /// Zones, as CSV or JSON
    Zones,
}

pub(crate) async fn run(settings: Arc<Settings>, Args { kind, path, whose, dry_run }: Args) -> Result<()> {
    let import = async |service: &Service, caller: &Caller| match kind {
        Kind::Shrimp => super::shrimp::import(service, caller, &path, dry_run).await,
        Kind::Taskmaster => tracker(service, caller, trackers::taskmaster(&path, service.now())?, dry_run).await,
        Kind::Beads => tracker(service, caller, trackers::beads(&path, service.now())?, dry_run).await,
        Kind::Backlog => tracker(service, caller, trackers::backlog(&path, service.now())?, dry_run).await,
        Kind::Checklist => tracker(service, caller, trackers::checklist(&path, service.now())?, dry_run).await,
        Kind::Archive => archive(service, caller, &path, dry_run).await,
        Kind::Zones => super::zones::import(service, caller, &path, dry_run).await,
    };
    whose.run(settings, import).await.with_context(|| format!("nothing was imported from {}", files::name(&path)))
}

async fn tracker(service: &Service, caller: &Caller, reading: Reading, dry_run: bool) -> Result<()> {
    let (read, left_out) = (reading.item_count(), reading.left_out().cloned().collect());
    let outcomes = service.import_plan(caller, reading, dry_run).await?;
    // The import has happened, so a reader that leaves early, such as `head`, must not make it look failed.
    let summary = Summary { read, left_out, outcomes, dry_run }.to_string();
    if let Err(error) = io::stdout().write_all(summary.as_bytes()) {
        eprintln!("The summary was cut short: {error}");
    }
    Ok(())
}

async fn archive(service: &Service, caller: &Caller, path: &Path, dry_run: bool) -> Result<()> {
    let input: Box<dyn Read + Send> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let imported = service.import_archive(caller, input, dry_run, progress_bar()?).await?;
    let verb = if dry_run { "Would add" } else { "Added" };
    println!("{verb} {} records; {} were there already.", imported.added, imported.already_there);
    Ok(())
}
