//! Which plan a `taskyard stdio` process or a command works on: one for each git repository, or else for each folder.

mod repository;
pub(crate) mod shrimp;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Context;
use aws_lc_rs::digest;
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
pub(super) use repository::{Worktree, real};
use taskyard_core::{ProjectId, Result, clip};
use taskyard_plans::{Seat, key_prefix, project::Removal};
use taskyard_server::mcp::stdio::Workplace;
use taskyard_service::{Scan, Service, auth::Caller, jobs::Board, plans::Presence};

use super::gui::OwnBoard;
use crate::cli::workspace::shrimp::Shrimp;

/// No file's path is longer, and finding where one leads takes a look at each of its parts.
const LONGEST_PATH: usize = 4096;

/// How soon a call that waits here gets the task of a process that has died.
const LOOK_FOR_DEAD: Duration = Duration::from_secs(1);

pub(super) struct Workspace {
    service: Service,
    named: Option<ProjectId>,
    working_folder: PathBuf,
    board: OwnBoard,
    entered: Arc<Mutex<Entered>>,
    /// None if the data folder cannot be written to.
    seat: OnceLock<Option<(Arc<Presence>, Arc<str>)>>,
}

struct Entered {
    caller: Caller,
    /// The client's worktree, or else its folder.
    home: PathBuf,
    /// The client's folder and its worktree, if the plan's paths are from the root of that.
    place: Option<(PathBuf, Worktree)>,
}

impl Workspace {
    pub(crate) fn new(
        service: Service,
        caller: Caller,
        named: Option<ProjectId>,
        working_folder: PathBuf,
        board: OwnBoard,
    ) -> Self {
        let entered = Arc::new(Mutex::new(Entered { caller, home: working_folder.clone(), place: None }));
        Self { service, named, working_folder, board, entered, seat: OnceLock::new() }
    }

    /// Shows other processes that this one is alive, and from now on looks for those that are not.
    fn take_seat(&self, client: &str) -> Option<(Arc<Presence>, Arc<str>)> {
        let unseen = |error: &std::io::Error| {
            tracing::warn!(cause = error.to_string(), "other processes cannot tell whether this one is alive")
        };
        let presence = Arc::new(Presence::announce(&self.service).inspect_err(unseen).ok()?);
        let home = self.entered.lock().home.clone();
        let name = home.file_name().map_or(home.as_path(), Path::new);
        let place = format!("{client} in {}, pid {}", clip(&name.to_string_lossy(), 80), std::process::id());
        let seat = Seat { process: &presence.id, place: &place, name: None }.written();

        let (service, entered, own) = (self.service.clone(), self.entered.clone(), presence.clone());
        tokio::spawn(self.service.stopping().clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(LOOK_FOR_DEAD).await;
                let caller = entered.lock().caller.clone();
                // A failure has logged its cause.
                let _ = service.free_abandoned(&caller, &own).await;
            }
        }));
        Some((presence, seat))
    }

    /// The project for `folder`, and whether it is a subfolder's own.
    async fn choose(&self, caller: &Caller, folder: &Path, shrimp: &Shrimp) -> Result<(ProjectId, bool)> {
        if let Some(named) = &self.named {
            return Ok((named.clone(), false));
        }
        choose_project(&self.service, caller, folder, shrimp).await
    }
}

impl Workplace for Workspace {
    fn enter(&self, root: Option<PathBuf>) -> BoxFuture<'_, ProjectId> {
        Box::pin(async move {
            let folder = real(root.as_deref().unwrap_or(&self.working_folder));
            let (mut caller, shrimp) = (self.entered.lock().caller.clone(), Shrimp::find(root.as_deref()));
            // A guess would split the plan in two, so the call waits until the database answers.
            let (project, is_subfolder) = loop {
                match self.choose(&caller, &folder, &shrimp).await {
                    Ok(chosen) => break chosen,
                    Err(error) => tracing::warn!(cause = error.message, "cannot yet tell which project this is"),
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            };
            tracing::info!(project = project.as_str(), folder = &*folder.to_string_lossy(), "project chosen");
            caller.project = project.clone();
            shrimp.adopt(&self.service, &caller).await;
            let worktree = Worktree::around(&folder);
            let home = worktree.as_ref().map_or(&folder, |worktree| &worktree.root).clone();
            let place = worktree.filter(|_| !is_subfolder).map(|worktree| (folder, worktree));
            self.board.follow(&caller);
            *self.entered.lock() = Entered { caller, home, place };
            project
        })
    }

