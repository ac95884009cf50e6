//! Reads Shrimp's data folder. Nothing here writes to it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, bail};
use taskyard_core::Timestamp;
use taskyard_plans::import::{
    Format,
    shrimp::{Document, Source},
};

use crate::cli::files::{children, name, refuse_other_file, refuse_other_folder, text};

const PLAN: &str = "tasks.json";
const BACKUPS: &str = "memory";
const RULES: &str = "shrimp-rules.md";

/// A task file, `-` for standard input, or a data folder.
pub(crate) fn read(path: &Path, now: Timestamp) -> Result<Source> {
    if !path.is_dir() {
        let text = text(path)?;
        let source =
            Document::plan(name(path), &text, now).map(|plan| Source { plan: Some(plan), ..Source::default() });
        if !source.as_ref().is_ok_and(Source::is_surely_shrimps) {
            refuse_other_file(Format::Shrimp, path, &text)?;
        }
        return Ok(source?);
    }
    if !holds_data(path) {
        refuse_other_folder(Format::Shrimp, path)?;
        let inner = children(path)?.into_iter().filter(|child| holds_data(child));
        let inner: Vec<_> = inner.map(|child| child.display().to_string()).collect();
        match inner.is_empty() {
            true => bail!("it has no {PLAN} and no {BACKUPS}/. Give Shrimp's DATA_DIR."),
            false => bail!("it has no {PLAN}. Give one of the folders that have: {}", inner.join(", ")),
        }
    }
    // Shrimp has the rules written in the project's root, where the data folder usually lies too.
    let above = fs::canonicalize(path)?.parent().map(Path::to_owned);
    let rules = rules_in([path].into_iter().chain(above.as_deref()));
    let (source, plan) = (read_folder(path, now), path.join(PLAN));
    if !source.as_ref().is_ok_and(Source::is_surely_shrimps) && plan.is_file() {
        refuse_other_file(Format::Shrimp, &plan, &text(&plan)?)?;
    }
    Ok(Source { rules: rules.as_deref().map(read_rules).transpose()?, ..source? })
}

pub(crate) fn holds_data(folder: &Path) -> bool {
    folder.join(PLAN).is_file() || folder.join(BACKUPS).is_dir()
}

/// The backups that an import of this one file leaves behind.
pub(crate) fn backups_beside(file: &Path) -> Option<PathBuf> {
    Some(file.with_file_name(BACKUPS)).filter(|backups| file.is_file() && file.ends_with(PLAN) && backups.is_dir())
}

/// The rules file of the first folder that has one.
pub(crate) fn rules_in<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.join(RULES)).find(|file| file.is_file())
}

pub(crate) fn is_rules(path: &Path) -> bool {
    path.ends_with(RULES)
}

pub(crate) fn read_rules(file: &Path) -> Result<(Arc<str>, String)> {
    Ok((name(file), text(file)?))
}

/// The one spelling of a path.
pub(crate) fn origin(path: &Path) -> Result<String> {
    Ok(fs::canonicalize(path)?.display().to_string())
}

pub(crate) fn read_folder(folder: &Path, now: Timestamp) -> Result<Source> {
    let mut source = Source { origin: Some(origin(folder)?), ..Source::default() };
    let (plan, backups) = (folder.join(PLAN), folder.join(BACKUPS));
    if plan.exists() {
        source.plan = Some(Document::plan(name(&plan), &text(&plan)?, now)?);
    }
    if backups.is_dir() {
        for file in children(&backups)?.iter().filter(|file| is_backup(file)) {
            source.backups.push(Document::backup(name(file), &text(file)?, now)?);
        }
    }
    Ok(source)
}

/// macOS leaves a hidden `._NAME.json` beside each file that it copies.
fn is_backup(file: &Path) -> bool {
    let hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !hidden && file.is_file() && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}
