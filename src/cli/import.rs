//! `taskyard import`

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::local::{Whose, progress_bar};
use crate::{auth::Caller, config::Settings, service::Service};

#[derive(clap::Args)]
pub struct Args {
    /// What the file holds
    kind: Kind,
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
    /// A whole tenant, from `taskyard export archive`; a PATH of - is standard input
    Archive,
    /// Zones, as CSV or JSON; a PATH of - is standard input
    Zones,
}

pub async fn run(settings: Arc<Settings>, Args { kind, path, whose, dry_run }: Args) -> Result<()> {
    let import = async |service: &Service, caller: &Caller| match kind {
        Kind::Shrimp => super::shrimp::import(service, caller, &path, dry_run).await,
        Kind::Archive => archive(service, caller, &path, dry_run).await,
        Kind::Zones => super::zones::import(service, caller, &path, dry_run).await,
    };
    whose.run(settings, import).await.with_context(|| format!("nothing was imported from {}", path.display()))
}

async fn archive(service: &Service, caller: &Caller, path: &Path, dry_run: bool) -> Result<()> {
    let input: Box<dyn Read + Send> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let imported = service.import_archive(caller, input, dry_run, progress_bar()?).await?;
    let verb = if dry_run { "Would add" } else { "Added" };
    println!("{verb} {} records; {} were there already.", imported.added, imported.already_there);
    Ok(())
}
