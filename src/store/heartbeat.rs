//! The service's stored heartbeat, from which a gap in service is told from a mere restart.

use super::{
    database::SCHEMA_VERSION,
    sql::{Connection, DbError, DbResult, Row},
};
use crate::base::{Outage, Timestamp};

const PROBE_BYTES: usize = 256 * 1024;

/// Records that a process is serving now, and expects to until `alive_until`.
pub(super) fn beat(db: &mut dyn Connection, now: Timestamp, alive_until: Timestamp) -> DbResult<()> {
    let sql = "UPDATE service SET
        outage_from  = CASE WHEN alive_until < $1 THEN beat_at ELSE outage_from END,
        outage_until = CASE WHEN alive_until < $1 THEN $1 ELSE outage_until END,
        beat_at      = CASE WHEN beat_at < $1 THEN $1 ELSE beat_at END,
        alive_until  = CASE WHEN alive_until < $2 THEN $2 ELSE alive_until END";
    db.execute(sql, &[now.into(), alive_until.into()]).map(drop)
}

/// The stored heartbeat, and the last gap in it.
#[derive(Clone, Copy)]
pub(super) struct Heartbeat {
    beat_at: Timestamp,
    alive_until: Timestamp,
    gap: Outage,
}

impl Heartbeat {
    pub const QUERY: &str = "SELECT (SELECT MAX(version) FROM taskyard_migrations), beat_at, alive_until, outage_from, outage_until FROM service";

    /// Fails if a newer release has changed the schema, since this one may no longer write to it.
    pub fn from_row(row: &dyn Row) -> DbResult<Self> {
        let version = row.int(0)?;
        if version != SCHEMA_VERSION {
            let problem = format!("the schema is now version {version}, and this release needs {SCHEMA_VERSION}");
            return Err(DbError::Away(problem));
        }
        let gap = Outage { from: row.time(3)?, until: row.time(4)? };
        Ok(Self { beat_at: row.time(1)?, alive_until: row.time(2)?, gap })
    }

    /// The latest outage, which ends now if no heartbeat has come since.
    pub fn last_outage(self, now: Timestamp) -> Outage {
        if self.alive_until < now { Outage { from: self.beat_at, until: now } } else { self.gap }
    }
}

/// Proves that there is room to write. A heartbeat is small enough to fit on a disk that is full for real work.
pub(super) fn probe(db: &mut dyn Connection) -> DbResult<()> {
    // Random, so that it does not compress.
    let filler: String = (0..PROBE_BYTES).map(|_| rand::random_range('0'..='z')).collect();
    db.execute("UPDATE service SET probe = $1", &[filler.into()])?;
    db.execute("UPDATE service SET probe = ''", &[]).map(drop)
}
