//! What an import from a tracker prints. Remarks quote users' text, so none of it is obeyed by a terminal.

use std::fmt;

use taskyard_core::excerpt;
use taskyard_plans::import::{Outcome, Remark};

pub(crate) struct Summary {
    pub read: usize,
    pub left_out: Vec<Remark>,
    pub outcomes: Vec<Outcome>,
    pub dry_run: bool,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for remark in self.left_out.iter().chain(self.outcomes.iter().flat_map(|outcome| &outcome.remarks)) {
            writeln!(f, "{remark}")?;
        }
        let (mut added, mut there) = (0, 0);
        for outcome in &self.outcomes {
            let Outcome { planned, archived, finished, subtasks, dependencies, assigned, .. } = outcome;
            (added, there) = (added + planned + archived, there + outcome.already_there);
            if planned + archived == 0 {
                writeln!(f, "Project {}: nothing new.", excerpt(outcome.project.as_str()))?;
                continue;
            }
            write!(
                f,
                "Project {}: {planned} to the plan and {archived} to the archive. ",
                excerpt(outcome.project.as_str())
            )?;
            writeln!(f, "Finished: {finished}. Subtasks: {subtasks}. Dependencies: {dependencies}.")?;
            if *assigned > 0 {
                writeln!(f, "Unfinished tasks that only their assignee can start: {assigned}.")?;
            }
        }
        let (read, left_out, verb) = (self.read, self.left_out.len(), if self.dry_run { "to add" } else { "added" });
        let items = if read == 1 { "item" } else { "items" };
        writeln!(f, "Read {read} {items}: {added} {verb}, {there} already there, {left_out} left out.")?;
        if self.dry_run { writeln!(f, "This was a dry run, and nothing was stored.") } else { Ok(()) }
    }
}
