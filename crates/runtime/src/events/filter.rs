//! Which events a reader wants.

use taskyard_core::Timestamp;

use super::EventView;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Timestamp,
    /// With none, any.
    pub types: Vec<&'static str>,
    pub task_id: Option<String>,
    /// An author, or either half of a `subject/name`.
    pub by: Option<String>,
}

impl Filter {
    pub fn admits(&self, event: &EventView) -> bool {
        // An agent in a stdio process is followed by where that runs.
        let short = event.by.split_once(" (").map_or(&*event.by, |(short, _)| short);
        let is_by = |by: &str| {
            event.by == by
                || short.strip_prefix(by).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                || short.strip_suffix(by).is_some_and(|rest| rest.ends_with('/'))
        };
        event.at >= self.since
            && (self.types.is_empty() || self.types.contains(&event.kind.as_str()))
            && (self.task_id.is_none() || self.task_id == event.task_id)
            && self.by.as_deref().is_none_or(is_by)
    }
}
