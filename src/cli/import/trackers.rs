//! From a PATH to all that a tracker has there.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use taskyard_core::Timestamp;
use taskyard_plans::{
    import,
    import::{
        Format, Reading,
        backlog::{Config, File, Folder},
    },
};

use crate::cli::{
    files,
    files::{BACKLOG_CONFIG, BACKLOG_FOLDERS, markdown_in, name, refuse_other_file, refuse_other_folder},
};

pub(crate) fn taskmaster(path: &Path, now: Timestamp) -> Result<Reading> {
    let lack = "it has no .taskmaster/tasks/tasks.json. Give the repository, or that file.";
    read_each(Format::TaskMaster, path, lack, |reading, file, text| {
        Ok(import::taskmaster::read(reading, name(file), text, now)?)
    })
}

pub(crate) fn beads(path: &Path, now: Timestamp) -> Result<Reading> {
    let lack = "it has no .beads/issues.jsonl. Run there: bd export | taskyard import beads -";
    read_each(Format::Beads, path, lack, |reading, file, text| {
        // As a `bd export` that failed leaves it.
        ensure!(!text.trim().is_empty(), "it is empty. Run `bd export` alone, and see what that says.");
        Ok(import::beads::read(reading, name(file), text, now)?)
    })
}

pub(crate) fn checklist(path: &Path, now: Timestamp) -> Result<Reading> {
    let lack = "it has no tasks.md, specs/*/tasks.md or .kiro/specs/*/tasks.md. Give the repository, or one such file.";
    let reading = read_each(Format::Checklist, path, lack, |reading, file, text| {
        import::checklist::read(reading, name(file), &list_name(file), text, now);
        Ok(())
    })?;
    let advice = "A task is a line such as `- [ ] T001 Add the model` or `- [ ] 1. Add the model`.";
    ensure!(reading.has_items(), "it has no checkbox with a task id. {advice}");
    Ok(reading)
}

/// A feature's folder names its `tasks.md`.
fn list_name(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or_else(|_| "checklist".into());
    let is_usual = file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("tasks"));
    let name = file.parent().and_then(Path::file_name).filter(|_| is_usual).or(file.file_stem());
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn read_each(
    format: Format,
    path: &Path,
    lack: &str,
    read: impl Fn(&mut Reading, &Path, &str) -> Result<()>,
) -> Result<Reading> {
    let mut reading = Reading::new(format);
    for file in located(format, path, lack)? {
        let text = files::text(&file)?;
        refuse_other_file(format, &file, &text)?;
        read(&mut reading, &file, &text)?;
    }
    Ok(reading)
}

/// `lack` says what a folder without the format's files should have had.
fn located(format: Format, path: &Path, lack: &str) -> Result<Vec<PathBuf>> {
    let found = if path.is_dir() { files::find(format, path) } else { vec![path.to_owned()] };
    if found.is_empty() {
        refuse_other_folder(format, path)?;
        bail!("{lack}");
    }
    Ok(found)
}

pub(crate) fn backlog(path: &Path, now: Timestamp) -> Result<Reading> {
    let lack = "it has no backlog/tasks/*.md. Give the repository, or Backlog.md's folder in it.";
    let found = located(Format::Backlog, path, lack)?.remove(0);
    let (root, paths) = if found.is_dir() {
        let paths =
            BACKLOG_FOLDERS.iter().map(|folder| markdown_in(&found.join(folder))).collect::<Result<Vec<_>>>()?;
        (Some(found), paths.concat())
    } else {
        (backlog_around(&found), vec![found])
    };
    let mut files = Vec::new();
    for file in paths {
        let text = files::text(&file)?;
        if !path.is_dir() {
            refuse_other_file(Format::Backlog, &file, &text)?;
        }
        let within = root
            .as_deref()
            .and_then(|root| Some(file.canonicalize().ok()?.strip_prefix(root.canonicalize().ok()?).ok()?.to_owned()));
        let is_in = |folder: &str| within.as_ref().is_some_and(|within| within.starts_with(folder));
        let is_draft = is_in("drafts") || is_in("archive/drafts");
        let folder = Folder { is_draft, is_completed: is_in("completed"), is_archived: is_in("archive") };
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        files.push(File { name: name(&file), stem, folder, text });
    }
    let places = root
        .iter()
        .flat_map(|root| [root.join("config.yml"), root.join("config.yaml"), root.join("..").join(BACKLOG_CONFIG)]);
    let config = [path.join(BACKLOG_CONFIG)].into_iter().chain(places).find(|file| file.is_file());
    let config = config.map(|file| files::text(&file)).transpose()?.map(|text| Config::read(&text)).unwrap_or_default();
    let mut reading = Reading::new(Format::Backlog);
    import::backlog::read(&mut reading, &config, &files, now)?;
    if !reading.has_items() {
        refuse_other_folder(Format::Backlog, path)?;
        bail!(
            "it has no task of Backlog.md, which is a file such as `task-1 - Title.md` with an id in its front matter."
        );
    }
    Ok(reading)
}

/// Backlog.md's folder, for one task's file in it.
fn backlog_around(file: &Path) -> Option<PathBuf> {
    let folder = file.canonicalize().ok()?.parent()?.to_owned();
    let name = BACKLOG_FOLDERS.iter().rfind(|name| folder.ends_with(name))?;
    folder.ancestors().nth(name.split('/').count()).map(Path::to_owned)
}
