//! `taskyard setup`: adds taskyard to a host's configuration for this repository.

mod edit;
mod hosts;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use taskyard_core::{ProjectId, read_text};
use taskyard_service::config::Settings;
use url::Url;

use self::hosts::{Connection, Host};
use super::{
    Flags,
    workspace::{Worktree, real, shared_project, working_folder},
};
use crate::cli::variables::TOKEN_VARIABLE;

const SCOPES: &str = "plans:plan plans:execute";
const PROFILE: &str = "lean";

#[derive(clap::Args)]
pub(crate) struct Args {
    host: Host,
    /// A running service, such as https://tasks.example.com [default: the host starts `taskyard stdio`]
    #[arg(long)]
    url: Option<String>,
    /// Sign in at the service's identity provider, and send no TASKYARD_TOKEN
    #[arg(long, requires = "url")]
    sign_in: bool,
    /// The plan to work on [default: this repository's]
    #[arg(long)]
    project: Option<ProjectId>,
    /// Print the entry, and change no file
    #[arg(long)]
    print: bool,
}

pub(crate) fn run(settings: &Settings, flags: &Flags, args: Args) -> Result<()> {
    let here = working_folder()?;
    let Worktree { root, repository } =
        Worktree::around(&here).unwrap_or_else(|| Worktree { root: here.clone(), repository: here });
    let connection = match &args.url {
        Some(url) => Connection::Http { url: endpoint(url, args.project, &repository)?, token: !args.sign_in },
        None => Connection::Stdio { program: program()?, arguments: arguments(settings, flags, args.project)? },
    };
    if args.print {
        print!("{}", args.host.add(&connection, "")?);
        return Ok(());
    }

    let file = args.host.file(&root);
    let update = || {
        let old = match read_text(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            old => old?,
        };
        let new = args.host.add(&connection, &old)?;
        if new == old { Ok("is already in") } else { replace(&file, &new).map(|()| "is now in") }
    };
    let done = update().with_context(|| format!("{} is unchanged", file.display()))?;
    println!("taskyard {done} {}.", file.display());
    if let Connection::Http { url, token } = &connection {
        println!("It connects to {url}.");
        if *token {
            let step = match args.host {
                Host::Vscode => "VS Code will ask for a token".to_owned(),
                _ => format!("Set {TOKEN_VARIABLE} to a token before you start the host"),
            };
            println!("{step}. Make one where the service runs:");
            println!("  taskyard token --tenant TENANT --subject YOUR-NAME --scope \"{SCOPES}\"");
        }
    }
    println!("{}", args.host.next_step());
    Ok(())
}

/// The URL of `/mcp` for this repository's project.
fn endpoint(given: &str, project: Option<ProjectId>, repository: &Path) -> Result<Url> {
    let url = Url::parse(given.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context("--url is not a web address. Use the form https://tasks.example.com.")?;
    let mut query: Vec<_> = url.query_pairs().into_owned().collect();
    ensure!(
        url.username().is_empty()
            && url.password().is_none()
            && url.fragment().is_none()
            && query.iter().all(|(name, _)| name == "project" || name == "profile"),
        "--url holds more than the address, project and profile, and that may be a secret. Leave it out: \
         the host reads the token from {TOKEN_VARIABLE}."
    );
    if project.is_some() {
        query.retain(|(name, _)| name != "project");
    }
    let project = project.unwrap_or_else(|| shared_project(repository));
    for (name, value) in [("project", project.as_str()), ("profile", PROFILE)] {
        if !query.iter().any(|(given, _)| given == name) {
            query.push((name.to_owned(), value.to_owned()));
        }
    }
    url.set_path(&format!("{}/mcp", url.path().trim_end_matches('/').trim_end_matches("/mcp")));
    url.query_pairs_mut().clear().extend_pairs(query);
    Ok(url)
}

/// Our bare name if that leads to us, so that the entry can be shared. Otherwise our path.
fn program() -> Result<String> {
    let own = real(&env::current_exe().context("Cannot find the path of this program")?);
    let name = format!("taskyard{}", env::consts::EXE_SUFFIX);
    let first = env::split_paths(&env::var_os("PATH").unwrap_or_default()).find(|folder| folder.join(&name).is_file());
    if first.is_some_and(|folder| folder.is_absolute() && real(&folder.join(&name)) == own) {
        return Ok("taskyard".to_owned());
    }
    text_of(own)
}

/// Those of `taskyard stdio`, with what it takes to open the data that this command would.
fn arguments(settings: &Settings, flags: &Flags, project: Option<ProjectId>) -> Result<Vec<String>> {
    if flags.database_url.is_some() || !flags.set.is_empty() {
        bail!(
            "--database-url and --set may hold a secret, so no entry gets them. Put them in a file, and give --config."
        );
    }
    let mut arguments = Vec::from(["stdio", "--profile", PROFILE, "--scope", SCOPES].map(str::to_owned));
    let absolute = |path: &PathBuf| text_of(std::path::absolute(path)?);
    let usual = crate::settings::with(&[])?.data_dir;
    let own_data_dir = Some(&settings.data_dir).filter(|folder| **folder != usual);
    for (flag, value) in [
        ("--project", project.map(|project| project.to_string())),
        ("--config", flags.config.as_ref().map(absolute).transpose()?),
        ("--data-dir", own_data_dir.map(absolute).transpose()?),
        ("--public-url", flags.public_url.clone()),
    ] {
        match value {
            Some(value) if value.starts_with('-') => arguments.push(format!("{flag}={value}")),
            Some(value) => arguments.extend([flag.to_owned(), value]),
            None => {}
        }
    }
    Ok(arguments)
}

fn text_of(path: PathBuf) -> Result<String> {
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8, as a host needs it", path.display()))
}

/// Writes a file whole or not at all. A link stays a link, and a private file stays private.
fn replace(file: &Path, text: &str) -> Result<()> {
    let file = real(file);
    file.parent().map(fs::create_dir_all).transpose()?;
    let draft = file.with_extension(format!("{}.tmp", std::process::id()));
    let write = || {
        let mut new = fs::File::create_new(&draft)?;
        if let Ok(old) = fs::metadata(&file) {
            new.set_permissions(old.permissions())?;
        }
        io::Write::write_all(&mut new, text.as_bytes())?;
        new.sync_all()?;
        fs::rename(&draft, &file)
    };
    Ok(write().inspect_err(|_| drop(fs::remove_file(&draft)))?)
}
