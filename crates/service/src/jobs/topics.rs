//! Which topics a commit touches.

use std::{borrow::Cow, collections::BTreeSet};

use taskyard_core::Record;
use taskyard_fleet as fleet;
use taskyard_fleet::Status;
use taskyard_plans as plans;
use taskyard_runtime::jobs::Topic;

use super::News;
use crate::{State, Tx, auth::Access};

/// Records that can free work in any zone.
const GATES: [&str; 7] = [
    fleet::ZoneBlock::KIND,
    fleet::Pause::KIND,
    fleet::Closure::KIND,
    fleet::Schedule::KIND,
    fleet::Zone::KIND,
    fleet::Settings::KIND,
    fleet::Robot::KIND,
];

/// What a caller needs in order to read or follow a topic.
pub fn access_to(topic: &Topic) -> Access {
    match topic {
        Topic::Queue | Topic::Work(_) | Topic::Robot(_) | Topic::Task(_) | Topic::Schedule(_) => Access::FleetRead,
        Topic::Plan(_) | Topic::Rules(_) => Access::PlansRead,
    }
}

/// The topics that jobs can wait on, among those that this commit has touched so far.
pub fn stirred(tx: &Tx) -> BTreeSet<Topic> {
    let (mut topics, mut all_zones) = (BTreeSet::new(), false);
    for (kind, key) in tx.touched() {
        match *kind {
            fleet::Task::KIND => {
                topics.insert(Topic::Task(key.clone()));
                let Some(task) = tx.written::<fleet::Task>(key) else { continue };
                // A task that finishes frees its zone. One that is under way frees nothing.
                if task.status == Status::Pending || task.status.is_finished() {
                    topics.extend([Topic::Work(None), Topic::Work(Some(task.zone_id.to_string()))]);
                    let reserved_for = task.needs().reserved_for.as_ref();
                    topics.extend(reserved_for.map(|robot| Topic::Robot(robot.to_string())));
                    let booked = tx.state().fleet.active_in(&task.zone_id).filter(|_| task.status.is_finished());
                    topics.extend(booked.filter_map(|other| Some(Topic::Robot(other.robot_id()?.to_string()))));
                } else {
                    topics.extend(task.robot_id().map(|robot| Topic::Robot(robot.to_string())));
                }
            }
            fleet::Renewal::KIND => drop(topics.insert(Topic::Task(key.clone()))),
            fleet::Route::KIND | fleet::Whereabouts::KIND => drop(topics.insert(Topic::Robot(key.clone()))),
            plans::Task::KIND => {
                topics.extend(plans::split_key(key).and_then(|(project, _)| project.parse().ok()).map(Topic::Plan));
            }
            kind => all_zones |= GATES.contains(&kind),
        }
    }
    if all_zones {
        let waited_on = tx.state().jobs.topics_from(Topic::Work(None));
        topics.extend(waited_on.take_while(|topic| matches!(topic, Topic::Work(_))).cloned());
    }
    topics
}

/// The topics that clients can follow and that may read differently, found from the records that were written.
pub fn changed_by(keys: &[(Cow<'static, str>, String)], news: &News) -> BTreeSet<Topic> {
    let (mut certain, mut possible) = (BTreeSet::new(), BTreeSet::new());
    for (kind, key) in keys {
        let project = || plans::split_key(key).and_then(|(project, _)| project.parse().ok());
        match &**kind {
            fleet::Task::KIND => {
                certain.insert(Topic::Task(key.clone()));
                possible.insert(Topic::Queue);
            }
            fleet::Renewal::KIND => certain.extend([Topic::Task(key.clone())]),
            fleet::Schedule::KIND => certain.extend([Topic::Schedule(key.clone())]),
            plans::Task::KIND | plans::Renewal::KIND => certain.extend(project().map(Topic::Plan)),
            plans::Project::KIND => possible.extend(project().map(Topic::Rules)),
            _ => {}
        }
    }
    certain.extend(possible.into_iter().filter(|topic| changed(topic, news)));
    certain
}

/// Whether a topic that clients can follow may read differently after this news.
pub fn changed(topic: &Topic, News { touched, before, after }: &News) -> bool {
    match topic {
        Topic::Queue | Topic::Work(_) | Topic::Robot(_) => {
            let waits = |state: &State, key: &str| {
                key.parse().ok().and_then(|id| state.fleet.task(id)).is_some_and(|task| task.status == Status::Pending)
            };
            before.fleet.count(Status::Pending) != after.fleet.count(Status::Pending)
                || touched.any(|kind, key| kind == fleet::Task::KIND && waits(after, key))
        }
        Topic::Task(id) => touched.includes(fleet::Task::KIND, id) || touched.includes(fleet::Renewal::KIND, id),
        Topic::Schedule(id) => touched.includes(fleet::Schedule::KIND, id),
        Topic::Plan(project) => touched.any(|kind, key| {
            [plans::Task::KIND, plans::Renewal::KIND].contains(&kind)
                && plans::split_key(key).is_some_and(|(of, _)| of == project.as_str())
        }),
        // The record that holds the rules is written for other reasons too.
        Topic::Rules(project) => before.plans.plan(project).rules() != after.plans.plan(project).rules(),
    }
}
