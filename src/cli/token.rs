//! `taskyard token`

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result};
use taskyard_core::{Clock, Subject, TenantId, excerpt, nearest};
use taskyard_service::{
    auth::{Grant, Scopes, Secrets},
    config::Settings,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tenant whose data the token reaches
    #[arg(long)]
    tenant: TenantId,
    /// Who holds it, as history will name them
    #[arg(long, default_value = "owner")]
    subject: Subject,
    /// Any of fleet:read, fleet:work, fleet:manage, plans:read, plans:plan, plans:execute and admin
    #[arg(long, default_value = "admin", value_name = "\"A B\"", value_parser = scopes)]
    scope: Vec<Scopes>,
    /// How long it lasts, such as 90m, 12h or 30d
    #[arg(long, default_value = "30d", value_parser = lifetime)]
    ttl: Duration,
}

pub(crate) fn run(settings: &Settings, args: Args) -> Result<()> {
    let secrets = Secrets::load(settings)?.context(
        "There is no secret to sign with. Get a token from the identity provider, or set TASKYARD_JWT_SECRET.",
    )?;
    let scopes = Scopes::from_names(args.scope.into_iter().flat_map(Scopes::names));
    let grant = Grant { tenant: args.tenant, subject: args.subject, scopes, ttl: args.ttl };
    Ok(writeln!(io::stdout(), "{}", secrets.issue(&grant, Clock::system().now())?)?)
}

/// Unlike in a token's claim, an unknown scope is a mistake here.
pub(super) fn scopes(text: &str) -> Result<Scopes, String> {
    let text = text.to_lowercase();
    let names: Vec<_> = text.split([' ', ',']).filter(|name| !name.is_empty()).collect();
    match names.iter().find(|name| !Scopes::NAMES.contains(name)) {
        Some(name) => {
            let near = nearest(name, Scopes::NAMES).unwrap_or_default();
            Err(format!("{} is not a scope. Did you mean {near}?", excerpt(name)))
        }
        None if names.is_empty() => Err(format!("name at least one of {}", Scopes::NAMES.join(", "))),
        None => Ok(Scopes::from_names(names)),
    }
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let lifetime = humantime::parse_duration(text).ok().filter(|lifetime| lifetime.as_secs() > 0);
    lifetime.ok_or("give at least a second, with a unit: 90m, 12h or 30d")
}
