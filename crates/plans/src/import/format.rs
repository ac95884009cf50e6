//! The trackers whose files can be read.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Format {
    #[strum(to_string = "Shrimp Task Manager")]
    Shrimp,
    #[strum(to_string = "Task Master")]
    TaskMaster,
    Beads,
    #[strum(to_string = "Backlog.md")]
    Backlog,
    #[strum(to_string = "Spec Kit or Kiro")]
    Checklist,
    /// Our own, of a whole tenant.
    #[strum(to_string = "taskyard export archive")]
    Archive,
}

impl Format {
    /// The word after `taskyard import`. It is stored with each task, and is part of its id.
    pub fn command(self) -> &'static str {
        match self {
            Self::Shrimp => "shrimp",
            Self::TaskMaster => "taskmaster",
            Self::Beads => "beads",
            Self::Backlog => "backlog",
            Self::Checklist => "checklist",
            Self::Archive => "archive",
        }
    }
}
