//! What a stdio process knows of the machine that it shares with its client.

use std::{path::PathBuf, sync::Arc};

use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use taskyard_core::ProjectId;
use taskyard_plans::editing::raw;
use taskyard_service::jobs::Board;

use super::Connection;

/// Names the project, given the client's root if it has one, and readies it for use.
pub(crate) type ChooseProject = Box<dyn Fn(Option<PathBuf>) -> BoxFuture<'static, ProjectId> + Send + Sync>;

pub trait Workplace: Send + Sync {
    /// As [`ChooseProject`]. It runs before the first call that needs a project, and after the roots change.
    fn enter(&self, root: Option<PathBuf>) -> BoxFuture<'_, ProjectId>;

    /// A task's file as every worktree would name it, if that is not how it was written.
    fn shared_path(&self, _path: &str) -> Option<String> {
        None
    }

    /// Runs before each tool call, and gives the [seat](taskyard_plans::Seat) that it comes from.
    fn seat<'a>(&'a self, _client: &'a str) -> BoxFuture<'a, Option<Arc<str>>> {
        std::future::ready(None).boxed()
    }

    /// Whether a person may be looking already, so that the project is wanted before any call needs it.
    fn is_watched(&self) -> bool {
        false
    }

    /// A board that this process serves, if the settings name none.
    fn board(&self) -> BoxFuture<'_, Option<Board>> {
        std::future::ready(None).boxed()
    }
}

impl Workplace for ChooseProject {
    fn enter(&self, root: Option<PathBuf>) -> BoxFuture<'_, ProjectId> {
        self(root)
    }
}

impl Connection {
    /// A tool call with its files under their [shared paths](Workplace::shared_path), if any has another.
    pub(super) fn localized(&self, body: &[u8]) -> Option<Bytes> {
        let mut message: Value = serde_json::from_slice(body).ok()?;
        let changed = share_paths(message.pointer_mut("/params/arguments")?, &*self.workplace);
        changed.then(|| message.to_string().into())
    }
}

/// Says whether it changed a path. A list is read as loosely as the tools read it, and what is unreadable is left
/// for them to refuse.
fn share_paths(value: &mut Value, workplace: &dyn Workplace) -> bool {
    let mut changed = false;
    for (name, field) in value.as_object_mut().into_iter().flatten() {
        match name.as_str() {
            "path" => {
                if let Some(shared) = field.as_str().and_then(|path| workplace.shared_path(path)) {
                    (*field, changed) = (shared.into(), true);
                }
            }
            "tasks" | "tasksRaw" | "relatedFiles" => {
                let Ok(Value::Array(mut items)) = raw::tasks(name, field.clone()) else { continue };
                if items.iter_mut().fold(false, |any, item| share_paths(item, workplace) | any) {
                    (*field, changed) = (items.into(), true);
                }
            }
            _ => {}
        }
    }
    changed
}
