//! The fields of a task or a related file, as Shrimp's versions, models and people have written them.

use serde_json::{Map, Value};

use crate::{
    base::{Timestamp, excerpt},
    plans::{FileKind, RelatedFile, Status, search},
};

/// A field that cannot be made sense of.
pub(super) struct Fault {
    pub field: &'static str,
    pub problem: String,
}

impl Fault {
    pub fn new(field: &'static str, problem: impl ToString) -> Self {
        Self { field, problem: problem.to_string() }
    }
}

/// A word without its case, character width and separators.
pub(super) fn fold(word: &str) -> String {
    search::fold(word).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// A value for a message.
pub(super) fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| excerpt(&value.to_string()), excerpt)
}

/// An object whose known fields are taken out one by one. What is left is unknown, and is kept as it is.
pub(super) struct Fields<'a> {
    pub rest: Map<String, Value>,
    pub repairs: &'a mut Vec<String>,
}

impl<'a> Fields<'a> {
    /// A field that is one of `known` in another spelling takes that name, unless the object has it too.
    pub fn new(mut rest: Map<String, Value>, known: &[&str], repairs: &'a mut Vec<String>) -> Self {
        let strangers: Vec<String> = rest.keys().filter(|name| !known.contains(&name.as_str())).cloned().collect();
        for written in strangers {
            let folded = fold(&written);
            let meant = known.iter().find(|name| name.eq_ignore_ascii_case(&folded) && !rest.contains_key(**name));
            if let Some((name, value)) = meant.and_then(|name| Some((name, rest.shift_remove(&written)?))) {
                repairs.push(format!("the field {} is read as {name}.", excerpt(&written)));
                rest.insert((*name).to_owned(), value);
            }
        }
        Self { rest, repairs }
    }

    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.rest.shift_remove(name).filter(|value| !value.is_null())
    }

    /// Like [`Fields::take`], for a field in which a blank means nothing.
    pub fn take_filled(&mut self, name: &str) -> Option<Value> {
        self.take(name).filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        let value = match self.take(name)? {
            Value::String(text) => return Some(text),
            value => value,
        };
        self.repairs.push(format!("{name} is not text, and is written out as text."));
        let lines = value.as_array().and_then(|items| items.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        Some(lines.map_or_else(|| format!("{value:#}"), |lines| lines.join("\n")))
    }

    pub fn list(&mut self, name: &str) -> Option<Vec<Value>> {
        match self.take_filled(name)? {
            Value::Array(items) => Some(items),
            item => {
                self.repairs.push(format!("{name} is not a list, and is read as a list of one."));
                Some(vec![item])
            }
        }
    }

    pub fn time(&mut self, name: &'static str) -> Result<Option<Timestamp>, Fault> {
        let Some(value) = self.take_filled(name) else {
            return Ok(None);
        };
        if let Some(instant) = value.as_str().and_then(|text| text.trim().parse().ok()) {
            return Ok(Some(instant));
        }
        let instant = loose_time(&value).ok_or_else(|| {
            Fault::new(name, format_args!("{} is not a time. Use the form 2026-01-19T08:00:00Z.", shown(&value)))
        })?;
        self.repairs.push(format!("{name} {} is read as {instant}.", shown(&value)));
        Ok(Some(instant))
    }

    /// Keeps a value that its field cannot hold, under another name.
    fn set_aside(&mut self, name: &str, value: Value, aside: &str) {
        self.repairs.push(format!("a related file's {name} {} means nothing. It is kept as {aside}.", shown(&value)));
        self.rest.insert(aside.to_owned(), value);
    }

    fn line(&mut self, name: &str, aside: &str) -> Option<u32> {
        let value = self.take_filled(name)?;
        let line = whole_number(&value).and_then(|line| line.try_into().ok());
        if line.is_none() {
            self.set_aside(name, value, aside);
        }
        line
    }
}

/// 3, 3.0 or "3".
pub(super) fn whole_number(value: &Value) -> Option<i64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0).then_some(number as i64)
}

/// ISO 8601 in its other forms, in UTC if it names no zone; or seconds or milliseconds since 1970.
fn loose_time(value: &Value) -> Option<Timestamp> {
    let millis = match whole_number(value) {
        Some(seconds @ 1_000_000_000..10_000_000_000) => seconds * 1000,
        Some(millis @ 1_000_000_000_000..10_000_000_000_000) => millis,
        Some(_) => return None,
        None => {
            let text = value.as_str()?.trim();
            let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
            text.parse::<jiff::Timestamp>().ok().or_else(in_utc)?.as_millisecond()
        }
    };
    Some(Timestamp::from_millis(millis))
}

/// Shrimp's early versions stored statuses and file types in Chinese.
pub(super) fn status(written: &str) -> Option<Status> {
    match fold(written).as_str() {
        "pending" | "todo" | "待處理" | "待处理" => Some(Status::Pending),
        "inprogress" | "進行中" | "进行中" => Some(Status::InProgress),
        "completed" | "complete" | "done" | "已完成" => Some(Status::Completed),
        _ => None,
    }
}

fn file_kind(written: &str) -> Option<FileKind> {
    match fold(written).as_str() {
        "tomodify" | "modify" | "待修改" => Some(FileKind::ToModify),
        "create" | "tocreate" | "待建立" => Some(FileKind::Create),
        "reference" | "參考資料" => Some(FileKind::Reference),
        "dependency" | "依賴文件" => Some(FileKind::Dependency),
        "other" | "其他" => Some(FileKind::Other),
        _ => None,
    }
}

pub(super) fn related_file(value: Value, repairs: &mut Vec<String>) -> Result<RelatedFile, Fault> {
    let object = match value {
        Value::Object(object) => object,
        path => Map::from_iter([("path".to_owned(), path)]),
    };
    let mut fields = Fields::new(object, &["path", "type", "description", "lineStart", "lineEnd"], repairs);
    let Some(Value::String(path)) = fields.take("path") else {
        return Err(Fault::new("relatedFiles", "one of these has no path. Give it one, or remove it."));
    };
    let written = fields.take_filled("type");
    let kind = written.as_ref().and_then(|kind| file_kind(kind.as_str()?));
    let read_as = serde_json::json!(kind.unwrap_or(FileKind::Other));
    if written.as_ref() != Some(&read_as) {
        fields.repairs.push(format!("the type of the related file {} is read as {read_as}.", excerpt(&path)));
    }
    if let (Some(written), None) = (written, kind) {
        fields.set_aside("type", written, "importedType");
    }
    Ok(RelatedFile {
        path,
        kind: kind.unwrap_or(FileKind::Other),
        description: fields.text("description"),
        line_start: fields.line("lineStart", "importedLineStart"),
        line_end: fields.line("lineEnd", "importedLineEnd"),
        extra: fields.rest,
    })
}
