//! Every tool's name, toolset and scopes, declared once. The tool and its use case both take them from here.

use crate::{
    auth::{
        Access::{self, FleetManage, FleetRead, FleetWork, PlansExecute, PlansPlan, PlansRead, PlansWrite},
        Caller,
    },
    base::Result,
};

/// A family of tools with common habits: the fleet's take `tenant_id` and answer in JSON, and those of plans work on
/// the caller's project and answer in Markdown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Toolset {
    Fleet,
    Plans,
    /// For whoever uses either.
    Common,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub name: &'static str,
    pub toolset: Toolset,
    pub access: Access,
    /// Another access that will do as well.
    pub or: Option<Access>,
}

impl Operation {
    /// One that is not declared here, in the toolset that its access suggests.
    pub fn custom(name: &'static str, access: Access) -> Self {
        match access {
            FleetRead | FleetWork | FleetManage => fleet(name, access),
            PlansRead | PlansPlan | PlansExecute | PlansWrite => plans(name, access),
            Access::Admin => common(name, access),
        }
    }

    pub fn authorize(self, caller: &Caller) -> Result<()> {
        caller.require_either(self.access, self.or)
    }
}

const fn fleet(name: &'static str, access: Access) -> Operation {
    Operation { name, toolset: Toolset::Fleet, access, or: None }
}

const fn plans(name: &'static str, access: Access) -> Operation {
    Operation { name, toolset: Toolset::Plans, access, or: None }
}

const fn common(name: &'static str, access: Access) -> Operation {
    Operation { name, toolset: Toolset::Common, access, or: None }
}

pub(crate) const FLEET_LIST_SCHEDULES: Operation = fleet("task_list_schedules", FleetRead);
pub(crate) const FLEET_GET_SCHEDULE: Operation = fleet("task_get_schedule", FleetRead);
pub(crate) const FLEET_CREATE_SCHEDULE: Operation = fleet("task_create_schedule", FleetManage);
pub(crate) const FLEET_UPDATE_SCHEDULE: Operation = fleet("task_update_schedule", FleetManage);
pub(crate) const FLEET_DELETE_SCHEDULE: Operation = fleet("task_delete_schedule", FleetManage);
pub(crate) const FLEET_GENERATE_DAILY_TASKS: Operation = fleet("task_generate_daily_tasks", FleetManage);
pub(crate) const FLEET_PREVIEW: Operation = fleet("task_preview", FleetRead);
pub(crate) const FLEET_LIST_TASKS: Operation = fleet("task_list_tasks", FleetRead);
pub(crate) const FLEET_GET_TASK: Operation = fleet("task_get_task", FleetRead);
pub(crate) const FLEET_CREATE_TASK: Operation = fleet("task_create_task", FleetManage);
pub(crate) const FLEET_UPDATE_TASK: Operation = fleet("task_update_task", FleetManage);
pub(crate) const FLEET_UPDATE_STATUS: Operation = fleet("task_update_status", FleetWork);
pub(crate) const FLEET_GET_PENDING_TASKS: Operation = fleet("task_get_pending_tasks", FleetRead);
pub(crate) const FLEET_GET_STATISTICS: Operation = fleet("task_get_statistics", FleetRead);
pub(crate) const FLEET_SERVICE_REPORT: Operation = fleet("task_service_report", FleetRead);
pub(crate) const FLEET_CLAIM_NEXT: Operation = fleet("task_claim_next", FleetWork);
pub(crate) const FLEET_HEARTBEAT: Operation = fleet("task_heartbeat", FleetWork);
pub(crate) const FLEET_WAIT: Operation = fleet("task_wait", FleetRead);
pub(crate) const FLEET_PAUSE: Operation = fleet("task_pause", FleetManage);
pub(crate) const FLEET_SET_CLOSURE: Operation = fleet("task_set_closure", FleetManage);
pub(crate) const FLEET_PUT_ZONES: Operation = fleet("task_put_zones", FleetManage);
pub(crate) const FLEET_LIST_ZONES: Operation = fleet("task_list_zones", FleetRead);
pub(crate) const FLEET_PUT_ROBOTS: Operation = fleet("task_put_robots", FleetManage);
pub(crate) const FLEET_LIST_ROBOTS: Operation = fleet("task_list_robots", FleetRead);
pub(crate) const FLEET_FORECAST: Operation = fleet("task_forecast", FleetRead);
pub(crate) const FLEET_CONFIGURE: Operation = fleet("task_configure", FleetManage);

pub(crate) const PLAN_TASK: Operation = plans("plan_task", PlansPlan);
pub(crate) const ANALYZE_TASK: Operation = plans("analyze_task", PlansPlan);
pub(crate) const REFLECT_TASK: Operation = plans("reflect_task", PlansPlan);
pub(crate) const SPLIT_TASKS: Operation = plans("split_tasks", PlansWrite);
pub(crate) const LIST_TASKS: Operation = plans("list_tasks", PlansRead);
pub(crate) const NEXT_TASK: Operation = plans("next_task", PlansExecute);
pub(crate) const EXECUTE_TASK: Operation = plans("execute_task", PlansExecute);
pub(crate) const VERIFY_TASK: Operation = plans("verify_task", PlansExecute);
pub(crate) const UPDATE_TASK: Operation = plans("update_task", PlansWrite);
pub(crate) const DELETE_TASK: Operation = plans("delete_task", PlansPlan);
pub(crate) const CLEAR_ALL_TASKS: Operation = plans("clear_all_tasks", PlansPlan);
pub(crate) const RESTORE_TASKS: Operation = plans("restore_tasks", PlansPlan);
pub(crate) const QUERY_TASK: Operation = plans("query_task", PlansRead);
pub(crate) const GET_TASK_DETAIL: Operation = plans("get_task_detail", PlansRead);
pub(crate) const PROCESS_THOUGHT: Operation = plans("process_thought", PlansWrite);
pub(crate) const RESEARCH_MODE: Operation = plans("research_mode", PlansPlan);
pub(crate) const INIT_PROJECT_RULES: Operation = plans("init_project_rules", PlansPlan);
pub(crate) const CONFIGURE_PROJECT: Operation = plans("configure_project", PlansPlan);
pub(crate) const REQUEST_APPROVAL: Operation = plans("request_approval", PlansWrite);

pub(crate) const LIST_EVENTS: Operation = Operation { or: Some(FleetRead), ..common("list_events", PlansRead) };
pub(crate) const LIST_ALERTS: Operation = Operation { or: Some(FleetRead), ..common("list_alerts", PlansRead) };
pub(crate) const ACKNOWLEDGE_ALERT: Operation =
    Operation { or: Some(FleetManage), ..common("acknowledge_alert", PlansWrite) };
