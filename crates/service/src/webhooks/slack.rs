//! An event as one line for a Slack channel.

use serde_json::{Value, json};
use taskyard_core::clip;
use taskyard_fleet as fleet;
use taskyard_runtime::events::{Area, EventView};
use url::form_urlencoded::Serializer;

const LINE_BYTES: usize = 1000;

/// Slack reads `<…>` as a link or a mention. It, and the programs that take its format, also find `@name` and web
/// addresses in plain text, which an unseen word joiner prevents.
fn inert(text: &str) -> String {
    let escaped = clip(text, LINE_BYTES).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('@', "@\u{2060}").replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.")
}

pub(super) fn body(event: &EventView, state: &fleet::State, base_url: &str) -> Value {
    let facts = event.facts.get("alert").and_then(Value::as_object).unwrap_or(&event.facts);
    let fact = |name: &str| facts.get(name)?.as_str();
    let words = |name: &str| name.replace(['.', '_'], " ");
    let line = match (fact("alert_id").and(fact("kind")), fact("text")) {
        (Some(kind), Some(text)) => format!("{} ({}): {text}", fact("ending").unwrap_or("alert"), words(kind)),
        _ => {
            let zone =
                fact("zone_id").map(|id| id.parse().ok().and_then(|id| state.zone(&id)).map_or(id, |zone| &zone.name));
            let about = [
                fact("key"),
                zone.or(fact("name")),
                fact("building_id"),
                fact("robot_id"),
                fact("date"),
                fact("origin"),
                fact("token_id").and(fact("subject")),
            ];
            let parts = [Some(words(&event.kind)), Some(Vec::from_iter(about.into_iter().flatten()).join(" "))];
            let parts = parts.into_iter().chain([fact("text").or(fact("reason")).map(str::to_owned)]).flatten();
            format!("{} (by {})", Vec::from_iter(parts.filter(|part| !part.is_empty())).join(": "), event.by)
        }
    };
    let project = event.project.as_ref().map(|project| project.as_str());
    let line =
        project.map_or(String::new(), |project| format!("[{project}] ")) + &line[..1].to_uppercase() + &line[1..];

    let screen = match event.area {
        Area::Fleet => "fleet/timeline",
        Area::Plans if fact("job_id").is_some() || event.kind == "approval.asked" => "plans/approvals",
        Area::Plans => "plans/tasks",
        Area::Admin if fact("token_id").is_some() => "admin/tokens",
        Area::Jobs | Area::Admin => "admin/webhooks",
    };
    let task = event.task_id.as_deref().or(fact("task_id")).filter(|_| screen != "plans/approvals");
    let params = [("project", project), ("task", task)].into_iter().filter_map(|(name, value)| Some((name, value?)));
    let query = Serializer::new(String::new()).extend_pairs(params).finish().replace('&', "&amp;");
    let link = format!("{base_url}/board#/{screen}?{query}");
    let text = format!("{} <{}|Open the board>", inert(&line), link.trim_end_matches('?'));
    json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
}
