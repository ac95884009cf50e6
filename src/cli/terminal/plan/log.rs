//! `taskyard plan log`

use std::{collections::VecDeque, num::NonZeroUsize};

use serde_json::{Value, json};
use taskyard_core::Result;
use taskyard_plans::TaskId;

use super::{
    Shown,
    task::{local_time, text},
};
use crate::cli::{
    screen::{BOLD, DIM, PLAIN, Page},
    table::Row,
    terminal::Client,
};

/// The log is read from its old end, so a whole plan's starts no further back than this unless it is asked to.
const USUAL_SPAN: &str = "7d";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only what happened to this task
    task: Option<TaskId>,
    /// A time, a date, yesterday, or a span such as 2h [default: 7d; for one task, all that is kept]
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// The most events to list, which are the latest
    #[arg(short = 'n', long, default_value = "50", short_alias = 'L', value_name = "N")]
    limit: NonZeroUsize,
}

pub(crate) async fn run(client: &Client, Args { task, since, limit }: Args) -> Result<Shown> {
    let since = since.or_else(|| task.is_none().then(|| USUAL_SPAN.to_owned()));
    let mut asked = json!({"area": "plans", "since": since});
    if let Some(task) = task {
        asked["task_id"] = client.task(task.as_str()).await?["task"]["id"].take();
    }
    let (mut events, mut total) = (VecDeque::new(), 0);
    loop {
        let mut data = client.plan("list_events", asked.clone()).await?;
        if let Value::Array(page) = data["events"].take() {
            total += page.len();
            events.extend(page);
            events.drain(..events.len().saturating_sub(limit.get()));
        }
        asked["after"] = data["next"].take();
        if data["more"] != true {
            break;
        }
    }

    let mut page = Page::default();
    page.table(&["WHEN", "KEY", "EVENT", "BY", "WHAT"], events.iter().map(row).collect());
    if total > events.len() {
        page.line(DIM, format!("These are the last {} of {total}. --limit {total} lists all.", events.len()));
    } else if events.is_empty() {
        let span = since.map(|since| format!(" with --since {since}")).unwrap_or_default();
        page.line(PLAIN, format!("Project {} has no events{span}.", client.project));
    }
    Ok(Shown::new(json!({"events": events, "total": total, "next": asked["after"]}), page))
}

fn row(event: &Value) -> Row {
    let kind = match event["approved"].as_bool() {
        Some(approved) => if approved { "approval given" } else { "approval refused" }.to_owned(),
        None => text(&event["type"]).trim_start_matches("task.").replace(['.', '_'], " "),
    };
    let what: Vec<_> = ["name", "text"].iter().filter_map(|field| event[field].as_str()).collect();
    vec![
        (DIM, local_time(&event["at"])),
        (BOLD, text(&event["key"]).to_owned()),
        (PLAIN.cyan(), kind),
        (PLAIN, text(&event["by"]).to_owned()),
        (PLAIN, what.join(": ")),
    ]
}
