//! `taskyard stdio`

use std::{env, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use taskyard_core::{ProjectId, Subject, TenantId};
use taskyard_server::mcp;
use taskyard_service::{
    auth::{Caller, Profile, SYSTEM_TENANT, Scopes},
    config::Settings,
    tools::Registry,
};

use super::{
    gui,
    workspace::{self, Workspace},
};

/// How long open requests get for their answers after a signal.
const LAST_REPLIES: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tenant to work in
    #[arg(long, default_value = "default")]
    tenant: TenantId,
    /// The plan to work on [default: that of the client's root, else of the working folder]
    #[arg(long)]
    project: Option<ProjectId>,
    /// Which tools to offer
    #[arg(long, default_value = "default", value_parser = profiles())]
    profile: Profile,
    /// Who is calling, as history will name them
    #[arg(long, default_value = "owner")]
    subject: Subject,
    /// What the client may do, such as "plans:plan plans:execute"
    #[arg(long, default_value = "admin", value_name = "\"A B\"", value_parser = super::token::scopes)]
    scope: Vec<Scopes>,
}

pub(crate) async fn run(settings: Arc<Settings>, args: Args) -> Result<()> {
    ensure!(args.tenant.as_str() != SYSTEM_TENANT, "The tenant {SYSTEM_TENANT} is reserved. Choose another.");
    let stop = super::serve::stop_signal().context("Cannot listen for signals")?;
    let working_folder = env::current_dir().context("Cannot read the working folder")?;
    let scopes = Scopes::from_names(args.scope.into_iter().flat_map(Scopes::names));
    let mut caller = Caller::local(args.tenant, args.subject, scopes);
    caller.profile = args.profile;
    caller.project = args.project.clone().unwrap_or_else(|| workspace::usual_project(&working_folder));

    let tools = Registry::standard();
    let (service, board) = gui::start(settings, tools.clone(), &caller).await?;
    service.use_shrimp_variables(variables(), None)?;

    let workspace = Arc::new(Workspace::new(service.clone(), caller.clone(), args.project, working_folder, board));
    let (input, output) = rmcp::transport::stdio_pipes();
    let stopped = async {
        stop.await;
        service.stopping().cancel();
        // A client that does not read must not keep the process alive.
        tokio::time::sleep(LAST_REPLIES).await;
    };
    // On a worker, so that a call and its answer do not each have to wake the main thread.
    let serving = tokio::spawn(mcp::stdio::serve_in(workspace, service.clone(), tools, caller, input, output));
    let served = tokio::select! {
        served = serving => served?,
        () = stopped => Ok(()),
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

fn profiles() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new([
        PossibleValue::new("default").help("Every tool, and every field"),
        PossibleValue::new("lean").help("The tools of daily work on a plan, with short replies"),
    ])
    .try_map(|name| name.parse())
}
