//! `taskyard check`

use anyhow::Result;

use crate::{config::Settings, service::Service};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(settings: &Settings, _: Args) -> Result<()> {
    Service::check(settings).await
}
