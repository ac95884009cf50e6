//! How much of the disk a tenant takes, and the limits on that.
//!
//! A commit does not know what the records that it replaces took. So a tenant's head adds up all that it has *written*,
//! and a count of its rows, made in the background once that could matter, says how much of it has been *freed*.

use std::path::Path;

use bytesize::ByteSize;
use taskyard_core::{Code, Error, Result, TenantId};

use crate::sql::{Connection, DbResult};

/// What a row takes besides its key and its JSON, with its entries in the indexes.
pub(crate) const ROW_BYTES: usize = 150;
/// The most of SQLite's disk that is kept for finishing work and revoking tokens. A small disk keeps a sixteenth.
const RESERVE: u64 = 256 << 20;
/// With less than this free, there is no reserve left to keep, and the database refuses what it cannot write.
const LAST_BYTES: u64 = 128 << 10;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fullness {
    #[default]
    Roomy,
    /// Work goes on, and none is added.
    Full,
    /// Work can only be ended.
    Brimming,
}

/// A tenant's room on the disk, in one commit. The default has no limit.
#[derive(Clone, Copy, Default)]
pub(crate) struct Space {
    pub used: u64,
    pub quota: u64,
    /// That of the disk itself.
    pub device: Fullness,
}

impl Space {
    /// Refuses if the tenant or the disk is fuller than `most`.
    pub(crate) fn require(self, most: Fullness) -> Result<()> {
        let allowed = if most == Fullness::Roomy { self.quota } else { self.quota + self.quota / 8 };
        if self.used > allowed {
            let [used, quota] = [self.used, self.quota].map(ByteSize);
            let problem = format!(
                "This tenant has stored {used}, so its work can be finished or deleted but not added to. Its operator can \
                 set retention_days, or raise the limit. The limit is {quota} (database.tenant_bytes)."
            );
            return Err(Error::new(Code::LimitExceeded, problem));
        }
        if self.device > most {
            tracing::warn!("the disk is nearly full, so tenants can finish and delete work but not add to it");
            let problem = "The service's disk is nearly full, so work can be finished or deleted but not added to. \
                           Nothing was changed. Try again once its operator has made room.";
            return Err(Error::new(Code::Unavailable, problem));
        }
        Ok(())
    }
}

/// How full the disk of a SQLite file is. Pages that are free within the file count as room, and those that it has yet to
/// take in from its WAL do not.
pub(crate) fn fullness(db: &mut dyn Connection, file: &Path) -> DbResult<Fullness> {
    let Ok(disk) = fs4::statvfs(file) else { return Ok(Fullness::Roomy) };
    let (free, reserve) = (disk.available_space(), RESERVE.min(disk.total_space() / 16));
    if !(LAST_BYTES..reserve + RESERVE).contains(&free) {
        return Ok(Fullness::Roomy);
    }
    let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let (used, length) = (db.row(sql, &[], |row| row.int(0))?, file.metadata().map_or(0, |file| file.len()));
    Ok(match (free + length).saturating_sub(used.unsigned_abs()) {
        room if room >= reserve => Fullness::Roomy,
        room if room >= reserve / 2 => Fullness::Full,
        _ => Fullness::Brimming,
    })
}

/// The bytes that a tenant's rows take.
pub(crate) fn count(db: &mut dyn Connection, tenant: &TenantId) -> DbResult<i64> {
    let record = format!("octet_length(key) + octet_length(body) + {ROW_BYTES}");
    let sums =
        [("records", &*record), ("fleet_tasks", &record), ("log", "octet_length(changes)")].map(|(table, bytes)| {
            format!("(SELECT CAST(COALESCE(SUM({bytes}), 0) AS BIGINT) FROM {table} WHERE tenant = $1)")
        });
    db.row(&format!("SELECT {}", sums.join(" + ")), &[tenant.into()], |row| row.int(0))
}
