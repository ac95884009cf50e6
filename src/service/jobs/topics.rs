//! Which topics a commit touches.

use std::collections::BTreeSet;

use super::News;
use crate::{auth::Access, jobs::Topic, service::Tx};

/// What a caller needs in order to read or follow a topic.
pub fn access_to(topic: &Topic) -> Access {
    match topic {
        Topic::Queue | Topic::Work(_) | Topic::Task(_) | Topic::Schedule(_) => Access::FleetRead,
        Topic::Plan(_) | Topic::Rules(_) => Access::PlansRead,
    }
}

/// The topics that jobs may be waiting on, among those that this commit has touched so far.
pub fn stirred(tx: &Tx) -> BTreeSet<Topic> {
    tx.state().jobs.topics_from(Topic::Queue).cloned().collect()
}

pub fn changed(_topic: &Topic, _news: &News) -> bool {
    true
}
