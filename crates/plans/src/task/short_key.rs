//! The key, such as `T-42`, by which people name a task.

use taskyard_core::excerpt;

use super::Task;

impl Task {
    /// Such as `T-42`. A project never gives a position out twice.
    pub fn short_key(&self) -> String {
        format!("T-{}", self.position)
    }

    /// Its key and its name, for another task's text.
    pub(crate) fn title(&self) -> String {
        format!("{} {}", self.short_key(), excerpt(&self.name))
    }

    /// Both ways to name it for certain.
    pub(crate) fn reference(&self) -> String {
        format!("{} = {}", self.short_key(), self.id)
    }
}

/// The position that a key stands for.
pub fn position_in(key: &str) -> Option<u64> {
    let digits = key.strip_prefix(['T', 't'])?.strip_prefix('-')?;
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}
