//! Dependency-ordered work for coding agents: types and pure rules.

pub mod archive;
pub mod catalog;
mod claims;
mod dropping;
pub mod editing;
mod error;
mod events;
pub mod execution;
mod files;
mod give_back;
pub mod graph;
mod handoff;
mod holder;
pub mod import;
mod index;
pub mod markdown;
pub mod moving;
pub mod naming;
pub mod news;
mod old_id;
mod plan;
pub mod project;
pub mod raw;
mod renewal;
mod reopening;
pub mod review;
pub mod search;
mod seat;
pub mod shelf;
pub mod split;
mod state;
mod task;
pub mod teamwork;
mod tree;
pub mod update;
mod versions;
mod view;
pub mod words;

mod with;
pub use error::PlanError;
pub use events::PlanEvent;
use events::{NoteFacts, emit};
pub use files::{FileInput, FileKind, RelatedFile};
pub use holder::{Agent, AgentName, COMMAND_LINE, Hold, Holder};
pub use import::shrimp;
pub use plan::{Blocker, Counts, Filter, Plan, Standing, Tally};
pub use project::Project;
pub use renewal::Renewal;
pub use seat::{Seat, abandon};
pub use state::{KINDS, State};
pub use task::{Comment, FailedCheck, HistoryKind, HistoryLine, Status, Task, TaskId, checked_tags, has_any_tag};
pub use taskyard_core::clip;
use taskyard_core::{Error, ProjectId, Result, key};
pub use versions::{Fields, Version};
pub use view::{Detail, TaskJson};
pub use with::With;

// Released names.
pub use self::{HistoryKind as EventKind, HistoryLine as Event, execution as work};

type Draft<'a> = taskyard_core::Draft<'a, State>;

/// What the keys of a project's records begin with.
pub fn key_prefix(project: &ProjectId) -> String {
    key::prefix(project.as_str())
}

/// The key of a project's record.
pub fn key(project: &ProjectId, rest: impl std::fmt::Display) -> String {
    key::under(project.as_str(), rest)
}

/// The project in a [`key`], and the rest of it.
pub fn split_key(key: &str) -> Option<(&str, &str)> {
    key::split(key)
}

/// Refuses a blank text, or one below Shrimp's minimum. Lengths are JavaScript's, so that whatever it takes passes.
pub fn at_least(path: impl std::fmt::Display, text: &str, minimum: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(path, "this is empty. Write it out."));
    }
    match text.encode_utf16().take(minimum).count() {
        length if length < minimum => {
            Err(Error::invalid(path, format_args!("this has {length} characters. Write at least {minimum}.")))
        }
        _ => Ok(()),
    }
}

/// A short stand-in for any bytes, for a key.
fn digest(bytes: &[u8]) -> String {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
    BASE64_URL_SAFE_NO_PAD.encode(&aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes).as_ref()[..16])
}

/// Free text as it is stored: a blank one is no text.
fn text_or_none(text: String) -> Option<String> {
    Some(text).filter(|text| !text.trim().is_empty())
}

/// Replaces a text if one is given. A blank one clears it.
fn set_text(field: &mut Option<String>, given: Option<String>) {
    if let Some(text) = given {
        *field = text_or_none(text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_back_its_project_whatever_that_holds() {
        for project in ["a", "a/b", "3:a/", "项目/一"] {
            let key = key(&project.parse().unwrap(), "x/y");
            assert_eq!(split_key(&key), Some((project, "x/y")));
        }
    }
}
