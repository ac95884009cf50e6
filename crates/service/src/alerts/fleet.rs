//! The fleet's alerts: one for a piece of work that is in trouble, and one for a robot that is silent.

use taskyard_fleet as fleet;
use taskyard_fleet::{FleetEvent, HistoryKind, PASS, RobotId, Status, Task, TaskFacts, TaskId, Trouble};
use taskyard_runtime::{
    alerts,
    alerts::{About, Alert, AlertKind, Cause},
};

use crate::{Service, Tx};

pub(super) fn tick(service: &Service, tx: &mut Tx) {
    fleet::newly_in_trouble(&mut tx.fleet()).iter().for_each(|task| examine(service, tx, task));
}

pub(super) fn follow(service: &Service, tx: &mut Tx, event: &FleetEvent) {
    use FleetEvent::*;
    match event {
        TaskLapsed(TaskFacts { robot_id: Some(robot), zone_id, .. }) => {
            let zone = tx.state().fleet.zone(zone_id).map_or(zone_id.as_str(), |zone| &zone.name);
            let building = tx.state().fleet.zone(zone_id).and_then(|zone| zone.building_id.as_ref());
            let about = About {
                zone_id: Some(zone_id.to_string()),
                building_id: building.map(ToString::to_string),
                ..About::default()
            };
            fell_silent(tx, robot, about, &format!("its lease on a task in {zone} lapsed"));
        }
        RobotSilent(robot) => {
            fell_silent(tx, &robot.robot_id, About::default(), "it has not come for its planned work")
        }
        RobotHeard(robot) => heard_from(tx, &robot.robot_id),
        RobotStored(robot) if tx.state().fleet.robot(&robot.robot_id).is_some_and(|it| !it.profile.in_service) => {
            heard_from(tx, &robot.robot_id);
        }
        TaskStarted(task) | TaskCompleted(task) | TaskFailed(task) | TaskCompletedLate(task) => {
            task.robot_id.iter().for_each(|robot| heard_from(tx, robot));
        }
        _ => {}
    }
    if let Some(task) = event.task_id().and_then(|id| tx.written::<Task>(&id.to_string())) {
        examine(service, tx, &task);
    }
}

/// Looks at the tasks that a new plan has no time for.
pub(crate) fn examine_left_out(service: &Service, tx: &mut Tx, left_out: &[TaskId]) {
    let state = tx.state().clone();
    let tasks = left_out.iter().filter_map(|id| state.fleet.task(*id));
    for task in tasks.filter(|task| state.alerts.alert_for(&cause_of(task)).is_none()).take(PASS) {
        // Or else each plan would raise anew those that the last had displaced.
        if tx.state().alerts.has_room_for(AlertKind::AtRisk) {
            examine(service, tx, task);
        }
    }
}

pub(crate) fn heard_from(tx: &mut Tx, robot: &RobotId) {
    alerts::resolve(&mut tx.alerts(), &Cause::Robot(robot.to_string()));
}

fn fell_silent(tx: &mut Tx, id: &RobotId, mut about: About, sign: &str) {
    let profile = tx.state().fleet.robot(id).map(|robot| &robot.profile);
    let text = format!("{} is silent: {sign}", profile.and_then(|it| it.name.as_deref()).unwrap_or(id.as_str()));
    about.robot_id = Some(id.to_string());
    about.building_id = about.building_id.or_else(|| Some(profile?.building_id.as_ref()?.to_string()));
    alerts::raise(&mut tx.alerts(), Alert::new(Cause::Robot(id.to_string()), AlertKind::RobotSilent, about, &text));
}

fn cause_of(task: &Task) -> Cause {
    Cause::Work(task.origin().task_id.0)
}

fn examine(service: &Service, tx: &mut Tx, task: &Task) {
    let (state, cause) = (&tx.state().fleet, cause_of(task));
    let has_alert =
        tx.state().alerts.alert_for(&cause).map(|alert| (alert.view.kind, alert.view.about.task_id.clone()));
    if let Some((trouble, text)) = state.trouble(task, || service.timezone(state), tx.now()) {
        let kind = match trouble {
            Trouble::AtRisk => AlertKind::AtRisk,
            Trouble::Overrun => AlertKind::Overrun,
            Trouble::Missed => AlertKind::Missed,
            Trouble::Failed => AlertKind::Failed,
            Trouble::EmergencyWaiting => AlertKind::EmergencyWaiting,
        };
        let about = About {
            task_id: Some(task.task_id.to_string()),
            zone_id: Some(task.zone_id.to_string()),
            building_id: state.zone(&task.zone_id).and_then(|zone| zone.building_id.as_ref()).map(ToString::to_string),
            robot_id: task.robot_id().map(ToString::to_string),
            ..About::default()
        };
        return alerts::raise(&mut tx.alerts(), Alert::new(cause, kind, about, &text));
    }
    let Some((kind, about)) = has_alert else { return };
    let was_edited = task.history.last().is_some_and(|line| line.event == HistoryKind::Updated);
    // An alert outlasts its trouble, until the work is done or a person has changed it.
    let is_over = match kind {
        _ if task.outcome().is_some() => true,
        AlertKind::EmergencyWaiting => task.status != Status::Pending || was_edited,
        AlertKind::AtRisk => was_edited,
        // The clock was wrong.
        AlertKind::Missed => task.status == Status::Pending && about == Some(task.task_id.to_string()),
        _ => false,
    };
    if is_over {
        alerts::resolve(&mut tx.alerts(), &cause);
    }
}
