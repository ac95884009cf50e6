//! Carrying on from Shrimp under `taskyard stdio`: its variables, and its data folder, which is imported once.

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use taskyard_core as base;
use taskyard_core::{ProjectId, Timestamp};
use taskyard_plans::import::shrimp::Source;
use taskyard_service::{
    Service,
    auth::{Access, Caller, Scopes},
};
use url::Url;

use crate::cli::{
    shrimp_files as files,
    workspace::{Worktree, has_plan, project_of, real},
};

/// How Shrimp was set up, and where it would have looked for a client.
pub(crate) struct Shrimp {
    variables: HashMap<String, String>,
    /// The client's root, or else the working folder.
    folder: PathBuf,
    /// Where this project's data may be, the likeliest first.
    candidates: Vec<PathBuf>,
    /// With an absolute `DATA_DIR`, the candidate that stands for a plan which begins here.
    fresh: Option<PathBuf>,
}

impl Shrimp {
    pub(crate) fn find(root: Option<&Path>) -> Self {
        let text = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let folder = root.map_or_else(|| env::current_dir().unwrap_or_default(), Path::to_owned);
        let mut shrimp = Self { variables: text.collect(), folder, candidates: Vec::new(), fresh: None };
        let data_dir = PathBuf::from(shrimp.variable("DATA_DIR").unwrap_or("data"));
        // Shrimp takes the root's URI for a path without decoding it, so `my app` has its data under `my%20app`.
        let spellings = |root: &Path| {
            Url::from_file_path(root).ok().map(|url| PathBuf::from(url.path())).into_iter().chain([root.to_owned()])
        };
        if data_dir.is_relative() {
            let bases = root.map_or_else(|| vec![shrimp.folder.clone()], |root| spellings(root).collect());
            shrimp.candidates = bases.iter().map(|base| base.join(&data_dir)).collect();
            return shrimp;
        }
        // The npm package gives each root a folder in there. The git version, and a client with no root, use it as it
        // is.
        let repository = root.and_then(|root| Worktree::around(&real(root))).map(|worktree| worktree.repository);
        let roots = root.into_iter().chain(repository.as_deref()).flat_map(spellings);
        shrimp.candidates = roots.filter_map(|root| Some(data_dir.join(root.file_name()?))).collect();
        shrimp.fresh = Some(shrimp.candidates.last().unwrap_or(&data_dir).clone());
        shrimp.candidates.push(data_dir);
        shrimp
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The project of an absolute `DATA_DIR`, which is one plan wherever the process starts. It is `None` if there
    /// is none, or if the project that the client's folder has already, `usual`, is that plan.
    pub(crate) async fn own_project(
        &self,
        service: &Service,
        caller: &Caller,
        usual: &ProjectId,
    ) -> base::Result<Option<ProjectId>> {
        // A folder's plan goes on with one data folder: the one that it came from, or else the first to ask.
        let (owner, is_planned) = (owner_of(caller, usual), has_plan(service, caller, usual).await?);
        if is_planned && self.has_taken(service, &owner).await? == Some(true) {
            return Ok(None);
        }
        let Some(fresh) = &self.fresh else {
            return if is_planned { Ok(None) } else { self.imported_as_absolute(service, caller).await };
        };
        let mut folder = fresh;
        for candidate in &self.candidates {
            if has_plan(service, caller, &project_of(candidate)).await? {
                return Ok(Some(project_of(candidate)));
            }
            if files::holds_data(candidate) {
                folder = candidate;
                break;
            }
        }
        if !is_planned || self.has_taken(service, &owner).await?.is_some() {
            return Ok(Some(project_of(folder)));
        }
        // Where there is data, its import leaves this mark.
        if !files::holds_data(folder) {
            let mark = Source { origin: Some(real(folder).display().to_string()), ..Source::default() };
            service.import_shrimp(&owner, mark, false).await?;
        }
        Ok(None)
    }

    /// The project that a relative data folder has, if an entry once named it by its absolute path.
    async fn imported_as_absolute(&self, service: &Service, caller: &Caller) -> base::Result<Option<ProjectId>> {
        let Some(folder) = self.candidates.iter().find(|folder| files::holds_data(folder)) else { return Ok(None) };
        let owner = owner_of(caller, &project_of(folder));
        Ok((self.has_taken(service, &owner).await? == Some(true)).then_some(owner.project))
    }

    /// Whether the data folder that the owner's project goes on with, if there is one, is ours.
    async fn has_taken(&self, service: &Service, owner: &Caller) -> base::Result<Option<bool>> {
        let origins = service.shrimp_imports(owner).await?.origins;
        let first = origins.iter().map(Path::new).find(|origin| !files::is_rules(origin));
        Ok(first.map(|first| self.candidates.iter().any(|candidate| real(candidate) == first)))
    }

    /// Readies the caller's project. A failure is logged and the session goes on, since the next start tries again.
    pub(crate) async fn adopt(&self, service: &Service, caller: &Caller) {
        if !caller.can(Access::PlansRead) {
            return;
        }
        let set = self.variable("TEMPLATES_USE").unwrap_or("en");
        let templates = self.candidates.iter().find(|folder| folder.join(set).is_dir());
        if let Err(error) = service.use_shrimp_variables(self.variables.clone(), templates.map(PathBuf::as_path)) {
            tracing::error!(cause = format!("{error:#}"), "Shrimp's templates are not in use");
        }

        let data_dir = self.variable("DATA_DIR");
        let folder = self.candidates.iter().find(|folder| files::holds_data(folder)).cloned();
        if let (Some(data_dir), None) = (data_dir, &folder) {
            tracing::info!(data_dir, "DATA_DIR holds no Shrimp data for this project");
        }
        let rules = files::rules_in([&*self.folder].into_iter().chain(folder.as_deref()));
        if let Err(error) = import_once(service, caller, Found { folder, rules, named: data_dir.is_some() }).await {
            tracing::error!(cause = format!("{error:#}"), "nothing was imported from Shrimp");
        }
    }
}

/// Whoever starts the process owns its database, whatever scopes the agent is given.
fn owner_of(caller: &Caller, project: &ProjectId) -> Caller {
    let mut owner = Caller::local(caller.tenant().clone(), caller.subject().clone(), Scopes::ADMIN);
    owner.project = project.clone();
    owner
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

    let report = service.import_shrimp(&owner_of(caller, &caller.project), source, false).await?;
    for repair in &report.repairs {
        tracing::warn!(repair = repair.to_string(), "repaired while importing from Shrimp");
    }
    let (project, tasks, archived) = (caller.project.as_str(), report.planned, report.archived);
    tracing::info!(from = origin, project, tasks, archived, rules = report.rules.is_some(), "imported from Shrimp");
    Ok(())
}
