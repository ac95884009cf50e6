//! JSON Schemas from Rust types, in the forms that real clients and model providers take.

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use taskyard_core::Code;

pub type Object = Map<String, Value>;

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Object {
    let settings = settings.with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut root = into_object(settings.into_generator().into_root_schema_for::<T>().to_value());
    root.shift_remove("description");
    root
}

fn into_object(schema: Value) -> Object {
    match schema {
        Value::Object(object) => object,
        _ => Object::new(),
    }
}

/// Calls `edit` on every schema in the tree, innermost first. A `true` schema becomes `{}`.
fn walk(schema: &mut Object, edit: &impl Fn(&mut Object)) {
    for (keyword, value) in schema.iter_mut() {
        let children: Vec<&mut Value> = match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().collect(),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().collect(),
            ("items", child) | ("additionalProperties", child @ Value::Object(_)) => vec![child],
            _ => continue,
        };
        for child in children {
            let mut object = into_object(child.take());
            walk(&mut object, edit);
            *child = object.into();
        }
    }
    edit(schema);
}

/// The schema that arguments are read by. An optional value has its plain type, a choice of words is one `enum`,
/// and the `x-` marks are still there.
pub fn of_arguments<T: JsonSchema>() -> Object {
    for_arguments(generate::<T>(SchemaSettings::draft2020_12().for_deserialize()))
}

fn for_arguments(mut root: Object) -> Object {
    root.entry("properties").or_insert_with(|| json!({}));
    walk(&mut root, &|schema| {
        flatten_choices(schema);
        for keyword in ["type", "enum"] {
            if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
                choices.retain(|choice| !choice.is_null() && (keyword == "enum" || choice != "null"));
            }
        }
        if let Some(Value::Array(types)) = schema.get_mut("type")
            && let Some(first) = types.first_mut().map(Value::take)
        {
            schema.insert("type".into(), first);
        }
        if let Some(word) = schema.shift_remove("const") {
            schema.insert("enum".into(), json!([word]));
        }
        if let Some(Value::String(description)) = schema.get_mut("description") {
            *description = description.replace('\n', " ");
        }
    });
    root
}

/// Replaces a choice by its first branch that is not null, with the words of all the branches.
fn flatten_choices(schema: &mut Object) {
    let Some(Value::Array(branches)) = schema.shift_remove("anyOf").or_else(|| schema.shift_remove("oneOf")) else {
        return;
    };
    let branches: Vec<Object> =
        branches.into_iter().filter(|branch| branch["type"] != "null").map(into_object).collect();
    let words: Option<Vec<_>> = branches.iter().map(|branch| branch.get("enum")?.as_array().cloned()).collect();
    let several = branches.len() > 1;
    match words {
        Some(words) => drop(schema.insert("enum".into(), words.concat().into())),
        None if several => drop(schema.insert("x-loose".into(), true.into())),
        None => {}
    }
    for (keyword, value) in branches.into_iter().next().unwrap_or_default() {
        if !(several && keyword == "description") {
            schema.entry(keyword).or_insert(value);
        }
    }
}

/// An argument schema as `tools/list` shows it, in the subset that every model provider takes.
pub fn published(mut arguments: Object) -> Object {
    walk(&mut arguments, &|schema| {
        drop_private_keywords(schema);
        schema.retain(|keyword, value| match keyword.as_str() {
            "additionalProperties" => false,
            "default" => !value.is_null(),
            // Every string is checked when it is read, and these would crowd the model's context.
            "minLength" => value != 1,
            _ => true,
        });
    });
    arguments
}

/// Strict validators refuse a keyword or format that they do not know.
fn drop_private_keywords(schema: &mut Object) {
    schema.retain(|keyword, value| match keyword.as_str() {
        "format" => value == "date-time",
        keyword => keyword != "title" && !keyword.starts_with("x-"),
    });
}

/// The schema of something that the service writes, and that does not contain itself.
pub fn of_output(schema: fn(&mut SchemaGenerator) -> Schema) -> Object {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut root = into_object(schema(&mut settings.into_generator()).to_value());
    walk(&mut root, &for_later_releases);
    root
}

fn for_later_releases(schema: &mut Object) {
    drop_private_keywords(schema);
    // A later release may add fields, and a client may still hold this schema.
    schema.retain(|keyword, value| keyword != "additionalProperties" || value != false);
}

/// The envelope around `T`. It admits a failure too, since some clients validate those.
pub fn of_reply<T: JsonSchema>() -> Object {
    enveloped(generate::<T>(SchemaSettings::draft2020_12().for_serialize()))
}

fn enveloped(mut data: Object) -> Object {
    let mut code = generate::<Option<Code>>(SchemaSettings::draft2020_12().for_serialize());
    let definitions = data.shift_remove("$defs");
    code.shift_remove("title");
    let mut envelope = into_object(json!({
        "type": "object",
        "properties": {
            "success": {"type": "boolean"},
            "data": {"anyOf": [data, {"type": "null"}]},
            "error": {"type": ["string", "null"]},
            "error_code": code,
        },
        "required": ["success", "data", "error", "error_code"],
    }));
    envelope.extend(definitions.map(|definitions| ("$defs".to_owned(), definitions)));
    walk(&mut envelope, &for_later_releases);
    envelope
}
