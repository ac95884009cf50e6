//! Metadata as memory holds it. Parsed JSON takes up to forty times the bytes of its text, so it is kept as text.
//!
//! A *packed* task is one whose metadata is that text, under a key that no caller can know. It is stored and shown
//! exactly as the whole task is, so a rule may work on either. Only whole tasks leave the crate.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};
use serde_json::{Value, value::RawValue};
use taskyard_core::Record;

use crate::{Metadata, Task};

/// So few plain values take no more room parsed than packed.
const SMALL: usize = 3;

static KEY: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().simple().to_string());

fn text_of(metadata: &Metadata) -> Option<&str> {
    metadata.get(&*KEY)?.as_str()
}

pub(crate) fn whole(metadata: &Arc<Metadata>) -> Arc<Metadata> {
    let parse = |text| Arc::new(serde_json::from_str(text).expect("it was written from such a map"));
    text_of(metadata).map_or_else(|| metadata.clone(), parse)
}

/// As text, if that takes less room.
pub(crate) fn pack(metadata: Arc<Metadata>) -> Arc<Metadata> {
    let is_large = metadata.len() > SMALL || metadata.values().any(|it| it.is_array() || it.is_object());
    let Some(Ok(mut text)) = is_large.then(|| serde_json::to_string(&metadata)) else { return metadata };
    text.shrink_to_fit();
    let mut packed = Metadata::with_capacity(1);
    packed.insert(KEY.clone(), Value::String(text));
    Arc::new(packed)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Arc<Metadata>>, D::Error> {
    Ok(Option::deserialize(input)?.map(pack))
}

pub(crate) fn serialize<S: Serializer>(metadata: &Option<Arc<Metadata>>, out: S) -> Result<S::Ok, S::Error> {
    match metadata.as_deref().and_then(text_of) {
        Some(text) => serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(out),
        None => metadata.serialize(out),
    }
}

/// A task's record, packed as it is read, for holding a page of them.
#[derive(Serialize, Deserialize)]
#[serde(from = "Task")]
pub struct PackedTask(Arc<Task>);

impl From<Task> for PackedTask {
    fn from(task: Task) -> Self {
        Self(Arc::new(task).packed())
    }
}

impl From<PackedTask> for Task {
    fn from(task: PackedTask) -> Self {
        Arc::unwrap_or_clone(task.0)
    }
}

impl Record for PackedTask {
    const KIND: &'static str = Task::KIND;

    fn key(&self) -> String {
        self.0.key()
    }

    fn is_live(&self) -> bool {
        self.0.is_live()
    }
}

impl Task {
    pub fn is_packed(&self) -> bool {
        self.metadata.as_deref().and_then(text_of).is_some()
    }

    pub fn packed(mut self: Arc<Self>) -> Arc<Self> {
        let packed = self.metadata.clone().map(pack);
        if packed.as_ref().map(Arc::as_ptr) != self.metadata.as_ref().map(Arc::as_ptr) {
            Arc::make_mut(&mut self).metadata = packed;
        }
        self
    }

    pub fn whole(self: &Arc<Self>) -> Arc<Self> {
        if !self.is_packed() {
            return self.clone();
        }
        Arc::new(Self { metadata: self.metadata.as_ref().map(whole), ..Self::clone(self) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use taskyard_core::{Replay, Timestamp};

    use super::*;
    use crate::{Actor, State, TaskId, TaskType};

    #[test]
    fn a_stored_task_is_held_as_its_text_and_is_stored_again_the_same() {
        let (id, zone) = (TaskId::MAX, "lobby".parse().unwrap());
        let metadata = json!({"track": vec![[1, 2]; 9000]});
        let task = Task {
            metadata: metadata.as_object().cloned().map(Arc::new),
            ..Task::new(id, zone, TaskType::Spot, &Actor::system(), Timestamp::from_millis(0))
        };
        let (mut state, body) = (State::default(), serde_json::to_string(&task).unwrap());

        state.replay(Replay { kind: "fleet_task", key: &id.to_string(), body: Some(&body) }).unwrap();

        let held = state.packed_task(id).unwrap();
        assert_eq!(held.metadata.as_deref().and_then(text_of), Some(&*metadata.to_string()));
        assert_eq!(serde_json::to_string(held).unwrap(), body);
        assert_eq!(*held.whole(), task);
    }
}
