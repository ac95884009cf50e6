//! Shrimp Task Manager's files: `import shrimp`, `export shrimp`, and `DATA_DIR` under `taskyard stdio`.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use anyhow::Result;
use taskyard_core::excerpt;
use taskyard_service::{Service, auth::Caller};

use crate::cli::shrimp_files as files;

pub(crate) async fn import(service: &Service, caller: &Caller, path: &Path, dry_run: bool) -> Result<()> {
    let report = service.import_shrimp(caller, files::read(path, service.now())?, dry_run).await?;

    let mut out = BufWriter::new(io::stdout());
    let mut print = || {
        for repair in &report.repairs {
            writeln!(out, "{repair}")?;
        }
        writeln!(
            out,
            "{} {} tasks to the plan of project {} and {} to its archive; {} were there already. Repairs: {}.",
            if dry_run { "Would add" } else { "Added" },
            report.planned,
            excerpt(caller.project.as_str()),
            report.archived,
            report.already_there,
            report.repairs.len(),
        )?;
        if let Some(file) = &report.rules {
            writeln!(out, "The project's rules {} from {file}.", if dry_run { "would come" } else { "come" })?;
        }
        if let Some(folder) = files::backups_beside(path) {
            writeln!(out, "To take in the backups in {} too, import the folder above them.", folder.display())?;
        }
        out.flush()
    };
    // The import has happened, so a reader that leaves early, such as `head`, must not make it look failed.
    if let Err(error) = print() {
        eprintln!("The report was cut short: {error}");
    }
    Ok(())
}

pub(crate) async fn export(service: &Service, caller: &Caller) -> Result<()> {
    let export = service.export_shrimp(caller).await?;
    let mut out = BufWriter::new(io::stdout());
    serde_json::to_writer_pretty(&mut out, &export)?;
    writeln!(out)?;
    out.flush()?;
    super::export::tell_exported(service, caller, &export.plan).await
}