    fn shared_path(&self, path: &str) -> Option<String> {
        let (folder, worktree) = self.entered.lock().place.clone()?;
        let written = match url::Url::parse(path.trim()) {
            Ok(url) if url.scheme() == "file" => url.to_file_path().ok()?,
            Ok(url) if url.has_host() => return None,
            _ if path.trim().is_empty() || path.len() > LONGEST_PATH => return None,
            _ => PathBuf::from(path.trim()),
        };
        let slash = if path.trim().ends_with(['/', '\\']) { "/" } else { "" };
        worktree.relative(&folder, &written).map(|relative| relative + slash)
    }

    fn seat<'a>(&'a self, client: &'a str) -> BoxFuture<'a, Option<Arc<str>>> {
        Box::pin(async move {
            let (presence, seat) = self.seat.get_or_init(|| self.take_seat(client)).as_ref()?;
            let caller = self.entered.lock().caller.clone();
            // If this fails so will the call, and it says why.
            let _ = self.service.free_abandoned(&caller, presence).await;
            Some(seat.clone())
        })
    }

    fn is_watched(&self) -> bool {
        self.board.is_open()
    }

    fn board(&self) -> BoxFuture<'_, Option<Board>> {
        let caller = self.entered.lock().caller.clone();
        async move { self.board.get(&self.service, &caller).await }.boxed()
    }
}

pub(super) fn working_folder() -> anyhow::Result<PathBuf> {
    Ok(real(&std::env::current_dir().context("Cannot read the working folder")?))
}

/// The project for `folder`, which is [`real`], and whether it is a subfolder's own.
pub(super) async fn choose_project(
    service: &Service,
    caller: &Caller,
    folder: &Path,
    shrimp: &Shrimp,
) -> Result<(ProjectId, bool)> {
    let mut chosen = (usual_project(folder), false);
    for (owner, is_subfolder) in owners(folder) {
        if has_plan(service, caller, &project_of(&owner)).await? {
            chosen = (project_of(&owner), is_subfolder);
            break;
        }
    }
    Ok(match shrimp.own_project(service, caller, &chosen.0).await? {
        Some(project) => (project, false),
        None => chosen,
    })
}

/// A repository's project on a team's service. Each member has it at another path, so only its name is of use.
pub(super) fn shared_project(repository: &Path) -> ProjectId {
    repository.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".git").parse().unwrap_or_default()
}

/// The folders whose plan `folder` would share, nearest first, and whether each is below its worktree's root.
fn owners(folder: &Path) -> Vec<(PathBuf, bool)> {
    let Some(Worktree { root, repository }) = Worktree::around(folder) else { return Vec::new() };
    let inner = folder.ancestors().map_while(|above| above.strip_prefix(&root).ok());
    inner.flat_map(|inner| [&root, &repository].map(|base| (base.join(inner), inner != ""))).collect()
}

/// Whether a project has, or has had, tasks or rules. One in which an agent only thought aloud has no plan.
pub(super) async fn has_plan(service: &Service, caller: &Caller, project: &ProjectId) -> Result<bool> {
    let plan = service.read(caller).await?.plans.plan(project).clone();
    if plan.project().is_none() {
        return Ok(false);
    }
    let removals = service.scan::<Removal>(caller, Scan::prefix(key_prefix(project), 1));
    Ok(plan.counts().total > 0 || plan.rules().is_some() || !removals.await?.is_empty())
}

/// The project of a folder that has no plan of its own.
pub(super) fn usual_project(folder: &Path) -> ProjectId {
    project_of(&Worktree::around(&real(folder)).map_or_else(|| folder.to_owned(), |worktree| worktree.repository))
}

/// The folder's name and a digest of its real path, so that two folders of one name are two projects.
pub(super) fn project_of(folder: &Path) -> ProjectId {
    let folder = real(folder);
    let digest = digest::digest(&digest::SHA256, folder.as_os_str().as_encoded_bytes());
    let mark: String = digest.as_ref()[..5].iter().map(|byte| format!("{byte:02x}")).collect();
    let name: String = folder.file_name().unwrap_or("root".as_ref()).to_string_lossy().chars().take(100).collect();
    format!("{name}-{mark}").parse().expect("it has 11 to 111 characters")
}
