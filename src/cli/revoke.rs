//! `taskyard revoke`

use std::{io, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use taskyard_core::{Clock, Subject, TenantId, excerpt};
use taskyard_service::{Ended, Service, auth::Revoked, config::Settings};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub(crate) struct Args {
    /// The tenant that the tokens are for
    #[arg(long)]
    tenant: TenantId,
    /// This token; - reads it from standard input
    #[arg(long, group = "what")]
    token: Option<String>,
    /// The token with this jti claim
    #[arg(long, group = "what", value_name = "JTI")]
    token_id: Option<String>,
    /// Every token issued to this subject until now
    #[arg(long, group = "what")]
    subject: Option<Subject>,
}

pub(crate) async fn run(settings: Arc<Settings>, args: Args) -> Result<()> {
    let revoked = match (args.token, args.token_id, args.subject) {
        (Some(token), ..) => {
            let token = if token == "-" { io::read_to_string(io::stdin())? } else { token };
            Revoked::token(token.trim().trim_start_matches("Bearer "), &args.tenant, &settings.oidc)?
        }
        (_, Some(id), _) => Revoked::Token { id, expires_at: None },
        (.., Some(subject)) => Revoked::Subject(subject),
        _ => bail!("Give --token, --token-id or --subject."),
    };
    let service = Service::open(settings, Clock::system()).await?;
    let outcome = service.revoke(args.tenant, revoked).await;
    service.shutdown().await;
    let Ended { tokens, webhooks, jobs } = outcome?;
    // Tokens are dated in whole seconds, and one made right after this command must count as later.
    tokio::time::sleep(Duration::from_secs(1)).await;
    let mut said = format!("Revoked, with any waiting calls. Jobs cancelled: {jobs}.");
    said.extend(
        tokens.iter().map(|subject| format!("\nRevoked the token that was issued to {}.", excerpt(subject.as_str()))),
    );
    said.extend(webhooks.iter().map(|origin| format!("\nDisabled the webhook to {origin}.")));
    eprintln!("{said}");
    Ok(())
}
