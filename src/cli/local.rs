//! What the commands that work on one tenant's data share.

use std::sync::Arc;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    auth::{Caller, SYSTEM_TENANT, Scopes},
    base::{Clock, ProjectId, TenantId},
    config::Settings,
    service::{Progress, Service},
};

#[derive(clap::Args)]
pub struct Whose {
    /// The tenant
    #[arg(long)]
    pub tenant: TenantId,
    /// The project, for Shrimp data [default: default]
    #[arg(long)]
    pub project: Option<ProjectId>,
}

impl Whose {
    /// Runs `work` as the tenant's administrator, on a service that has no timers and no port.
    pub async fn run<T>(
        self,
        settings: Arc<Settings>,
        work: impl AsyncFnOnce(&Service, &Caller) -> Result<T>,
    ) -> Result<T> {
        ensure!(self.tenant.as_str() != SYSTEM_TENANT, "The tenant {SYSTEM_TENANT} is reserved. Choose another.");
        let mut caller = Caller::local(self.tenant, "command-line".parse()?, Scopes::ADMIN);
        caller.project = self.project.unwrap_or_default();
        let service = Service::open(settings, Clock::system()).await?;
        let outcome = work(&service, &caller).await;
        service.shutdown().await;
        outcome
    }
}

/// A bar on standard error, if that is a terminal.
pub fn progress_bar() -> Result<Progress> {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} records, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(Box::new(move |done, total| {
        if bar.length().is_none() {
            bar.set_length(total);
        }
        bar.set_position(done);
    }))
}
