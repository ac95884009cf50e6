//! The `task_*` tools.

use serde_json::{Value, json};

use super::{Effect, Object, Tool};
use crate::base::Result;
use crate::service::{
    Service,
    fleet::{Awaiting, Claiming, Forecasting, Generating},
    operation as op,
};

pub fn tools() -> Vec<Tool> {
    [schedule_tools(), task_tools(), dispatch_tools(), site_tools()].into_iter().flatten().collect()
}

fn schedule_tools() -> Vec<Tool> {
    vec![
        Tool::of(
            op::FLEET_LIST_SCHEDULES,
            "List cleaning schedules, oldest first: by default the active ones.",
            Effect::Reads,
            Service::show_schedules,
        ),
        Tool::of(
            op::FLEET_GET_SCHEDULE,
            "Get one schedule, with its zone and how many of its tasks are pending.",
            Effect::Reads,
            Service::show_schedule,
        ),
        Tool::of(
            op::FLEET_CREATE_SCHEDULE,
            "Create a cleaning schedule for a zone. Each time slot makes one task on each matching date. It is \
             refused with CONFLICT if it can overlap another active schedule of the zone, unless it overrides that \
             or comes after it. The reply says when it runs.",
            Effect::Writes,
            Service::add_schedule,
        ),
        Tool::of(
            op::FLEET_UPDATE_SCHEDULE,
            "Change, deactivate or reactivate a schedule. Tasks already generated stay as they are, unless \
             apply_to_pending is true.",
            Effect::Removes,
            Service::edit_schedule,
        ),
        Tool::of(
            op::FLEET_DELETE_SCHEDULE,
            "Delete a schedule for good. Tasks already generated stay, unless apply_to_pending is true. To stop one \
             for a while, deactivate it instead.",
            Effect::Removes,
            Service::remove_schedule,
        ),
        Tool::of_wait::<Generating>(
            op::FLEET_GENERATE_DAILY_TASKS,
            "Generate one date's tasks from the active schedules. A schedule is generated once per date, so calling \
             again is safe. The service also does this by itself each day.",
            Effect::Ensures,
        ),
        Tool::of(
            op::FLEET_PREVIEW,
            "Show, in local time, the tasks that the schedules have yet to generate between two dates. It changes \
             nothing.",
            Effect::Reads,
            Service::show_preview,
        ),
        Tool::of_wait::<Forecasting>(
            op::FLEET_FORECAST,
            "Plan the schedules between two dates with the registered robots: the share that will be done in its \
             window, the tasks that will not and why, and how many robots would be enough. It changes nothing.",
            Effect::Reads,
        ),
    ]
}

fn task_tools() -> Vec<Tool> {
    vec![
        Tool::of(
            op::FLEET_LIST_TASKS,
            "List cleaning tasks of any status, by scheduled time, with the total that match.",
            Effect::Reads,
            Service::show_fleet_tasks,
        ),
        Tool::of(
            op::FLEET_GET_TASK,
            "Get one cleaning task, with its history.",
            Effect::Reads,
            Service::show_fleet_task,
        ),
        Tool::of(
            op::FLEET_CREATE_TASK,
            "Create one cleaning task, such as for a spill. Give a dedupe_key so that several reports make one task.",
            Effect::Writes,
            Service::add_fleet_task,
        ),
        Tool::of(
            op::FLEET_UPDATE_TASK,
            "Move, reprioritise or annotate a pending task, or reserve it for one robot.",
            Effect::Removes,
            Service::edit_fleet_task,
        )
        .rewriting(reserve_among_updates),
        Tool::of(
            op::FLEET_UPDATE_STATUS,
            "Move a task one step: pending to assigned (needs robot_id), then in_progress, then completed (needs \
             completion_rate) or failed (needs failure_reason). A pending or assigned task can be cancelled.",
            Effect::Removes,
            Service::report_status,
        ),
        Tool::of(
            op::FLEET_GET_PENDING_TASKS,
            "List pending tasks, most urgent first: by priority, then scheduled start. To take one, use \
             task_claim_next.",
            Effect::Reads,
            Service::show_pending_tasks,
        ),
        Tool::of(
            op::FLEET_GET_STATISTICS,
            "Get counts by status, the shares completed and done in their window, waits, durations and failure \
             reasons between two dates, in total and by day, zone, building, robot or type. A task and its retries \
             count once.",
            Effect::Reads,
            Service::show_statistics,
        ),
        Tool::of(
            op::FLEET_SERVICE_REPORT,
            "Report to a client what was contracted between two dates, by zone and in total, and how much was done in \
             its window, late, partial, failed, missed or excused, with each exception's cause.",
            Effect::Reads,
            Service::service_report,
        ),
    ]
}

