//! `taskyard delete-tenant`

use std::sync::Arc;

use anyhow::{Result, ensure};
use taskyard_core::TenantId;
use taskyard_service::config::Settings;

use super::local::Whose;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tenant
    #[arg(long)]
    tenant: TenantId,
    /// Really delete; without this it only counts
    #[arg(long)]
    yes: bool,
}

pub(crate) async fn run(settings: Arc<Settings>, Args { tenant, yes }: Args) -> Result<()> {
    let whose = Whose { tenant: Some(tenant), project: None };
    let records = whose.run(settings, async |service, caller| service.delete_tenant(caller, !yes).await).await?;
    ensure!(yes, "This would delete {records} records for good. Add --yes to do it.");
    println!("Deleted {records} records.");
    Ok(())
}
