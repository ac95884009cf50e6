//! A task's files, and when two spellings of a path are one file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use super::{Task, at_least};
use crate::base::{Error, Result};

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

pub(super) fn checked_files(path: &str, files: Vec<FileInput>) -> Result<Vec<RelatedFile>> {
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

/// The files that a task modifies or creates, as written and as compared.
pub(super) fn written_by(task: &Task) -> impl Iterator<Item = (&str, FilePath)> {
    let files = task.related_files.iter().flatten();
    files
        .filter(|file| matches!(file.kind, FileKind::ToModify | FileKind::Create))
        .map(|file| (file.path.as_str(), FilePath::new(&file.path)))
}

/// A path without the accidents of its spelling.
#[derive(Debug)]
pub(super) struct FilePath {
    segments: Vec<String>,
    absolute: bool,
    /// Windows ignores letter case.
    windows: bool,
}

impl FilePath {
    fn new(path: &str) -> Self {
        let path: String = path.trim().nfc().collect();
        let bare = path.strip_prefix("file://").or(path.strip_prefix(r"\\?\")).unwrap_or(&path);
        let mut segments: Vec<String> = Vec::new();
        for segment in bare.split(['/', '\\']) {
            match segment {
                "" | "." => {}
                ".." if segments.last().is_some_and(|last| last != "..") => drop(segments.pop()),
                _ => segments.push(segment.to_owned()),
            }
        }
        let rooted = bare.starts_with(['/', '\\', '~']);
        let is_letter = |text: &str| text.len() == 1 && text.as_bytes()[0].is_ascii_alphabetic();
        // WSL writes C:\ as /mnt/c/, and Git Bash as /c/.
        if rooted && segments.len() > 2 && segments[0] == "mnt" && is_letter(&segments[1]) {
            segments.remove(0);
        }
        if rooted && segments.len() > 1 && is_letter(&segments[0]) {
            segments[0].push(':');
        }
        let drive = segments.first().and_then(|first| first.strip_suffix(':')).is_some_and(is_letter);
        Self { segments, absolute: rooted || drive, windows: drive || bare.contains('\\') }
    }

    /// Equal for any two spellings of one file.
    pub fn bucket(&self) -> String {
        self.segments.last().map(|name| name.to_lowercase()).unwrap_or_default()
    }

    /// The project's root is not known, so a relative path is taken for any absolute one that ends with it.
    pub fn is_same_file(&self, other: &Self) -> bool {
        let (short, long) = if self.segments.len() <= other.segments.len() { (self, other) } else { (other, self) };
        let comparable = short.segments.len() == long.segments.len() || (long.absolute && !short.absolute);
        let caseless = self.windows || other.windows;
        let same = |(a, b): (&String, &String)| a == b || (caseless && a.to_lowercase() == b.to_lowercase());
        comparable
            && !short.segments.is_empty()
            && short.segments.iter().rev().zip(long.segments.iter().rev()).all(same)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        let (a, b) = (FilePath::new(a), FilePath::new(b));
        assert_eq!(a.is_same_file(&b), b.is_same_file(&a));
        a.is_same_file(&b) && a.bucket() == b.bucket()
    }

    #[test]
    fn every_spelling_of_a_path_is_one_file() {
        let spellings = [
            r"C:\shop\src\app.ts",
            "c:/shop/src/app.ts",
            r"C:\\Shop\\SRC\\App.ts",
            r"\\?\C:\shop\src\app.ts",
            "file:///C:/shop/src/app.ts",
            "/mnt/c/shop/src/app.ts",
            "/c/shop/src/app.ts",
            "src/app.ts",
            r".\src\app.ts",
            "./lib/../src//app.ts",
        ];
        for a in spellings {
            for b in spellings {
                assert!(same(a, b), "{a} and {b}");
            }
        }
    }

    #[test]
    fn different_files_stay_apart() {
        for (a, b) in [
            ("src/app.ts", "test/app.ts"),
            ("app.ts", "src/app.ts"),
            ("src/app.ts", "/shop/mysrc/app.ts"),
            ("C:/shop/app.ts", "D:/shop/app.ts"),
            ("/shop/Makefile", "/shop/makefile"),
            (".", "/shop"),
        ] {
            assert!(!same(a, b), "{a} and {b}");
        }
    }
}
