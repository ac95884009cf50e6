//! Which topics a commit touches, by what the kinds of its records declare.

use std::collections::BTreeSet;

use taskyard_core::{Record, TopicKind, key};
use taskyard_fleet::{self as fleet, Status};
use taskyard_runtime::jobs::Topic;
use taskyard_store::kind;

use crate::{State, Touched, Tx, auth::Access};

/// What a caller needs in order to read or follow a topic.
pub fn access_to(topic: &Topic) -> Access {
    match topic {
        Topic::Queue | Topic::Work(_) | Topic::Robot(_) | Topic::Task(_) | Topic::Schedule(_) => Access::FleetRead,
        Topic::Plan(_) | Topic::Rules(_) => Access::PlansRead,
    }
}

fn topic_of(kind: TopicKind, key: &str) -> Option<Topic> {
    let project = || key::split(key)?.0.parse().ok();
    Some(match kind {
        TopicKind::Queue => Topic::Queue,
        TopicKind::Work => Topic::Work(None),
        TopicKind::Robot => Topic::Robot(key.into()),
        TopicKind::Task => Topic::Task(key.into()),
        TopicKind::Schedule => Topic::Schedule(key.into()),
        TopicKind::Plan => Topic::Plan(project()?),
        TopicKind::Rules => Topic::Rules(project()?),
    })
}

/// The topics whose waits are worth another look.
#[derive(Default)]
struct Woken {
    topics: BTreeSet<Topic>,
    /// Whether work may have been freed in any zone.
    all_zones: bool,
}

impl Woken {
    fn add(&mut self, name: &str, key: &str) {
        for &wakes in kind(name).map_or(&[][..], |kind| kind.wakes) {
            self.all_zones |= wakes == TopicKind::Work;
            self.topics.extend(topic_of(wakes, key));
        }
    }

    /// What a fleet task wakes besides depends on how it stands. One that finishes frees its zone, and one that is
    /// under way frees nothing.
    fn add_task(&mut self, task: &fleet::Task, state: &State) {
        let robot = |id: &dyn ToString| Topic::Robot(id.to_string());
        if task.status == Status::Pending || task.status.is_finished() {
            self.topics.extend([Topic::Work(None), Topic::Work(Some(task.zone_id.to_string()))]);
            self.topics.extend(task.needs().reserved_for.as_ref().map(|id| robot(id)));
            let booked = state.fleet.active_in(&task.zone_id).filter(|_| task.status.is_finished());
            self.topics.extend(booked.filter_map(|other| Some(robot(other.robot_id()?))));
        } else {
            self.topics.extend(task.robot_id().map(|id| robot(id)));
        }
    }
}

fn unfinished<'a>(state: &'a State, key: &str) -> Option<&'a fleet::Task> {
    state.fleet.task(key.parse().ok()?).map(|task| &**task)
}

/// The topics of the jobs that this commit has woken so far.
pub(super) fn woken_in(tx: &Tx) -> BTreeSet<Topic> {
    let mut woken = Woken::default();
    for (kind, key) in tx.touched() {
        woken.add(kind, key);
        if *kind == fleet::Task::KIND
            && let Some(task) = tx.written(key)
        {
            woken.add_task(&task, tx.state());
        }
    }
    if woken.all_zones {
        let waited_on = tx.state().jobs.topics_from(Topic::Work(None));
        woken.topics.extend(waited_on.take_while(|topic| matches!(topic, Topic::Work(_))).cloned());
    }
    woken.topics
}

/// Whether a commit, by any process, wakes a wait on one of `topics`. `state` has that commit.
pub(super) fn wakes(touched: &Touched, state: &State, topics: &[Topic]) -> bool {
    let (Touched::Keys(keys), mut woken) = (touched, Woken::default()) else { return true };
    for (kind, key) in keys.iter() {
        woken.add(kind, key);
        if kind == fleet::Task::KIND {
            match unfinished(state, key) {
                Some(task) => woken.add_task(task, state),
                // It has finished, and memory no longer knows where.
                None => woken.all_zones = true,
            }
        }
    }
    topics.iter().any(|topic| woken.topics.contains(topic) || woken.all_zones && matches!(topic, Topic::Work(_)))
}

/// The topics that clients can follow and that may read differently after a commit. `followed` is gone through only if
/// anything may have changed.
pub(super) fn changed<'a>(
    touched: &Touched,
    [before, after]: [&State; 2],
    followed: impl Iterator<Item = &'a Topic>,
) -> BTreeSet<Topic> {
    let mut topics = BTreeSet::new();
    match touched {
        Touched::Everything => topics.extend(followed.cloned()),
        Touched::Keys(keys) => {
            for (name, key) in keys.iter() {
                let changes = kind(name).map_or(&[][..], |kind| kind.changes);
                topics.extend(changes.iter().filter_map(|changed| topic_of(*changed, key)));
            }
        }
    }
    // The records behind these two are written for other reasons too.
    topics.retain(|topic| match topic {
        Topic::Queue => {
            let is_pending = |key: &str| unfinished(after, key).is_some_and(|task| task.status == Status::Pending);
            before.fleet.count(Status::Pending) != after.fleet.count(Status::Pending)
                || touched.any(|kind, key| kind == fleet::Task::KIND && is_pending(key))
        }
        Topic::Rules(project) => before.plans.plan(project).rules() != after.plans.plan(project).rules(),
        _ => true,
    });
    topics
}
