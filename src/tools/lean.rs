//! The lean profile: the tools of daily work on a plan, whose replies say each thing once.
//!
//! Some hosts show a model a reply's text, and others its data. So both hold the guidance, which says all that there is
//! to know, and the data adds only what a program needs to make the next call.

use serde_json::{Value, json};

use super::{Object, Reply, tool::IDEMPOTENCY_KEY};
use crate::service::operation::{self as op, Operation};

/// A host reads these once, so they teach what the default profile repeats in each reply.
const TOOLS: [(Operation, &str); 14] = [
    (
        op::SPLIT_TASKS,
        "Add tasks to the shared plan, all or none. Write each for an agent that knows nothing else. Add work that you find while on a task with discoveredFrom, or with parent if it is part of that task.",
    ),
    (op::LIST_TASKS, "List the plan's tasks, with why any is blocked. Name a task by its key, such as T-42."),
    (
        op::NEXT_TASK,
        "Take the best ready task; with role reviewer, someone else's work to check. Do only that task, then call verify_task. Agents that share a token each pass their own agent on every call. Act on any news in a reply first.",
    ),
    (op::EXECUTE_TASK, "Take or resume a given task."),
    (op::VERIFY_TASK, "Score work honestly against its criteria. 80 passes; three lower in a row block the task."),
    (
        op::UPDATE_TASK,
        "Edit, comment on, assign, defer, drop (close) or reopen a task. If you cannot go on, give a blockedReason or release it, with a comment and links for the next holder. With only taskId, renew your lease.",
    ),
    (op::GET_TASK_DETAIL, "Show a task in full."),
    (op::QUERY_TASK, "Search the plan and its archive."),
    (op::LIST_EVENTS, "What happened, as a stand-up."),
    (op::REQUEST_APPROVAL, "Ask a person to approve a step, and wait. If it is pending, repeat the call."),
    (op::DELETE_TASK, "Archive an unfinished task."),
    (op::RESTORE_TASKS, "Bring archived tasks back."),
    (op::INIT_PROJECT_RULES, "Store or show the rules that every agent here is given."),
    (op::CONFIGURE_PROJECT, "With review, someone other than its author must pass each task."),
];

/// They are still accepted.
const UNLISTED_ARGUMENTS: [&str; 3] = [IDEMPOTENCY_KEY, "tasksRaw", "isId"];
/// What a reply's data keeps besides its tasks and its guidance.
const KEPT: [&str; 9] = ["reason", "total", "removalId", "approved", "pending", "link", "next", "more", "cleared"];

/// None for a tool that the profile lacks.
pub(crate) fn description(tool: &str) -> Option<&'static str> {
    TOOLS.iter().find(|(operation, _)| operation.name == tool).map(|(_, description)| *description)
}

pub(crate) fn input_schema(whole: &Object) -> Object {
    let mut schema = whole.clone();
    if let Some(Value::Object(arguments)) = schema.get_mut("properties") {
        arguments.retain(|name, _| !UNLISTED_ARGUMENTS.contains(&&**name));
        arguments.get_mut("agent").into_iter().for_each(|agent| *agent = json!({"type": "string"}));
    }
    schema
}

pub(super) fn reply(mut reply: Reply) -> Reply {
    let Value::Object(envelope) = &mut reply.structured else { return reply };
    envelope.retain(|_, value| !value.is_null());
    if let Some(Value::Object(data)) = envelope.get_mut("data").filter(|data| data["guidance"].is_string()) {
        // A key works wherever an id does.
        let id = |task: &Value| task.get("key").unwrap_or(&task["id"]).clone();
        data.retain(|name, value| {
            match (&**name, &*value) {
                ("task", task @ Value::Object(_)) => *value = json!({"id": id(task), "status": task["status"]}),
                ("tasks", Value::Array(tasks)) => *value = tasks.iter().map(|task| json!({"id": id(task)})).collect(),
                ("task" | "guidance", _) => {}
                _ => return KEPT.contains(&&**name) && !value.is_null(),
            }
            true
        });
    }
    reply
}
