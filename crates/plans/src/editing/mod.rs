//! Rules for writing a plan: `split_tasks` and `update_task`.

pub mod arguments;
pub mod raw;
pub mod split;
pub mod update;
pub mod versions;
