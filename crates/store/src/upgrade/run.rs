//! Running the steps, a transaction at a time.

use std::time::{Duration, Instant};

use taskyard_core::TenantId;

use super::{Batch, Row, Step, steps};
use crate::{
    fleet_table,
    records::Scan,
    sql::{Connection, DbError, DbResult},
};

/// The name of the upgrader's lines in the log, which even a quiet command shows.
pub const LOG_TARGET: &str = "taskyard::upgrade";

/// The most that a step is given at once.
const BATCH_RECORDS: usize = 256;
const BATCH_BYTES: usize = 4 << 20;
/// A transaction ends after this many batches, so that a kill loses little.
const BATCHES: usize = 32;
const REPORT_EVERY: Duration = Duration::from_secs(2);

/// A row of `upgrades`.
struct Place {
    tenant: TenantId,
    step: usize,
    last_key: Option<String>,
    done: i64,
    skipped: i64,
}

/// Does whatever is left of an upgrade, in turn with any other process that is at it. Says how many damaged
/// records this process has had to leave as they are.
pub(crate) fn finish(db: &mut dyn Connection) -> DbResult<i64> {
    if db.rows("SELECT step FROM upgrades LIMIT 1", &[], |row| row.int(0))?.is_empty() {
        return Ok(0);
    }
    let total = db.in_snapshot(count)?;
    tracing::info!(target: LOG_TARGET, "Upgrading to format 3. If this is stopped, the next start goes on with it.");
    let (mut reported, mut skipped) = (Instant::now(), 0);
    while let Some(done) = transaction(db, &mut skipped).inspect_err(|_| db.rollback())? {
        if reported.elapsed() > REPORT_EVERY {
            tracing::info!(target: LOG_TARGET, "Upgrading: {}% done.", (done * 100 / total.max(1)).min(99));
            reported = Instant::now();
        }
    }
    tracing::info!(target: LOG_TARGET, "The upgrade is done.");
    Ok(skipped)
}

/// How many records the steps will walk, near enough.
fn count(db: &mut (dyn Connection + '_)) -> DbResult<i64> {
    db.be_patient()?;
    let tasks = fleet_table::KIND;
    let sql = format!(
        "SELECT kind, COUNT(*) FROM records GROUP BY kind UNION ALL SELECT '{tasks}', COUNT(*) FROM fleet_tasks"
    );
    let walked = db.rows(&sql, &[], |row| {
        let kind = row.text(0)?;
        Ok(row.int(1)? * steps().filter(|step| step.kind == kind).count() as i64)
    })?;
    Ok(walked.into_iter().sum())
}

/// Gives how many records have been walked so far, unless that is all of them.
fn transaction(db: &mut dyn Connection, left: &mut i64) -> DbResult<Option<i64>> {
    db.begin_migration()?;
    for _ in 0..BATCHES {
        let Some(mut place) = next_place(db)? else {
            // Chores may have work that an older format did not know, such as indexing a plan's finished tasks.
            db.script(
                "UPDATE tenants SET next_due_at = (SELECT beat_at FROM service)
                 WHERE id IN (SELECT tenant FROM upgrades) AND COALESCE(next_due_at > (SELECT beat_at FROM service), TRUE);
                 DELETE FROM upgrades",
            )?;
            return db.commit().map(|()| None);
        };
        let skipped_before = place.skipped;
        advance(db, &mut place)?;
        *left += place.skipped - skipped_before;
        let Place { tenant, step, last_key, done, skipped } = place;
        db.execute(
            "UPDATE upgrades SET step = $2, last_key = $3, done = $4, skipped = $5 WHERE tenant = $1",
            &[(&tenant).into(), step.into(), last_key.into(), done.into(), skipped.into()],
        )?;
    }
    let done = db.row("SELECT CAST(SUM(done) AS BIGINT) FROM upgrades", &[], |row| row.int(0))?;
    db.commit().map(|()| Some(done))
}

fn next_place(db: &mut dyn Connection) -> DbResult<Option<Place>> {
    let sql = "SELECT tenant, step, last_key, done, skipped FROM upgrades WHERE step < $1 ORDER BY step DESC LIMIT 1";
    let mut places = db.rows(sql, &[steps().count().into()], |row| {
        Ok(Place {
            tenant: row.text(0)?.parse().map_err(|error| DbError::Damaged(format!("a tenant's id: {error}")))?,
            step: row.int(1)? as usize,
            last_key: row.maybe_text(2)?.map(Into::into),
            done: row.int(3)?,
            skipped: row.int(4)?,
        })
    })?;
    Ok(places.pop())
}

/// Does the tenant's next batch, if it has one.
fn advance(db: &mut dyn Connection, place: &mut Place) -> DbResult<()> {
    for step in steps().skip(place.step) {
        let scan = Scan { after: place.last_key.take(), ..Scan::prefix("", BATCH_RECORDS) };
        let rows = Batch::new(db, &place.tenant).scan(step.kind, &scan, BATCH_BYTES)?;
        // What was to be folded into a damaged record is kept for whoever mends it.
        if rows.is_empty() || step.change.is_none() && place.skipped > 0 {
            place.step += 1;
            continue;
        }
        place.last_key = rows.last().map(|row| row.key.clone());
        place.done += rows.len() as i64;
        if attempt(db, &place.tenant, step, rows.clone())?.is_some() {
            for row in rows {
                let (tenant, key) = (place.tenant.as_str(), row.key.clone());
                if let Some(cause) = attempt(db, &place.tenant, step, vec![row])? {
                    let kind = step.kind;
                    tracing::error!(target: LOG_TARGET, tenant, kind, key, cause, "a damaged record is left as it is");
                    place.skipped += 1;
                }
            }
        }
        break;
    }
    Ok(())
}

/// Changes all of the rows, or else none and says which could not be read. One damaged record must not keep every
/// tenant from being served.
fn attempt(db: &mut dyn Connection, tenant: &TenantId, step: &Step, rows: Vec<Row>) -> DbResult<Option<String>> {
    db.script("SAVEPOINT step")?;
    let mut batch = Batch::new(db, tenant);
    let changed = match step.change {
        Some(change) => change(&mut batch, rows),
        None => {
            rows.into_iter().for_each(|row| batch.delete(step.kind, row.key));
            Ok(())
        }
    };
    match changed.and_then(|()| batch.send()) {
        Ok(()) => db.script("RELEASE step").map(|()| None),
        Err(error) if error.is_damage() => {
            db.script("ROLLBACK TO step; RELEASE step").map(|()| Some(error.to_string()))
        }
        Err(error) => Err(error),
    }
}
