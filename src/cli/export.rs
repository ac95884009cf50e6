//! `taskyard export`

use std::{
    io::{self, Write},
    sync::Arc,
};

use anyhow::{Result, ensure};
use taskyard_core::excerpt;
use taskyard_fleet::Day;
use taskyard_plans::{Plan, view::markdown::Markdown};
use taskyard_service::{Service, auth::Caller, config::Settings};

use super::local::{Whose, progress_bar};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to write to standard output
    kind: Kind,
    #[command(flatten)]
    whose: Whose,
    /// For csv: the first date on which a task was due
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Day>,
    /// For csv: the last such date
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<Day>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A project's plan, as Shrimp Task Manager's tasks.json
    Shrimp,
    /// A project's plan for a pull request, with a Mermaid graph
    Markdown,
    /// All of the tenant, for `taskyard import archive` on either database
    Archive,
    /// The fleet's tasks, for a spreadsheet
    Csv,
}

pub(crate) async fn run(settings: Arc<Settings>, Args { kind, whose, from, to }: Args) -> Result<()> {
    ensure!(matches!(kind, Kind::Csv) || from.or(to).is_none(), "--from and --to go only with csv. Leave them out.");
    let export = async |service: &Service, caller: &Caller| match kind {
        Kind::Shrimp => super::shrimp::export(service, caller).await,
        Kind::Markdown => markdown(service, caller).await,
        Kind::Archive => archive(service, caller).await,
        Kind::Csv => csv(service, caller, (from, to)).await,
    };
    whose.run(settings, export).await
}

async fn markdown(service: &Service, caller: &Caller) -> Result<()> {
    let plan = service.plan(caller).await?;
    io::stdout().write_all(Markdown { project: &caller.project, plan: &plan }.to_string().as_bytes())?;
    tell_exported(service, caller, &plan).await
}

/// Says how much was written, and where the tasks are if the project has never had any.
pub(super) async fn tell_exported(service: &Service, caller: &Caller, plan: &Plan) -> Result<()> {
    eprintln!("Exported {} tasks of project {}.", plan.len(), excerpt(caller.project.as_str()));
    if plan.project().is_none() {
        for other in service.projects(caller).await?.iter().take(20) {
            eprintln!("--project {:?} has {} tasks.", other.project.as_str(), other.counts.total);
        }
    }
    Ok(())
}

async fn archive(service: &Service, caller: &Caller) -> Result<()> {
    let records = service.export_archive(caller, io::stdout(), progress_bar()?).await?;
    eprintln!("Exported {records} records.");
    Ok(())
}

async fn csv(service: &Service, caller: &Caller, dates: (Option<Day>, Option<Day>)) -> Result<()> {
    let tasks = service.export_csv(caller, dates, io::BufWriter::new(io::stdout())).await?;
    eprintln!("Exported {tasks} tasks.");
    Ok(())
}
