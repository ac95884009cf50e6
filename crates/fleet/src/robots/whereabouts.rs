//! Where a registered robot is, and how full its battery: as it last said, and from then on as its tasks suggest. A
//! robot with no task is taken to be charging.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Draft, Error, Indexes, Record, Result, Timestamp, excerpt};

use super::Robot;
use crate::{
    FleetEvent, HistoryKind, RobotId, State, Status, Task, ZoneId, emit,
    planner::{Battery, Level},
    planning::outdate,
};

/// A robot that only asks again costs a write this seldom.
const NOTED_EVERY: Duration = Duration::from_secs(30);
/// A report may seem this much older than what another replica wrote before it.
const SKEW: Duration = Duration::from_secs(5);
/// A battery that is this many points from what was reckoned calls for a new plan.
const SURPRISE: f64 = 5.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Telemetry {
    /// A registered robot's charge, in percent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    pub battery: Option<f64>,
    /// The zone that it is in now. By default that of its last task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ZoneId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    // It has been told that it must.
    Charging,
    Working,
    // Its lease lapsed, or it did not come for planned work.
    Silent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Whereabouts {
    pub robot_id: RobotId,
    /// With none, it is on the floor that it was registered with.
    pub zone_id: Option<ZoneId>,
    /// In percent, at `since`.
    pub battery: f64,
    pub since: Timestamp,
    pub activity: Activity,
    pub heard_at: Option<Timestamp>,
    /// The end of its claim's wait.
    pub listens_until: Option<Timestamp>,
    /// When it was told to ask again.
    pub back_at: Option<Timestamp>,
}

impl Record for Whereabouts {
    const KIND: &'static str = "fleet_robot_whereabouts";

    fn key(&self) -> String {
        self.robot_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Whereabouts> for State {
    fn insert(&mut self, record: Arc<Whereabouts>) {
        self.whereabouts.insert(record.robot_id.clone(), record);
    }

    fn remove(&mut self, key: &str) {
        self.whereabouts.remove(key);
    }
}

impl Whereabouts {
    /// The working time that was left at `since`.
    pub(crate) fn charge(&self, battery: Battery) -> i64 {
        (self.battery * battery.runtime as f64 / 100.0).round() as i64
    }

    pub(crate) fn charge_at(&self, battery: Battery, at: Timestamp) -> i64 {
        let (charge, passed) = (self.charge(battery), (at.millis() - self.since.millis()).max(0));
        if self.activity == Activity::Working { (charge - passed).max(0) } else { battery.after_rest(charge, passed) }
    }

    pub(super) fn battery_at(&self, robot: &Robot, at: Timestamp) -> f64 {
        robot.battery().map_or(self.battery, |it| 100.0 * self.charge_at(it, at) as f64 / it.runtime as f64)
    }

    /// The last instant at which it was there to be given a task.
    pub(crate) fn present_until(&self) -> Option<Timestamp> {
        self.heard_at.max(self.listens_until)
    }
}

impl State {
    pub(crate) fn whereabouts_of(&self, robot: &Robot) -> Whereabouts {
        let unknown = || Whereabouts {
            robot_id: robot.id().clone(),
            zone_id: None,
            battery: 100.0,
            since: Timestamp::default(),
            activity: Activity::Idle,
            heard_at: None,
            listens_until: None,
            back_at: None,
        };
        self.whereabouts.get(robot.id()).map_or_else(unknown, |known| Whereabouts::clone(known))
    }

    pub(crate) fn floor_under(&self, robot: &Robot, known: &Whereabouts) -> Level {
        known.zone_id.as_ref().map_or(robot.profile.floor.map(|floor| floor.0), |zone| self.floor_of(zone))
    }

    /// Refuses a report that cannot be taken at its word.
    pub fn check_telemetry(&self, id: &RobotId, told: &Telemetry) -> Result<()> {
        if let Some(share) = told.battery.filter(|battery| *battery > 0.0 && *battery < 1.0) {
            let problem =
                format!("{share} could be a share or a percentage. Give percent, such as 85, or 0 for empty.");
            return Err(Error::invalid("battery", problem));
        }
        let Some(zone) = &told.zone_id else { return Ok(()) };
        self.require_zone(zone)?;
        let is_at_work_there = self.active_in(zone).any(|task| task.robot_id() == Some(id));
        if !is_at_work_there && self.robot(id).is_some_and(|robot| self.site_of(robot) != self.site_of_zone(zone)) {
            let (zone, advice) = (excerpt(zone.as_str()), "If it has been moved, say so with task_put_robots.");
            return Err(Error::invalid("zone_id", format_args!("{zone} is not in the robot's building. {advice}")));
        }
        Ok(())
    }
}

/// Notes that a robot has called, and what it told of itself at `told_at`.
pub(crate) fn hear(draft: &mut Draft<State>, robot: &Robot, told: &Telemetry, told_at: Timestamp) {
    let (old, now) = (draft.whereabouts_of(robot), draft.now());
    let (mut new, mut is_news) = (old.clone(), old.activity == Activity::Silent);
    if is_news {
        new.activity = Activity::Idle;
        emit(draft, FleetEvent::RobotHeard(robot.id().into()));
    }
    // A claim that waits tells the same at each attempt.
    if old.since <= told_at + SKEW {
        new.zone_id = told.zone_id.clone().or(new.zone_id);
        is_news |=
            draft.floor_under(robot, &new) != draft.floor_under(robot, &old) && old.activity != Activity::Working;
        if let Some(battery) = told.battery {
            is_news |= robot.battery().is_some() && (battery - old.battery_at(robot, told_at)).abs() > SURPRISE;
            (new.battery, new.since) = (battery, told_at.max(old.since));
        }
    }
    if new != old || old.heard_at.is_none_or(|at| at + NOTED_EVERY <= now) {
        draft.put(Whereabouts { heard_at: Some(now), ..new });
    }
    if is_news {
        outdate(draft, draft.site_of(robot).cloned());
    }
}

/// Notes what a robot that got no task will do: listen, come back, and perhaps charge.
pub(crate) fn dismiss(
    draft: &mut Draft<State>,
    robot: &Robot,
    (listens_until, back_at): (Option<Timestamp>, Option<Timestamp>),
    must_charge: bool,
) {
    let old = draft.whereabouts_of(robot);
    let differs = |a: Option<Timestamp>, b: Option<Timestamp>| {
        a.zip(b).map_or(a != b, |(a, b)| a.max(b).since(a.min(b)) >= NOTED_EVERY)
    };
    let activity = if must_charge { Activity::Charging } else { old.activity };
    if activity != old.activity || differs(listens_until, old.listens_until) || differs(back_at, old.back_at) {
        draft.put(Whereabouts { activity, listens_until, back_at, ..old });
    }
}

/// Follows the robot of a task whose status has just changed.
pub(crate) fn track(draft: &mut Draft<State>, task: &Task) {
    let Some(robot) = task.robot_id().and_then(|id| draft.robot(id)).cloned() else { return };
    let (old, now, line) = (draft.whereabouts_of(&robot), draft.now(), task.history.last());
    let has_lapsed = line.is_some_and(|line| line.event == HistoryKind::LeaseLapsed);
    let has_started = task.run.as_ref().is_some_and(|run| run.actual_start.is_some());
    let has_called = !has_lapsed && (has_started || task.lease().is_some() && task.status == Status::Assigned);
    let is_working = draft.active_of(robot.id()).any(|it| it.lease().is_some() || it.status == Status::InProgress);
    if line.is_none_or(|line| line.from_status.is_none()) || !has_called && old.activity != Activity::Working {
        return;
    }
    draft.put(Whereabouts {
        zone_id: if has_started { Some(task.zone_id.clone()) } else { old.zone_id.clone() },
        battery: old.battery_at(&robot, now),
        since: now,
        activity: match (is_working, has_lapsed) {
            (true, _) => Activity::Working,
            (false, true) => Activity::Silent,
            (false, false) => Activity::Idle,
        },
        heard_at: if has_called { Some(now) } else { old.heard_at },
        listens_until: None,
        back_at: None,
        robot_id: old.robot_id,
    });
}

/// Brings back to the present what is known of robots from a false future.
pub fn rewind_robots(draft: &mut Draft<State>) {
    let now = draft.now();
    for known in draft.whereabouts.clone().values().filter(|it| it.heard_at.max(Some(it.since)) > Some(now)) {
        let (since, heard_at) = (known.since.min(now), known.heard_at.map(|at| at.min(now)));
        draft.put(Whereabouts { since, heard_at, listens_until: None, back_at: None, ..Whereabouts::clone(known) });
    }
}
