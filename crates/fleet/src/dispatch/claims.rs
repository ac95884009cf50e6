//! Giving a robot a task.

use std::{sync::Arc, time::Duration};

use taskyard_core::{Draft, Timestamp};

use super::{Asking, Search, late, renewal::renew};
use crate::{
    Actor, ClaimNext, Hindrance, HistoryKind, Lease, Robot, RobotId, Run, State, Status, Task,
    events::store,
    planning::{ON_TIME, outdate},
    robots::{
        Filters,
        whereabouts::{Activity, dismiss, hear},
    },
};

const DEFAULT_LEASE_SECONDS: u32 = 300;

pub enum Claim {
    New(Arc<Task>),
    /// The robot already held it.
    Resumed(Arc<Task>),
    Nothing(Search),
}

impl State {
    /// Whether a claim that found nothing has something to say all the same: that a robot which was taken for silent
    /// is there, or to the robot that it must go and charge.
    pub fn has_news(&self, args: &ClaimNext, search: &Search) -> bool {
        self.whereabouts.get(&args.robot_id).is_some_and(|known| known.activity == Activity::Silent)
            || search.cause == Some(Hindrance::Charge) && !self.is_charging(&args.robot_id)
    }

    pub fn is_charging(&self, robot: &RobotId) -> bool {
        self.whereabouts.get(robot).is_some_and(|known| known.activity == Activity::Charging)
    }
}

/// Gives a robot the task that it holds, or else the next one that it may take, under a lease.
pub fn claim(draft: &mut Draft<State>, by: &Actor, args: &ClaimNext) -> Claim {
    match claim_packed(draft, by, args, &Asking::default()) {
        Claim::New(task) => Claim::New(task.whole()),
        Claim::Resumed(task) => Claim::Resumed(task.whole()),
        nothing @ Claim::Nothing(_) => nothing,
    }
}

pub fn claim_packed(draft: &mut Draft<State>, by: &Actor, args: &ClaimNext, asking: &Asking) -> Claim {
    let (now, robot) = (draft.now(), draft.robot(&args.robot_id).cloned());
    let asked_at = asking.waiting_since.unwrap_or(now).min(now);
    if let Some(robot) = &robot {
        greet(draft, robot, args, asked_at);
        hear(draft, robot, &asking.told, asked_at);
    }
    if let Some(held) = draft.in_hand(&args.robot_id, now) {
        let mut task = Task::clone(held);
        if let Some(Run { lease: Some(lease), .. }) = task.run.as_deref_mut() {
            *lease = Lease::starting(now, args.lease_seconds.unwrap_or(lease.seconds));
        }
        return Claim::Resumed(renew(draft, task));
    }
    late::set_aside(draft);
    let search = draft.search_for(args, asking, now);
    let Some(mut task) = search.best.and_then(|best| draft.packed_task(best.id)).map(|task| Task::clone(task)) else {
        if let Some(robot) = &robot {
            let listens_until =
                asking.waiting_since.zip(args.wait_seconds).map(|(_, it)| asked_at + Duration::from_secs(it.into()));
            dismiss(draft, robot, (listens_until, search.back_at()), search.cause == Some(Hindrance::Charge));
        }
        return Claim::Nothing(search);
    };
    let name = args.robot_name.clone().or_else(|| Some(robot?.profile.name.as_deref()?.to_owned()));
    let run = task.run.insert(Run::new(args.robot_id.clone(), name, now));
    run.lease = Some(Lease::starting(now, args.lease_seconds.unwrap_or(DEFAULT_LEASE_SECONDS)));
    let by = by.named(Some(args.robot_id.as_str()));
    task.record(HistoryKind::StatusChanged, Status::Assigned, &by, now);
    Claim::New(store(draft, task, &by))
}

/// Calls for a new plan if a robot asks for other work than it did, or is back before the plan expected it.
fn greet(draft: &mut Draft<State>, robot: &Robot, args: &ClaimNext, now: Timestamp) {
    let (filters, site) = (Filters::of(args), draft.site_of(robot).cloned());
    let away_until = draft.plan_made_at(site.as_ref()).and_then(|made_at| draft.away_until(robot, made_at));
    if filters != robot.filters || away_until.is_some_and(|until| now + ON_TIME < until) {
        outdate(draft, site);
    }
    if filters != robot.filters {
        draft.put(Robot { filters, profile: robot.profile.clone() });
    }
}
