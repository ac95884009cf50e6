//! `taskyard plan prime`: what an agent needs at the start of a conversation, in a fixed number of bytes.

use serde_json::{Value, json};
use taskyard_core::Result;

use super::{
    Shown,
    task::{self, items, text},
    wording,
};
use crate::cli::{
    screen::{Page, inert},
    terminal::Client,
};

const MOST_BYTES: usize = 2000;
const READY_SHOWN: usize = 5;
const NAME_BYTES: usize = 70;
const HOW: &str = "\nWork with `taskyard plan`: `claim [KEY]`, then `done KEY -m SUMMARY` or `release KEY`. \
                   Also `show KEY`, `comment KEY TEXT`, `add NAME` and `list`.\n";

pub(crate) async fn run(client: &Client) -> Result<Shown> {
    let (session, rules) = (client.get("/api/session", &[]).await?, client.rules().await?);
    let running = client.tasks("running").await?;
    let me = format!("{}/{}", text(&session["subject"]), client.agent);
    let held = items(&running["tasks"]).iter().filter(|task| task["holder"].is_string());
    let (yours, others): (Vec<_>, Vec<_>) = held.partition(|task| task["holder"] == *me);
    // Last, since it takes the news, which a later failure would lose.
    let ready = client.plan("list_tasks", json!({"status": "ready", "pageSize": READY_SHOWN})).await?;
    let mut news = client.take_news();
    news.sort_by_key(|news| news["urgent"] != true);

    let title = |task: &Value| cut(&task::title(task), NAME_BYTES);
    let with_holder = |task: &&Value| format!("{} ({})", cut(&task::title(task), 40), cut(text(&task["holder"]), 60));
    let news_bytes = (480 / news.len().max(1)).max(110);
    let (project, tally) = (cut(client.project.as_str(), 60), task::tally(&ready["counts"]));
    let head = format!("# Plan {project}\n{tally}. You are {}.\n", cut(&me, 60));
    let ready_total = ready["total"].as_u64().unwrap_or(0) as usize;
    let lists = [
        list("News", news.iter().map(|news| cut(&wording::news(news), news_bytes)), news.len(), 540),
        list("You hold", yours.iter().map(|task| title(task)), yours.len(), 260),
        list("Others hold", others.iter().map(with_holder), others.len(), 240),
        list("Ready", items(&ready["tasks"]).iter().map(title), ready_total, 300),
    ]
    .concat();
    let room = MOST_BYTES.saturating_sub(head.len() + lists.len() + HOW.len());
    let page = Page::of([&head, &rules_within(&rules, room), &lists, HOW].concat());

    let data = json!({
        "project": client.project, "you": me, "rules": rules, "news": news, "held": yours, "heldByOthers": others,
        "ready": ready["tasks"], "counts": ready["counts"],
    });
    Ok(Shown::new(data, page))
}

/// A text on one line, of at most `bytes` as it is printed.
fn cut(text: &str, bytes: usize) -> String {
    let text = inert(text);
    if text.len() <= bytes {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))])
}

/// As many of `total` lines as fit in `bytes`, and the number of the rest.
fn list(title: &str, lines: impl Iterator<Item = String>, total: usize, bytes: usize) -> String {
    let rest = |shown: usize| if shown < total { format!("- and {} more\n", total - shown) } else { String::new() };
    let (mut list, mut shown) = (format!("\n## {title}\n"), 0);
    for line in lines.map(|line| format!("- {line}\n")) {
        if list.len() + line.len() + rest(shown + 1).len() > bytes {
            break;
        }
        list += &line;
        shown += 1;
    }
    if total == 0 { String::new() } else { list + &rest(shown) }
}

fn rules_within(rules: &str, bytes: usize) -> String {
    const CUT_SHORT: &str = "…\n(`claim` shows all the rules.)\n";
    if rules.trim().is_empty() {
        return String::new();
    }
    let lines = rules.trim().lines().map(|line| inert(line) + "\n");
    let whole: String = ["\n## Rules\n".to_owned()].into_iter().chain(lines).collect();
    if whole.len() <= bytes {
        return whole;
    }
    whole[..whole.floor_char_boundary(bytes.saturating_sub(CUT_SHORT.len()))].to_owned() + CUT_SHORT
}
