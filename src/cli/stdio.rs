//! `taskyard stdio`

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest;
use futures::FutureExt;

use crate::{
    auth::{Caller, SYSTEM_TENANT, Scopes},
    base::{ProjectId, Subject, TenantId},
    config::Settings,
    mcp,
    service::Service,
    tools::Registry,
};

#[derive(clap::Args)]
pub struct Args {
    /// The tenant to work in
    #[arg(long, default_value = "default")]
    tenant: TenantId,
    /// The plan to work on [default: named after the client's root, else the working folder]
    #[arg(long)]
    project: Option<ProjectId>,
    /// Who is calling, as history will name them
    #[arg(long, default_value = "owner")]
    subject: Subject,
    /// What the client may do, such as "plans:plan plans:execute"
    #[arg(long, default_value = "admin", value_name = "\"A B\"", value_parser = super::token::scopes)]
    scope: Vec<Scopes>,
}

pub async fn run(settings: Arc<Settings>, args: Args) -> Result<()> {
    ensure!(args.tenant.as_str() != SYSTEM_TENANT, "The tenant {SYSTEM_TENANT} is reserved. Choose another.");
    let stop = super::serve::stop_signal().context("Cannot listen for signals")?;
    let working_folder = env::current_dir().context("Cannot read the working folder")?;
    let scopes = Scopes::from_names(args.scope.into_iter().flat_map(Scopes::names));
    let mut caller = Caller::local(args.tenant, args.subject, scopes);
    caller.project = args.project.clone().unwrap_or_else(|| project_of(&working_folder));

    let tools = Arc::new(Registry::standard());
    let service = super::gui::open(settings, tools.clone(), &caller).await?;
    service.use_shrimp_variables(variables(), None)?;

    let workspace =
        Arc::new(Workspace { service: service.clone(), caller: caller.clone(), named: args.project, working_folder });
    let choose = Box::new(move |root| workspace.clone().enter(root).boxed());
    let (input, output) = rmcp::transport::stdio_pipes();
    let served = tokio::select! {
        served = mcp::stdio::serve(service.clone(), tools, caller, choose, input, output) => served,
        () = stop => Ok(()),
    };
    service.shutdown().await;
    match served {
        // The client has gone, which is how a session ends.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        served => served.context("Cannot talk to the client"),
    }
}

/// Those of the process's variables that are text.
fn variables() -> impl Iterator<Item = (String, String)> {
    env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

struct Workspace {
    service: Service,
    caller: Caller,
    named: Option<ProjectId>,
    working_folder: PathBuf,
}

impl Workspace {
    /// Runs before the first call that needs a project, and again after the client's roots change.
    async fn enter(self: Arc<Self>, root: Option<PathBuf>) -> ProjectId {
        let folder = root.as_deref().unwrap_or(&self.working_folder);
        let project = self.named.clone().unwrap_or_else(|| project_of(folder));
        tracing::info!(project = project.as_str(), folder = &*folder.to_string_lossy(), "project chosen");
        let mut caller = self.caller.clone();
        caller.project = project.clone();
        super::shrimp::adopt(&self.service, &caller, root.as_deref()).await;
        project
    }
}

/// The folder's name and a digest of its real path, so that two folders of one name are two projects.
pub(super) fn project_of(folder: &Path) -> ProjectId {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.components().collect());
    let digest = digest::digest(&digest::SHA256, folder.as_os_str().as_encoded_bytes());
    let mark: String = digest.as_ref()[..5].iter().map(|byte| format!("{byte:02x}")).collect();
    let name: String = folder.file_name().unwrap_or("root".as_ref()).to_string_lossy().chars().take(100).collect();
    format!("{name}-{mark}").parse().expect("it has 11 to 111 characters")
}
