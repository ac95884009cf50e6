//! `taskyard alert`

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;
use serde_json::{Value, json};
use taskyard_service::config::Settings;

use super::{Client, Target, client::given, finish, items, text};
use crate::cli::{
    Flags,
    screen::{BOLD, DIM, PLAIN, Page},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the reply as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the open alerts, the newest first (the default)
    List {
        /// List those that have ended too
        #[arg(long)]
        all: bool,
        /// Only this kind, such as failed
        #[arg(long)]
        kind: Vec<String>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// End alerts that you have seen to
    Ack {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// What was done about them
        #[arg(long)]
        note: Option<String>,
    },
}

pub(in crate::cli) async fn run(settings: Arc<Settings>, flags: &Flags, args: Args) -> Result<ExitCode> {
    let work = async |client: &Client| match args.command {
        None => client.call("list_alerts", given(json!({}))).await,
        Some(Command::List { all, kind, limit }) => {
            client.call("list_alerts", given(json!({"include_ended": all, "kinds": kind, "limit": limit}))).await
        }
        Some(Command::Ack { ids, note }) => acknowledge(client, &ids, note).await,
    };
    finish(args.target.with_client(settings, flags, work).await?, args.json, page)
}

async fn acknowledge(client: &Client, ids: &[String], note: Option<String>) -> taskyard_core::Result<Value> {
    let mut alerts = Vec::new();
    for id in ids {
        let arguments = json!({"alert_id": id, "note": note});
        alerts.push(client.plan("acknowledge_alert", arguments).await?["alert"].take());
    }
    Ok(json!({"alerts": alerts}))
}

fn page(data: &Value) -> Page {
    let alerts = items(&data["alerts"]);
    let row = |alert: &Value| {
        let cells = [
            (DIM, "alert_id"),
            (PLAIN, "raised_at"),
            (BOLD, "kind"),
            (DIM, "ending"),
            (PLAIN, "project"),
            (PLAIN, "text"),
        ];
        cells.map(|(style, field)| (style, text(&alert[field]).to_owned())).to_vec()
    };
    let mut page = if alerts.is_empty() { Page::of("No alerts.") } else { Page::default() };
    // An id is of no use once it has been cut.
    page.table_keeping(1, &["ID", "RAISED", "KIND", "ENDED", "PROJECT", "WHAT"], alerts.iter().map(row).collect());
    if !data["next"].is_null() {
        page.line(DIM, "There are older ones. Raise --limit to see them.");
    }
    page
}
