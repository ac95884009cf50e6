//! The plan tools: Shrimp's fifteen, `next_task` and `restore_tasks`. Every word here takes room in a model's context.

use serde_json::Value;

use super::{
    Effect::{Ensures, Reads, Removes, Writes},
    Object, Tool,
};
use crate::{
    auth::Access::{PlansExecute, PlansPlan, PlansRead, PlansWrite},
    base::{Error, Result},
    plans::raw,
    service::{Service, plans::NextTask},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "plan_task",
            "Start planning a piece of work. Gives the steps to follow, the project's rules and related finished tasks.",
            PlansPlan,
            Reads,
            Service::plan_task,
        ),
        Tool::new(
            "analyze_task",
            "After plan_task: test a first design against the code.",
            PlansPlan,
            Reads,
            Service::analyze_task,
        ),
        Tool::new(
            "reflect_task",
            "After analyze_task: review the analysis before splitting it into tasks.",
            PlansPlan,
            Reads,
            Service::reflect_task,
        ),
        Tool::new(
            "split_tasks",
            "Save tasks to the shared plan, all or none. Executors may only append.",
            PlansWrite,
            Removes,
            Service::split_tasks,
        )
        .rewriting(read_tasks_raw),
        Tool::new(
            "list_tasks",
            "List a page of the plan's tasks, with why any is blocked.",
            PlansRead,
            Reads,
            Service::list_plan_tasks,
        ),
        Tool::waiting::<NextTask>(
            "Start the best ready task and get its instructions. With none, reason is done, waiting or stuck.",
            PlansExecute,
            Writes,
        ),
        Tool::new(
            "execute_task",
            "Start or resume a given task and get its instructions. You then do the work and call verify_task.",
            PlansExecute,
            Writes,
            Service::execute_task,
        ),
        Tool::new(
            "verify_task",
            "Score your work on a task against its criteria. 80 or more completes it; three lower in a row block it.",
            PlansExecute,
            Writes,
            Service::verify_task,
        ),
        Tool::new(
            "update_task",
            "Edit, comment on, block, release or reopen a task. With only taskId, renew your lease.",
            PlansWrite,
            Removes,
            Service::update_plan_task,
        ),
        Tool::new(
            "delete_task",
            "Archive an unfinished task that nothing depends on.",
            PlansPlan,
            Removes,
            Service::delete_plan_task,
        ),
        Tool::new("clear_all_tasks", "Archive every task of the plan.", PlansPlan, Removes, Service::clear_all_tasks),
        Tool::new("restore_tasks", "Bring archived tasks back to the plan.", PlansPlan, Writes, Service::restore_tasks),
        Tool::new("query_task", "Search the plan and its archive, best first.", PlansRead, Reads, Service::query_task),
        Tool::new(
            "get_task_detail",
            "Show a task in full, with its history.",
            PlansRead,
            Reads,
            Service::get_task_detail,
        ),
        Tool::new(
            "process_thought",
            "Record one step of reasoning about a hard problem.",
            PlansWrite,
            Writes,
            Service::process_thought,
        ),
        Tool::new(
            "research_mode",
            "Record where research on a topic stands, and pick up what was stored.",
            PlansPlan,
            Writes,
            Service::research_mode,
        ),
        Tool::new(
            "init_project_rules",
            "Store the rules that every agent in this project is given. Without rules, show them and how to write them.",
            PlansPlan,
            Ensures,
            Service::init_project_rules,
        ),
    ]
}

/// Turns `tasksRaw` into `tasks`, so that both are read and checked alike.
fn read_tasks_raw(arguments: &mut Object) -> Result<()> {
    let is_given = |value: &Value| match value {
        Value::Null => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(tasks) => !tasks.is_empty(),
        _ => true,
    };
    let [text, tasks] = ["tasksRaw", "tasks"]
        .map(|name| arguments.shift_remove(name).filter(is_given).map(|given| raw::tasks(name, given)).transpose());
    match (text?, tasks?) {
        (Some(text), Some(tasks)) if text != tasks => {
            return Err(Error::invalid("tasksRaw", "it differs from tasks. Give only one of the two."));
        }
        (text, tasks) => arguments.extend(text.or(tasks).map(|tasks| ("tasks".to_owned(), tasks))),
    }
    Ok(())
}
