//! Suggestions for the arguments of prompts and resource templates.

use rmcp::model::{CompleteRequestParams, CompleteResult, CompletionInfo, Reference};
use taskyard_core::{Error, Result};
use taskyard_service::{Service, auth::Caller};

use super::{prompts, resources::TEMPLATES};

/// The most that the protocol allows in one answer.
const MOST: usize = 100;

pub(crate) async fn complete(
    service: &Service,
    caller: &Caller,
    request: CompleteRequestParams,
) -> Result<CompleteResult> {
    let (name, typed) = (request.argument.name, request.argument.value.trim().to_lowercase());
    let mut values = match request.r#ref {
        Reference::Prompt(prompt) => match &*prompt.name {
            prompts::EXECUTOR if name == prompts::MODE => {
                prompts::MODES.into_iter().filter(|mode| mode.starts_with(&typed)).map(String::from).collect()
            }
            _ => Vec::new(),
        },
        Reference::Resource(resource) => match TEMPLATES.iter().find(|template| template.uri == resource.uri) {
            Some(template) if template.uri.contains(&format!("{{{name}}}")) => {
                service.ids_like(caller, template.listing, &typed, MOST + 1).await?
            }
            Some(_) => Vec::new(),
            None => return Err(Error::invalid("ref.uri", "use a uriTemplate that resources/templates/list gives.")),
        },
        _ => return Err(Error::invalid("ref.type", "use ref/prompt or ref/resource.")),
    };
    let has_more = values.len() > MOST;
    values.truncate(MOST);
    CompletionInfo::with_pagination(values, None, has_more).map(CompleteResult::new).map_err(Error::internal)
}
