//! Puts our entry into a JSON or TOML file, and leaves the rest as it was written, comments and all.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstRootNode},
    parse_to_serde_value,
};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

const NAME: &str = "taskyard";
/// The fields that say how to connect, in any host's words. What else a user has put in the entry stays.
const CONNECTION: [&str; 8] = ["type", "command", "args", "url", "httpUrl", "headers", "oauth", "bearer_token_env_var"];
/// Hosts refuse these beside a URL, and the next beside a command.
const OF_A_PROCESS: [&str; 5] = ["env", "environment", "env_vars", "envFile", "cwd"];
const OF_A_URL: [&str; 2] = ["http_headers", "env_http_headers"];

/// The fields of an older entry that cannot stay beside `entry`.
fn outdated(entry: &Value) -> impl Iterator<Item = &'static str> {
    let foreign: &[_] = if entry.get("url").is_some() { &OF_A_PROCESS } else { &OF_A_URL };
    CONNECTION.iter().chain(foreign).copied().filter(|name| entry.get(name).is_none())
}

fn fields(entry: &Value) -> impl Iterator<Item = (&str, &Value)> {
    entry.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// `input` joins the file's `inputs`, unless one there has its id.
pub(crate) fn json(text: &str, section: &str, entry: &Value, input: Option<&Value>) -> Result<String> {
    let options = ParseOptions { allow_missing_commas: false, ..Default::default() };
    let file =
        CstRootNode::parse(text, &options).map_err(|error| anyhow!("it is not JSON: {error}. Mend it first."))?;
    let root = file.object_value_or_create().context("it holds no JSON object")?;
    let own = root.object_value_or_create(section).and_then(|servers| servers.object_value_or_create(NAME));
    let own = own.with_context(|| format!("{section} or {section}.{NAME} is not an object. Mend it first."))?;
    for (name, value) in fields(entry) {
        match own.get(name) {
            Some(old) if old.value().is_some_and(|old| read(&old) == *value) => {}
            Some(old) => old.set_value(to_json(value)),
            None => drop(own.append(name, to_json(value))),
        }
    }
    outdated(entry).filter_map(|name| own.get(name)).for_each(|old| old.remove());
    if let Some(input) = input {
        let inputs = root.array_value_or_create("inputs").context("inputs is not an array. Mend it first.")?;
        if !inputs.elements().iter().any(|old| read(old)["id"] == input["id"]) {
            inputs.append(to_json(input));
        }
    }
    Ok(file.to_string())
}

fn read(node: &CstNode) -> Value {
    parse_to_serde_value(&node.to_string(), &ParseOptions::default()).unwrap_or_default()
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(_) => CstInputValue::Object(fields(value).map(|(name, it)| (name.into(), to_json(it))).collect()),
    }
}

/// `entry` holds texts and lists of them.
pub(crate) fn toml(text: &str, section: &str, entry: &Value) -> Result<String> {
    let mut file: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        // The error's own text quotes the line, which may hold a secret.
        let line = error.span().and_then(|span| text.get(..span.start)).map_or(1, |before| before.split('\n').count());
        anyhow!("it is not TOML: {} on line {line}. Mend it first.", error.message().trim())
    })?;
    let mut headless = Table::new();
    headless.set_implicit(true);
    let servers = file.entry(section).or_insert(headless.into());
    let blank = if servers.is_table() { toml_edit::table() } else { toml_edit::value(toml_edit::InlineTable::new()) };
    let own = servers.as_table_like_mut().and_then(|servers| servers.entry(NAME).or_insert(blank).as_table_like_mut());
    let own = own.with_context(|| format!("{section} or {section}.{NAME} is not a table. Mend it first."))?;
    for (name, value) in fields(entry) {
        let new = match value {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
            text => toml_edit::Value::from(text.as_str().unwrap_or_default()),
        };
        match own.get_mut(name) {
            // A list that only says what to pass on is the user's to extend.
            Some(_) if !CONNECTION.contains(&name) => {}
            Some(Item::Value(old)) => {
                let decor = old.decor().clone();
                *old = new;
                *old.decor_mut() = decor;
            }
            _ => drop(own.insert(name, new.into())),
        }
    }
    outdated(entry).for_each(|name| drop(own.remove(name)));
    // The library writes its own line ends.
    let written = file.to_string();
    Ok(if text.contains("\r\n") { written.replace("\r\n", "\n").replace('\n', "\r\n") } else { written })
}
