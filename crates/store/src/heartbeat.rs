//! The service's stored heartbeat, from which a gap in service is told from a mere restart.
//!
//! A gap is an outage, or else a clock that was put forward, and nothing in the database tells which. So leases get
//! grace for it as for an outage, and for a while it is in *doubt*: nothing is deleted on the strength of it.

use std::time::Duration;

use taskyard_core::{Clock, Outage, Timestamp, report_step};

use super::{
    database::SCHEMA_VERSION,
    ring::Head,
    sql::{Connection, DbError, DbResult, Row},
};

const PROBE_BYTES: usize = 256 * 1024;
/// A stored time that is further ahead than this was written by a clock that has since been put back.
pub(super) const SKEW: Duration = Duration::from_secs(5);
/// A gap is in doubt for as long again as it lasted, up to this.
const LONGEST_DOUBT: Duration = Duration::from_secs(6 * 60 * 60);
/// A longer gap is more likely a wrong clock than an outage.
const UNLIKELY_GAP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// No timer rings later than this while the service runs.
const LATEST_TIMER: Duration = Duration::from_secs(60);
/// A slower answer says too little about the database's clock.
const SLOWEST_READING: Duration = Duration::from_millis(500);

/// Gives a process that is starting what the database knows of the time.
pub(super) fn start(db: &mut dyn Connection, clock: &Clock) -> DbResult<()> {
    let (stored, now) = (Heartbeat::read(db)?, clock.now());
    if stored.beat_at == Timestamp::default() {
        // A new database, whose time begins here.
        db.execute("UPDATE service SET beat_at = $1, alive_until = $1 WHERE beat_at = 0", &[now.into()])?;
        clock.trust(now);
        return Ok(());
    }
    if stored.beat_at > now + SKEW {
        report_step(now.millis() - stored.beat_at.millis());
    } else if now.since(stored.beat_at) > UNLIKELY_GAP {
        tracing::warn!(last_served = %stored.beat_at, %now, "much time has passed since the last run. Check the clock.");
    }
    clock.trust(stored.trusted(now));
    Ok(())
}

/// Sets `clock` by PostgreSQL's, so that all replicas go by one.
pub(super) fn compare_clocks(db: &mut dyn Connection, clock: &Clock) -> DbResult<()> {
    // The first answer may have had to connect.
    for _ in 0..3 {
        let (before, sql) = (clock.wall(), "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
        let (theirs, after) = (db.row(sql, &[], |row| row.int(0))?, clock.wall());
        if (before..before + SLOWEST_READING).contains(&after) {
            clock.follow_database(theirs - before.millis().midpoint(after.millis()));
            break;
        }
    }
    Ok(())
}

/// Records that a process is serving now, and expects to for `promise` more.
pub(super) fn beat(db: &mut dyn Connection, clock: &Clock, promise: Duration) -> DbResult<()> {
    // Of two processes that beat at once, the second finds the row changed and starts again.
    let sql = "UPDATE service SET beat_at = $1, alive_until = $2, outage_from = $3, outage_until = $4
               WHERE beat_at = $5 AND alive_until = $6";
    loop {
        let (old, now) = (Heartbeat::read(db)?, clock.now());
        let new = old.after_beat(now, promise);
        let times = [new.beat_at, new.alive_until, new.gap.from, new.gap.until, old.beat_at, old.alive_until];
        if db.execute(sql, &times.map(Into::into))? > 0 {
            clock.trust(new.trusted(now));
            return Ok(());
        }
    }
}

/// The stored heartbeat, and the last gap in it.
#[derive(Clone, Copy)]
pub(super) struct Heartbeat {
    beat_at: Timestamp,
    alive_until: Timestamp,
    gap: Outage,
}

impl Heartbeat {
    pub(crate) const QUERY: &str = "SELECT (SELECT MAX(version) FROM taskyard_migrations), beat_at, alive_until, outage_from, outage_until FROM service";

    pub(crate) fn read(db: &mut dyn Connection) -> DbResult<Self> {
        db.row(Self::QUERY, &[], Self::from_row)
    }

    /// Fails if a newer release has changed the schema, since this one may no longer write to it.
    pub(crate) fn from_row(row: &dyn Row) -> DbResult<Self> {
        let version = row.int(0)?;
        if version != SCHEMA_VERSION {
            let problem = format!("the schema is now version {version}, and this release needs {SCHEMA_VERSION}");
            return Err(DbError::Away(problem));
        }
        let gap = Outage { from: row.time(3)?, until: row.time(4)? };
        Ok(Self { beat_at: row.time(1)?, alive_until: row.time(2)?, gap })
    }

    /// The outage that a tenant has yet to be told of. It ends now if no heartbeat has come since.
    pub(crate) fn outage_for(self, tenant: Head, now: Timestamp) -> Option<Outage> {
        let outage = if self.alive_until < now {
            Outage { from: self.beat_at, until: now }
        } else if tenant.next_due_at.is_some_and(|due| due + LATEST_TIMER < self.beat_at.min(now)) {
            // Its last commit was dated by a clock that is behind.
            Outage { from: tenant.committed_at, until: now }
        } else {
            self.gap
        };
        Some(outage).filter(|outage| tenant.committed_at < outage.until && outage.until <= now + SKEW)
    }

    /// The latest instant that has surely come. It is after `now` if the clock has been put back.
    pub(crate) fn trusted(self, now: Timestamp) -> Timestamp {
        if self.doubts_gap(now) {
            self.gap.from
        } else if self.alive_until < now {
            self.beat_at
        } else {
            self.beat_at.max(now)
        }
    }

    fn doubts_gap(self, now: Timestamp) -> bool {
        now < self.gap.until + self.gap.until.since(self.gap.from).min(LONGEST_DOUBT)
    }

    fn after_beat(self, now: Timestamp, promise: Duration) -> Self {
        let (beat_at, alive_until) = (now, now + promise);
        if self.beat_at > now + SKEW {
            let gap = Outage { from: self.gap.from.min(now), until: self.gap.until.min(now) };
            return Self { beat_at, alive_until, gap };
        }
        // A gap joins one that is still in doubt, so that a restart does not vouch for a wrong clock.
        let gap = if self.alive_until < now { Outage { from: self.trusted(now), until: now } } else { self.gap };
        Self { beat_at: beat_at.max(self.beat_at), alive_until: alive_until.max(self.alive_until), gap }
    }
}

/// Proves that there is room to write. A heartbeat is small enough to fit on a disk that is full for real work.
pub(super) fn probe(db: &mut dyn Connection) -> DbResult<()> {
    // Random, so that it does not compress.
    let filler: String = (0..PROBE_BYTES).map(|_| rand::random_range('0'..='z')).collect();
    db.execute("UPDATE service SET probe = $1", &[filler.into()])?;
    db.execute("UPDATE service SET probe = ''", &[]).map(drop)
}
