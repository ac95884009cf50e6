//! Where a task's work is: its branch, commits and pull request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result};

use crate::text::text_or_none;

const MAX_COMMITS: usize = 100;

const MAX_LINK_CHARS: usize = 500;

// Where a task's work is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Links {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-text" = true))]
    pub pull_request: Option<String>,
}

impl Links {
    pub fn is_empty(&self) -> bool {
        self.branch.is_none() && self.commits.is_empty() && self.pull_request.is_none()
    }

    /// Adds the commits, and replaces what else is given. A blank text clears.
    pub fn add(&mut self, given: Self) -> Result<()> {
        let texts = [&given.branch, &given.pull_request].into_iter().flatten().chain(&given.commits);
        if given.commits.len() > MAX_COMMITS || texts.map(|text| text.chars().count()).max() > Some(MAX_LINK_CHARS) {
            let advice =
                format_args!("give at most {MAX_COMMITS} commits, and {MAX_LINK_CHARS} characters for a link.");
            return Err(Error::invalid("links", advice));
        }
        let tidy = |text: String| text_or_none(text.trim().to_owned());
        self.branch = given.branch.map_or(self.branch.take(), tidy);
        self.pull_request = given.pull_request.map_or(self.pull_request.take(), tidy);
        for commit in given.commits.into_iter().filter_map(tidy) {
            if !self.commits.contains(&commit) {
                self.commits.push(commit);
            }
        }
        match self.commits.len() {
            0..=MAX_COMMITS => Ok(()),
            _ => {
                Err(Error::invalid("links.commits", format_args!("a task keeps {MAX_COMMITS}. Link a branch instead.")))
            }
        }
    }
}
