//! An archive of an older format, which is upgraded as a database is: in one of its own, that goes with the process.

use std::io::Seek;

use anyhow::ensure;
use taskyard_core::{TenantId, Timestamp};

use crate::{
    Database,
    admin::write_archive,
    archive_file::{ArchiveReader, VERSION},
    fleet_table,
    upgrade::finish,
};

const BATCH: usize = 1000;

impl Database {
    /// The same archive in today's format.
    pub(crate) fn upgraded(&self, mut archive: ArchiveReader) -> anyhow::Result<ArchiveReader> {
        if archive.version == VERSION {
            return Ok(archive);
        }
        let (tenant, mut db): (TenantId, _) = ("archive".parse()?, self.scratch()?);
        db.begin_migration()?;
        while let entries @ [_, ..] = &*archive.next_entries(BATCH)? {
            for it in entries {
                let row =
                    [(&tenant).into(), (*it.key).into(), it.live.into(), it.expires_at.into(), it.body.get().into()];
                // No step looks at a task's indexes, and the import makes them afresh.
                if it.kind == fleet_table::KIND {
                    let sql = "REPLACE INTO fleet_tasks (tenant, key, live, expires_at, body, status, due_at, updated_at, zone_id)
                               VALUES ($1, $2, $3, $4, $5, '', 0, 0, '')";
                    db.execute(sql, &row)?;
                } else {
                    let sql = "REPLACE INTO records (tenant, key, live, expires_at, body, kind) VALUES ($1, $2, $3, $4, $5, $6)";
                    db.execute(sql, &[&row[..], &[(*it.kind).into()]].concat())?;
                }
            }
        }
        archive.finish()?;
        db.execute("INSERT INTO upgrades VALUES ($1, 0, NULL, 0, 0)", &[(&tenant).into()])?;
        db.commit()?;
        let skipped = finish(&mut *db)?;
        ensure!(
            skipped == 0,
            "this taskyard cannot read {skipped} of the archive's records. The lines above name them."
        );

        let mut file = tempfile::tempfile_in(self.scratch_folder())?;
        write_archive(&mut *db, &tenant, Timestamp::from_millis(0), &mut file, Box::new(|_, _| {}))?;
        file.rewind()?;
        ArchiveReader::new(file)
    }
}
