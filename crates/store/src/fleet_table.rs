//! The table of fleet tasks, and its indexed columns.

use std::any::Any;

use taskyard_core::{Record, Stored};
use taskyard_fleet::{RobotId, Task};

use crate::{
    fleet_measures,
    sql::{DbError, DbResult, Sql, Table, Type},
};

pub(super) const KIND: &str = Task::KIND;

/// Its columns start as those of `records` do. The indexed ones follow.
pub(super) static TABLE: Table = Table {
    name: "fleet_tasks",
    key: &[("tenant", Type::Text), ("key", Type::Text)],
    columns: &[
        ("live", Type::Int),
        ("expires_at", Type::Int),
        ("body", Type::Text),
        ("status", Type::Text),
        ("due_at", Type::Int),
        ("updated_at", Type::Int),
        ("zone_id", Type::Text),
        ("robot_id", Type::Text),
        ("work_at", Type::Int),
        ("work_id", Type::Text),
        ("measures", Type::Text),
        ("worker", Type::Text),
        ("task_type", Type::Text),
    ],
};

/// Picks the unfinished tasks of tenant `$1`, through an index.
pub(super) const LIVE: &str = "tenant = $1 AND status IN ('pending', 'assigned', 'in_progress')";

/// The values of the indexed columns.
pub(super) fn columns(task: &dyn Stored) -> DbResult<Vec<Sql<'_>>> {
    let task: &Task =
        (task as &dyn Any).downcast_ref().ok_or_else(|| DbError::Fault(format!("a {KIND} is of another type")))?;
    let listed = [
        task.status.as_str().into(),
        task.due_at().into(),
        task.updated_at.into(),
        task.zone_id.as_str().into(),
        task.robot_id().map(RobotId::as_str).into(),
    ];
    Ok(listed.into_iter().chain(fleet_measures::columns(task)).collect())
}

/// The same for a task that comes from an archive.
pub(super) fn columns_from_json(body: &str) -> DbResult<Vec<Sql<'static>>> {
    Ok(columns(&serde_json::from_str::<Task>(body)?)?.into_iter().map(Sql::into_owned).collect())
}
