//! Zones in JSON: a list, a reply of `task_list_zones`, or one zone a line. Comments and trailing commas are allowed.

use serde_json::Value;
use taskyard_core::excerpt;

use super::{
    ZoneFile,
    columns::{Columns, Read},
};
use crate::zones::args::ZoneInput;

/// Keys under which a list may be wrapped.
const WRAPPERS: [&str; 4] = ["zones", "data", "items", "results"];

pub(crate) fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let opens_list = |rest: &str| !rest.trim_start().starts_with(char::is_alphabetic);
    text.starts_with('{')
        || text.starts_with("//")
        || text.starts_with("/*")
        || text.strip_prefix('[').is_some_and(opens_list)
}

pub(crate) fn read(text: &str) -> Result<ZoneFile, String> {
    let values = match serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(values) => values,
        Err(strict) if strict.to_string().contains("recursion limit") => return Err("it nests too deeply.".into()),
        Err(strict) if strict.is_eof() => {
            return Err(format!("it is not valid JSON: it is cut off at line {}.", strict.line()));
        }
        Err(_) => {
            let lenient = jsonc_parser::parse_to_serde_value(text, &Default::default());
            vec![lenient.map_err(|error| format!("it is not valid JSON: {error}."))?]
        }
    };
    let mut file = ZoneFile::default();
    for (number, item) in (1..).zip(values.iter().flat_map(items)) {
        let zone = with_columns(item, |columns, keys| {
            let unused = keys.iter().enumerate().filter(|(at, _)| !columns.uses(*at));
            file.ignored.extend(unused.map(|(_, key)| format!("the key {}", excerpt(key))));
            if columns.has_name() { Ok(()) } else { Err("it has no name. Add one.".into()) }
        });
        file.add(format!("item {number}"), zone)?;
    }
    Ok(file)
}

fn items(value: &Value) -> &[Value] {
    let is_wrapper = |key: &str| WRAPPERS.iter().any(|wrapper| wrapper.eq_ignore_ascii_case(key));
    match value {
        Value::Array(list) => list,
        Value::Object(fields) => fields
            .iter()
            .find(|(key, inner)| is_wrapper(key) && (inner.is_array() || inner.is_object()))
            .map_or(std::slice::from_ref(value), |(_, inner)| items(inner)),
        _ => std::slice::from_ref(value),
    }
}

/// Reads one zone as another program describes it. Only its id is required.
pub fn zone_from_json(item: &Value) -> Result<ZoneInput, String> {
    with_columns(item, |_, _| Ok(())).map(|(zone, _)| zone)
}

fn with_columns(item: &Value, check: impl FnOnce(&Columns, &[&str]) -> Result<(), String>) -> Result<Read, String> {
    let fields = item.as_object().ok_or(r#"it is not a zone. Use {"zone_id": "lobby", "name": "Lobby"}."#)?;
    let (keys, values): (Vec<_>, Vec<_>) = fields.iter().map(|(key, value)| (key.as_str(), value)).unzip();
    let columns = Columns::find(keys.iter().copied())?;
    if !columns.has_id() {
        return Err("it has no zone_id. Add one.".into());
    }
    check(&columns, &keys)?;
    columns.zone(|at| match values[at] {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text.clone()),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) if number.is_i64() || number.is_u64() => Ok(number.to_string()),
        // With a fourth decimal, no number is taken for thousands.
        Value::Number(number) if columns.is_lenient(at) => Ok(format!("{:.4}", number.as_f64().unwrap_or_default())),
        other if columns.is_lenient(at) => Ok(other.to_string()),
        _ => Err(format!("{} is neither text nor a whole number. Put it in quotes.", excerpt(keys[at]))),
    })
}
