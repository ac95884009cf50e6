//! Statuses and related files, as Shrimp's versions, models and people have written them.

use serde_json::{Map, Value};
use taskyard_core::{Result, excerpt};

use crate::{
    import::fields::{Fault, Fields, fold, shown, whole_number},
    task::{FileKind, RelatedFile, Status},
};

impl Fields<'_> {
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
