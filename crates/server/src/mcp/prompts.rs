//! A prompt for each role in a plan.

use rmcp::model::{self, GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage};
use taskyard_core::{Code, Error, Result, excerpt};
use taskyard_service::{
    Service,
    auth::{Access, Caller},
    plans::Role,
};

const PLANNER: &str = "planner";
pub(crate) const EXECUTOR: &str = "executor";
pub(crate) const MODE: &str = "mode";
pub(crate) const MODES: [&str; 2] = ["single", "continuous"];

pub(crate) fn list(caller: &Caller) -> Vec<Prompt> {
    let mode = PromptArgument::new(MODE)
        .with_description("single (the default) does one task and stops; continuous goes on until the plan is done.")
        .with_required(false);
    let prompts = [
        (Access::PlansPlan, Prompt::new(PLANNER, Some("Turn a goal into tasks, without doing them."), None)),
        (Access::PlansExecute, Prompt::new(EXECUTOR, Some("Do the plan's tasks and verify them."), Some(vec![mode]))),
    ];
    prompts.into_iter().filter(|(access, _)| caller.can(*access)).map(|(_, prompt)| prompt).collect()
}

fn no_prompt(name: &str) -> Error {
    Error::new(Code::NotFound, format_args!("There is no prompt {}. Use {PLANNER} or {EXECUTOR}.", excerpt(name)))
}

pub(crate) fn get(service: &Service, caller: &Caller, request: GetPromptRequestParams) -> Result<GetPromptResult> {
    let mut arguments = request.arguments.unwrap_or_default();
    let role = match &*request.name {
        PLANNER => Role::Planner,
        EXECUTOR => {
            let mode = arguments.remove(MODE).filter(|mode| !mode.is_null()).unwrap_or("".into());
            match mode.as_str().map(|mode| mode.trim().to_lowercase()).as_deref() {
                Some("" | "single") => Role::Executor { continuous: false },
                Some("continuous") => Role::Executor { continuous: true },
                _ => return Err(Error::invalid(MODE, "use single or continuous.")),
            }
        }
        name => return Err(no_prompt(name)),
    };
    if let Some(unknown) = arguments.keys().next() {
        return Err(Error::invalid(excerpt(unknown), "the only argument is the executor's mode."));
    }
    let text = service.role_prompt(caller, role)?;
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(model::Role::User, text)]))
}
