//! Fleet tasks: the one kind of record with a table of its own, because lists and statistics query it.

use super::sql::{DbResult, Sql, Table, Type};
use crate::base::Stored;

pub(super) const KIND: &str = "fleet_task";

/// Its columns start as those of `records` do. The indexed ones follow.
pub(super) static TABLE: Table = Table {
    name: "fleet_tasks",
    key: &[("tenant", Type::Text), ("key", Type::Text)],
    columns: &[("live", Type::Int), ("expires_at", Type::Int), ("body", Type::Text)],
};

/// Picks the unfinished tasks of tenant `$1`, through an index.
pub(super) const LIVE: &str = "tenant = $1 AND live = 1";

/// The values of the indexed columns.
pub(super) fn columns(_task: &dyn Stored) -> DbResult<Vec<Sql<'_>>> {
    Ok(Vec::new())
}

/// The same for a task that comes from an archive.
pub(super) fn columns_from_json(_body: &str) -> DbResult<Vec<Sql<'static>>> {
    Ok(Vec::new())
}
