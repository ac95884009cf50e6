//! The plan tools: Shrimp's fifteen and our own. Every word here takes room in a model's context.

use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    Effect,
    Effect::{Ensures, Reads, Removes, Writes},
    Object, Tool,
    tool::{Arguments, UseCase},
};
use crate::{
    auth::Caller,
    base::{Error, Result},
    plans::raw,
    service::{
        Service,
        operation::{self as op, Operation},
        plans::{Claim, Guided, Speaks, Told},
    },
};

pub fn tools() -> Vec<Tool> {
    vec![
        tool(
            op::PLAN_TASK,
            "Start planning a piece of work. Gives the steps to follow, the project's rules and related finished tasks.",
            Reads,
            Service::plan_task,
        ),
        tool(op::ANALYZE_TASK, "After plan_task: test a first design against the code.", Reads, Service::analyze_task),
        tool(
            op::REFLECT_TASK,
            "After analyze_task: review the analysis before splitting it into tasks.",
            Reads,
            Service::reflect_task,
        ),
        tool(
            op::SPLIT_TASKS,
            "Save tasks to the shared plan, all or none. Executors may only append.",
            Removes,
            Service::plan_tasks,
        )
        .rewriting(read_tasks_raw),
        tool(op::LIST_TASKS, "List a page of the plan's tasks, with why any is blocked.", Reads, Service::list_plan),
        Tool::of_wait::<Claim>(
            op::NEXT_TASK,
            "Start the best ready task and get its instructions. With none, reason is done, waiting or stuck.",
            Writes,
        ),
        tool(
            op::EXECUTE_TASK,
            "Start or resume a given task and get its instructions. You then do the work and call verify_task.",
            Writes,
            Service::take_task,
        ),
        tool(
            op::VERIFY_TASK,
            "Score your work, or work that you review, against its criteria. 80 passes; three lower in a row block it.",
            Writes,
            Service::verify_task,
        ),
        tool(
            op::UPDATE_TASK,
            "Edit, comment on, block, release, drop or reopen a task. With only taskId, renew your lease.",
            Removes,
            Service::edit_plan_task,
        ),
        tool(
            op::DELETE_TASK,
            "Archive an unfinished task that nothing depends on.",
            Removes,
            Service::delete_plan_task,
        ),
        tool(op::CLEAR_ALL_TASKS, "Archive every task of the plan.", Removes, Service::clear_all_tasks),
        tool(op::RESTORE_TASKS, "Bring archived tasks back to the plan.", Writes, Service::restore_tasks),
        tool(op::QUERY_TASK, "Search the plan and its archive, best first.", Reads, Service::query_task),
        tool(op::GET_TASK_DETAIL, "Show a task in full, with its history.", Reads, Service::get_task_detail),
        tool(
            op::PROCESS_THOUGHT,
            "Record one step of reasoning about a hard problem.",
            Writes,
            Service::process_thought,
        ),
        tool(
            op::RESEARCH_MODE,
            "Record where research on a topic stands, and pick up what was stored.",
            Writes,
            Service::research_mode,
        ),
        tool(
            op::INIT_PROJECT_RULES,
            "Store the rules that every agent in this project is given. Without rules, show them and how to write them.",
            Ensures,
            Service::init_project_rules,
        ),
        tool(
            op::CONFIGURE_PROJECT,
            "With review, a task is completed only when someone other than its author passes it.",
            Ensures,
            Service::configure_project,
        ),
    ]
}

/// A tool whose reply, or refusal, also tells the caller its news.
fn tool<A, R, F>(operation: Operation, description: &'static str, effect: Effect, use_case: F) -> Tool
where
    A: Arguments + Speaks,
    R: Serialize + JsonSchema + Guided + Send + 'static,
    F: for<'a> UseCase<'a, A, R> + Copy + Send + Sync + 'static,
{
    /// Tells the compiler that the closure's future borrows from its arguments.
    fn borrowing<A, R, F>(use_case: F) -> F
    where
        F: for<'a> Fn(&'a Service, &'a Caller, A) -> BoxFuture<'a, Result<Told<R>>>,
    {
        use_case
    }
    let telling = borrowing(move |service, caller, args: A| {
        Box::pin(async move {
            let (service, agent) = (&service.speaking(caller.profile), args.agent());
            let outcome = use_case(service, caller, args).await;
            service.with_news(caller, agent, outcome).await
        })
    });
    Tool::of(operation, description, effect, telling)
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
