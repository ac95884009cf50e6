//! A task's files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use taskyard_core::{Error, Result};

use crate::text::at_least;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FileKind {
    ToModify,
    Reference,
    Create,
    Dependency,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RelatedFile {
    pub path: String,
    #[serde(rename = "type")]
    pub kind: FileKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_start: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_end: Option<u32>,
    /// Imported fields that mean nothing here.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl RelatedFile {
    pub(crate) fn at(path: &str, kind: FileKind) -> Self {
        Self { path: path.to_owned(), kind, description: None, line_start: None, line_end: None, extra: Map::new() }
    }
}

// A file as a tool takes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileInput {
    pub path: String,
    #[serde(rename = "type")]
    pub kind: FileKind,
    pub description: Option<String>,
    #[schemars(range(min = 1))]
    pub line_start: Option<u32>,
    #[schemars(range(min = 1))]
    pub line_end: Option<u32>,
}

pub(crate) fn checked_files(path: &str, files: Vec<FileInput>) -> Result<Vec<RelatedFile>> {
    let check = |(index, file): (usize, FileInput)| {
        at_least(format_args!("{path}[{index}].path"), &file.path, 1)?;
        let FileInput { path: file_path, kind, description, line_start, line_end } = file;
        if let Some((start, end)) = line_start.zip(line_end).filter(|(start, end)| start > end) {
            let problem = format_args!("{end} is before lineStart, {start}. Swap them, or leave both out.");
            return Err(Error::invalid(format_args!("{path}[{index}].lineEnd"), problem));
        }
        Ok(RelatedFile { path: file_path, kind, description, line_start, line_end, extra: Map::new() })
    };
    files.into_iter().enumerate().map(check).collect()
}
