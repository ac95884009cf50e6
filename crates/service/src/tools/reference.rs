//! The tool reference in `docs/tools.md`, written from the schemas.

use serde_json::Value;

use super::{
    JobSupport, Registry, Tool,
    shape::{Field, Kind, Shape},
};

const INTRODUCTION: &str = "\
# Tool reference

Generated from the tools' schemas. After changing a tool, run `INSTA_UPDATE=always cargo test --test main tools::`.

Every tool that changes something also takes `idempotency_key`, every `task_*` tool `tenant_id`, and every other \
tool [`agent`](plans.md#holders-and-leases). [Calls and replies](calls.md) explains the first two, and the envelope around `data`. `admin` allows every tool.
";

impl Registry {
    /// Every tool's arguments and reply fields, as Markdown.
    pub fn reference(&self) -> String {
        self.iter().fold(INTRODUCTION.to_owned(), |page, tool| page + &section(tool))
    }
}

fn section(tool: &Tool) -> String {
    let scopes: Vec<_> = tool.scopes().names().map(|scope| format!("`{scope}`")).collect();
    let jobs = match tool.jobs {
        JobSupport::Forbidden => "",
        JobSupport::Optional => " It can run as a job.",
        JobSupport::Required => " It runs only as a job.",
    };
    let data = tool.output_schema["properties"]["data"]["anyOf"][0].get("properties").and_then(Value::as_object);
    let data: Vec<_> = data.into_iter().flatten().map(|(name, _)| format!("`{name}`")).collect();
    let (name, description, scopes, data) = (tool.name, tool.description, scopes.join(" or "), data.join(", "));
    let mut section = format!("\n## {name}\n\n{description}\n\nScope: {scopes}. `data` has {data}.{jobs}\n");
    let table = rows("", &tool.shape);
    if !table.is_empty() {
        section += &format!("\n| argument | required | accepts | meaning |\n|---|---|---|---|\n{table}");
    }
    section
}

fn rows(prefix: &str, shape: &Shape) -> String {
    let row = |Field { name, required, description, shape }: &Field| {
        let path = if prefix.is_empty() { name.clone() } else { format!("{prefix}.{name}") };
        let accepts = if matches!(shape.kind, Kind::Fields(_)) { "an object".into() } else { shape.describe() };
        let (required, meaning) = (if *required { "yes" } else { "" }, description.replace('|', "\\|"));
        format!("| `{path}` | {required} | {accepts} | {meaning} |\n{}", rows(&path, shape))
    };
    match &shape.kind {
        Kind::Fields(fields) => fields
            .iter()
            .filter(|field| !matches!(&*field.name, "tenant_id" | "idempotency_key" | "agent"))
            .map(row)
            .collect(),
        Kind::List { item, .. } => rows(&format!("{prefix}[]"), item),
        _ => String::new(),
    }
}