/// `reserved_for` may stand beside `task_id`.
fn reserve_among_updates(given: &mut Object) -> Result<()> {
    const NAME: &str = "reserved_for";
    if given.get("updates").is_none_or(|updates| updates.is_null() || updates.is_object() && updates[NAME].is_null())
        && let Some(robot) = given.swap_remove(NAME).filter(|robot| *robot != Value::Null)
    {
        given.entry("updates").or_insert_with(|| json!({}))[NAME] = robot;
    }
    Ok(())
}

fn dispatch_tools() -> Vec<Tool> {
    vec![
        Tool::of_wait::<Claiming>(
            op::FLEET_CLAIM_NEXT,
            "Assign a robot the most urgent task that is due and that it can do, or under planned dispatch the next \
             of its route, with a lease; it can wait for one. A robot that holds a task gets that one back. Then send task_heartbeat before the lease ends, and \
             report with task_update_status.",
            Effect::Writes,
        ),
        Tool::of(
            op::FLEET_HEARTBEAT,
            "Renew a robot's lease on its task and record progress. While the reply says stop, the robot must stand \
             still and keep sending heartbeats.",
            Effect::Writes,
            Service::report_progress,
        ),
        Tool::of_wait::<Awaiting>(
            op::FLEET_WAIT,
            "Wait until a task is completed, failed or cancelled. If the time runs out first, finished is false.",
            Effect::Reads,
        ),
        Tool::of(
            op::FLEET_PAUSE,
            "Pause or resume a zone, a building or, with neither, everything. While paused there are no claims, and \
             heartbeats answer stop.",
            Effect::Ensures,
            Service::pause,
        ),
    ]
}

fn site_tools() -> Vec<Tool> {
    vec![
        Tool::of(
            op::FLEET_PUT_ZONES,
            "Register zones, or change their name, building, floor, area or is_active. Once any is registered, other \
             zone ids are refused.",
            Effect::Ensures,
            Service::keep_zones,
        ),
        Tool::of(
            op::FLEET_LIST_ZONES,
            "List the zones, by id, and any closures to come.",
            Effect::Reads,
            Service::show_zones,
        ),
        Tool::of(
            op::FLEET_PUT_ROBOTS,
            "Register robots, or change them. A registered robot gets only tasks that it can do, reach and finish on \
             its charge.",
            Effect::Ensures,
            Service::keep_robots,
        ),
        Tool::of(
            op::FLEET_LIST_ROBOTS,
            "List the registered robots, by id, with where each is, its battery and its task.",
            Effect::Reads,
            Service::show_robots,
        ),
        Tool::of(
            op::FLEET_SET_CLOSURE,
            "Close a building or a zone on some dates, such as a holiday, or open it again. Its scheduled work then \
             goes to no robot, and counts as excused.",
            Effect::Ensures,
            Service::set_closure,
        ),
        Tool::of(
            op::FLEET_CONFIGURE,
            "Change the fleet's settings. Those left out stay as they are; with no arguments it only shows them.",
            Effect::Ensures,
            Service::edit_settings,
        ),
    ]
}
