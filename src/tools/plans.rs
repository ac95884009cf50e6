//! The plan tools: Shrimp's fifteen, `next_task` and `restore_tasks`. Every word here takes room in a model's context.

use serde_json::Value;

use super::{
    Effect::{Ensures, Reads, Removes, Writes},
    Object, Tool,
};
use crate::{
    base::{Error, Result},
    plans::raw,
    service::{Service, operation as op, plans::NextTask},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of(
            op::PLAN_TASK,
            "Start planning a piece of work. Gives the steps to follow, the project's rules and related finished tasks.",
            Reads,
            Service::plan_task,
        ),
        Tool::of(
            op::ANALYZE_TASK,
            "After plan_task: test a first design against the code.",
            Reads,
            Service::analyze_task,
        ),
        Tool::of(
            op::REFLECT_TASK,
            "After analyze_task: review the analysis before splitting it into tasks.",
            Reads,
            Service::reflect_task,
        ),
        Tool::of(
            op::SPLIT_TASKS,
            "Save tasks to the shared plan, all or none. Executors may only append.",
            Removes,
            Service::split_tasks,
        )
        .rewriting(read_tasks_raw),
        Tool::of(
            op::LIST_TASKS,
            "List a page of the plan's tasks, with why any is blocked.",
            Reads,
            Service::list_plan_tasks,
        ),
        Tool::of_wait::<NextTask>(
            op::NEXT_TASK,
            "Start the best ready task and get its instructions. With none, reason is done, waiting or stuck.",
            Writes,
        ),
        Tool::of(
            op::EXECUTE_TASK,
            "Start or resume a given task and get its instructions. You then do the work and call verify_task.",
            Writes,
            Service::execute_task,
        ),
        Tool::of(
            op::VERIFY_TASK,
            "Score your work on a task against its criteria. 80 or more completes it; three lower in a row block it.",
            Writes,
            Service::verify_task,
        ),
        Tool::of(
            op::UPDATE_TASK,
            "Edit, comment on, block, release or reopen a task. With only taskId, renew your lease.",
            Removes,
            Service::edit_plan_task,
        ),
        Tool::of(
            op::DELETE_TASK,
            "Archive an unfinished task that nothing depends on.",
            Removes,
            Service::delete_plan_task,
        ),
        Tool::of(op::CLEAR_ALL_TASKS, "Archive every task of the plan.", Removes, Service::clear_all_tasks),
        Tool::of(op::RESTORE_TASKS, "Bring archived tasks back to the plan.", Writes, Service::restore_tasks),
        Tool::of(op::QUERY_TASK, "Search the plan and its archive, best first.", Reads, Service::query_task),
        Tool::of(op::GET_TASK_DETAIL, "Show a task in full, with its history.", Reads, Service::get_task_detail),
        Tool::of(
            op::PROCESS_THOUGHT,
            "Record one step of reasoning about a hard problem.",
            Writes,
            Service::process_thought,
        ),
        Tool::of(
            op::RESEARCH_MODE,
            "Record where research on a topic stands, and pick up what was stored.",
            Writes,
            Service::research_mode,
        ),
        Tool::of(
            op::INIT_PROJECT_RULES,
            "Store the rules that every agent in this project is given. Without rules, show them and how to write them.",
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
