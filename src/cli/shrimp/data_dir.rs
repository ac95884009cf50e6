//! Carrying on from Shrimp under `taskyard stdio`: its variables, and its data folder, which is imported once.

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use url::Url;

use super::files;
use crate::{
    auth::{Access, Caller, Scopes},
    base::Timestamp,
    plans::shrimp::Source,
    service::Service,
};

/// Readies the caller's project once the client's `root` is known. A failure is logged and the session goes on,
/// since the next start tries again.
pub async fn adopt(service: &Service, caller: &Caller, root: Option<&Path>) {
    if !caller.can(Access::PlansRead) {
        return;
    }
    let variables: HashMap<String, String> =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect();
    let variable = |name| variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
    let data_dir = variable("DATA_DIR").map(Path::new);
    let working = env::current_dir().unwrap_or_default();
    let candidates = candidates(data_dir, root, &working);

    let set = variable("TEMPLATES_USE").unwrap_or("en");
    let templates = candidates.iter().find(|folder| folder.join(set).is_dir());
    if let Err(error) = service.use_shrimp_variables(variables.clone(), templates.map(PathBuf::as_path)) {
        tracing::error!(cause = format!("{error:#}"), "Shrimp's templates are not in use");
    }

    let folder = candidates.into_iter().find(|folder| files::holds_data(folder));
    if let (Some(data_dir), None) = (variable("DATA_DIR"), &folder) {
        tracing::info!(data_dir, "DATA_DIR holds no Shrimp data for this project");
    }
    let rules = files::rules_in([root.unwrap_or(&working)].into_iter().chain(folder.as_deref()));
    if let Err(error) = import_once(service, caller, Found { folder, rules, named: data_dir.is_some() }).await {
        tracing::error!(cause = format!("{error:#}"), "nothing was imported from Shrimp");
    }
}

/// Where Shrimp may have kept this project's data, the likeliest first.
fn candidates(data_dir: Option<&Path>, root: Option<&Path>, working: &Path) -> Vec<PathBuf> {
    let data_dir = data_dir.unwrap_or(Path::new("data"));
    let Some(root) = root else {
        return vec![working.join(data_dir)];
    };
    // Shrimp takes the root's URI for a path without decoding it, so `my app` has its data under `my%20app`.
    let undecoded = Url::from_file_path(root).ok().map(|url| PathBuf::from(url.path()));
    let roots = undecoded.as_deref().into_iter().chain([root]);
    if data_dir.is_relative() {
        return roots.map(|root| root.join(data_dir)).collect();
    }
    // The folder itself is where Shrimp writes for a client that gives it no root.
    roots.filter_map(Path::file_name).map(|name| data_dir.join(name)).chain([data_dir.to_owned()]).collect()
}

struct Found {
    folder: Option<PathBuf>,
    rules: Option<PathBuf>,
    /// Whether `DATA_DIR` is set. If not, the folder may be another program's.
    named: bool,
}

impl Found {
    fn read(self, now: Timestamp) -> Result<Source> {
        let mut source = self.folder.map(|folder| files::read_folder(&folder, now)).transpose()?.unwrap_or_default();
        if !self.named && !source.is_surely_shrimps() {
            source = Source::default();
        }
        source.rules = self.rules.as_deref().map(files::read_rules).transpose()?;
        Ok(source)
    }
}

/// Processes that start together may each get as far as importing. The first to commit adds the tasks, and the
/// others find them there.
async fn import_once(service: &Service, caller: &Caller, found: Found) -> Result<()> {
    let Some(origin) = found.folder.as_deref().or(found.rules.as_deref()).map(files::origin).transpose()? else {
        return Ok(());
    };
    if service.shrimp_imports(caller).await?.origins.contains(&origin) {
        return Ok(());
    }
    let now = service.now();
    let mut source = tokio::task::spawn_blocking(move || found.read(now)).await??;
    if source.origin.is_none() && source.rules.is_none() {
        return Ok(());
    }
    source.origin = Some(origin.clone());

    // Whoever starts the process owns its database, whatever scopes the agent is given.
    let mut owner = Caller::local(caller.tenant().clone(), caller.subject().clone(), Scopes::ADMIN);
    owner.project = caller.project.clone();
    let report = service.import_shrimp(&owner, source, false).await?;
    for repair in &report.repairs {
        tracing::warn!(repair = repair.to_string(), "repaired while importing from Shrimp");
    }
    let (project, tasks, archived) = (caller.project.as_str(), report.planned, report.archived);
    tracing::info!(from = origin, project, tasks, archived, rules = report.rules.is_some(), "imported from Shrimp");
    Ok(())
}
