//! The `task_*` tools.

use super::{Effect, Tool};
use crate::{
    auth::Access::{FleetManage, FleetRead, FleetWork},
    fleet::{ClaimNext, GenerateTasks, WaitForTask},
    service::Service,
};

pub fn tools() -> Vec<Tool> {
    [schedule_tools(), task_tools(), dispatch_tools(), site_tools()].into_iter().flatten().collect()
}

fn schedule_tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "task_list_schedules",
            "List cleaning schedules, oldest first: by default the active ones.",
            FleetRead,
            Effect::Reads,
            Service::list_schedules,
        ),
        Tool::new(
            "task_get_schedule",
            "Get one schedule, with its zone and how many of its tasks are pending.",
            FleetRead,
            Effect::Reads,
            Service::get_schedule,
        ),
        Tool::new(
            "task_create_schedule",
            "Create a cleaning schedule for a zone. Each time slot makes one task on each matching date. It is \
             refused with CONFLICT if it can overlap another active schedule of the zone.",
            FleetManage,
            Effect::Writes,
            Service::create_schedule,
        ),
        Tool::new(
            "task_update_schedule",
            "Change, deactivate or reactivate a schedule. Tasks already generated stay as they are; the reply says \
             how many are pending.",
            FleetManage,
            Effect::Removes,
            Service::update_schedule,
        ),
        Tool::new(
            "task_delete_schedule",
            "Delete a schedule for good. Tasks already generated stay. To stop one for a while, deactivate it instead.",
            FleetManage,
            Effect::Removes,
            Service::delete_schedule,
        ),
        Tool::waiting::<GenerateTasks>(
            "Generate one date's tasks from the active schedules. A schedule is generated once per date, so calling \
             again is safe. The service also does this by itself each day.",
            FleetManage,
            Effect::Ensures,
        ),
        Tool::new(
            "task_preview",
            "Show, in local time, the tasks that the schedules have yet to generate between two dates. It changes \
             nothing.",
            FleetRead,
            Effect::Reads,
            Service::preview,
        ),
    ]
}

fn task_tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "task_list_tasks",
            "List cleaning tasks of any status, by scheduled time, with the total that match.",
            FleetRead,
            Effect::Reads,
            Service::list_fleet_tasks,
        ),
        Tool::new(
            "task_get_task",
            "Get one cleaning task, with its history.",
            FleetRead,
            Effect::Reads,
            Service::get_task,
        ),
        Tool::new(
            "task_create_task",
            "Create one cleaning task, such as for a spill. Give a dedupe_key so that several reports make one task.",
            FleetManage,
            Effect::Writes,
            Service::create_task,
        ),
        Tool::new(
            "task_update_task",
            "Move, reprioritise or annotate a pending task.",
            FleetManage,
            Effect::Removes,
            Service::update_fleet_task,
        ),
        Tool::new(
            "task_update_status",
            "Move a task one step: pending to assigned (needs robot_id), then in_progress, then completed (needs \
             completion_rate) or failed (needs failure_reason). A pending or assigned task can be cancelled.",
            FleetWork,
            Effect::Removes,
            Service::update_status,
        ),
        Tool::new(
            "task_get_pending_tasks",
            "List pending tasks, most urgent first: by priority, then scheduled start. To take one, use \
             task_claim_next.",
            FleetRead,
            Effect::Reads,
            Service::pending_tasks,
        ),
        Tool::new(
            "task_get_statistics",
            "Get counts by status, the shares completed and started on time, waits, durations and failure reasons \
             between two dates, in total and by day, zone, building, robot or type. A task and its retries count once.",
            FleetRead,
            Effect::Reads,
            Service::fleet_statistics,
        ),
    ]
}

fn dispatch_tools() -> Vec<Tool> {
    vec![
        Tool::waiting::<ClaimNext>(
            "Assign a robot the most urgent task that is due and whose zone is free, under a lease; it can wait for \
             one. A robot that holds a task gets that one back. Then send task_heartbeat before the lease ends, and \
             report with task_update_status.",
            FleetWork,
            Effect::Writes,
        ),
        Tool::new(
            "task_heartbeat",
            "Renew a robot's lease on its task and record progress. While the reply says stop, the robot must stand \
             still and keep sending heartbeats.",
            FleetWork,
            Effect::Writes,
            Service::renew_lease,
        ),
        Tool::waiting::<WaitForTask>(
            "Wait until a task is completed, failed or cancelled. If the time runs out first, finished is false.",
            FleetRead,
            Effect::Reads,
        ),
        Tool::new(
            "task_pause",
            "Pause or resume a zone, a building or, with neither, everything. While paused there are no claims, and \
             heartbeats answer stop.",
            FleetManage,
            Effect::Ensures,
            Service::pause,
        ),
    ]
}

fn site_tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "task_put_zones",
            "Register zones, or change their name, building or is_active. Once any is registered, other zone ids are \
             refused.",
            FleetManage,
            Effect::Ensures,
            Service::put_zones,
        ),
        Tool::new("task_list_zones", "List the zones, by id.", FleetRead, Effect::Reads, Service::list_zones),
        Tool::new(
            "task_configure",
            "Change the fleet's settings. Those left out stay as they are; with no arguments it only shows them.",
            FleetManage,
            Effect::Ensures,
            Service::configure_fleet,
        ),
    ]
}
