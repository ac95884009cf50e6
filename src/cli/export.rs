//! `taskyard export`

use std::{io, sync::Arc};

use anyhow::Result;

use super::local::{Whose, progress_bar};
use crate::{auth::Caller, config::Settings, service::Service};

#[derive(clap::Args)]
pub struct Args {
    /// What to write to standard output
    kind: Kind,
    #[command(flatten)]
    whose: Whose,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// All of the tenant, for `taskyard import archive` on either database
    Archive,
}

pub async fn run(settings: Arc<Settings>, Args { kind, whose }: Args) -> Result<()> {
    let export = async |service: &Service, caller: &Caller| match kind {
        Kind::Archive => archive(service, caller).await,
    };
    whose.run(settings, export).await
}

async fn archive(service: &Service, caller: &Caller) -> Result<()> {
    let records = service.export_archive(caller, io::stdout(), progress_bar()?).await?;
    eprintln!("Exported {records} records.");
    Ok(())
}
