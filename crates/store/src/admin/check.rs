//! Reads the whole database, to find damage before a tenant does.

use anyhow::{Context, bail};
use serde::de::IgnoredAny;

use crate::{
    database::{Database, SCHEMA_VERSION, length, refuse_if_lost},
    fleet_table,
    sql::{Connection, DbError, DbResult, Row, WAY_BACK},
    sqlite, upgrade,
};

/// The most findings of one kind that are spelled out.
const SHOWN: usize = 20;

impl Database {
    /// Verifies the database without changing it, and says what it holds.
    pub fn check(&self) -> anyhow::Result<String> {
        let check = || {
            if let Some(path) = self.file() {
                refuse_if_lost(path)?;
                if length(path).unwrap_or(0) == 0 {
                    return Ok("It does not exist yet, and the first start will make it.".into());
                }
            }
            self.connect()?.in_snapshot(|db| self.read_all(db))
        };
        let name = self.describe();
        check().map(|report| format!("Checked {name}. {report}")).with_context(|| format!("{name} fails the check"))
    }

    fn read_all(&self, db: &mut dyn Connection) -> anyhow::Result<String> {
        db.be_patient()?;
        let version = self.known_version(db)?;
        if version == 0 {
            return Ok("It has no tables yet, and the first start will make them.".into());
        }
        let mut findings = Vec::new();
        if self.file().is_some() {
            findings.extend(damage(sqlite::scan(db, &format!("PRAGMA integrity_check({SHOWN})")))?);
        }
        let tenants = db.rows("SELECT id FROM tenants ORDER BY id", &[], |row| Ok(row.text(0)?.into_owned()))?;
        let is_old = version < SCHEMA_VERSION || db.row("SELECT COUNT(*) FROM upgrades", &[], |row| row.int(0))? > 0;
        let (mut records, mut faults, mut damaged) = (0_u64, 0, 0);
        for tenant in &tenants {
            let before = faults;
            let mut note = |fault: String| {
                faults += 1;
                findings.extend((faults <= SHOWN).then(|| format!("tenant {tenant:?}: {fault}")));
            };
            for (kind, table) in [("kind".into(), "records"), (format!("'{}'", fleet_table::KIND), "fleet_tasks")] {
                let sql = format!("SELECT {kind}, key, body FROM {table} WHERE tenant = $1");
                let read = db.query(&sql, &[tenant.as_str().into()], &mut |row| {
                    records += 1;
                    self.read_record(row, is_old)?.unwrap_or_else(&mut note);
                    Ok(())
                });
                damage(read)?.into_iter().for_each(&mut note);
            }
            damaged += usize::from(faults > before);
        }
        findings.extend((faults > SHOWN).then(|| format!("and {} more", faults - SHOWN)));
        if !findings.is_empty() {
            let (all, findings) = (tenants.len(), findings.join("\n  "));
            bail!("it is damaged, and {damaged} of {all} tenants cannot be read whole.\n  {findings}\n{WAY_BACK}");
        }
        let upgrade = if is_old { " The next start will upgrade it." } else { "" };
        Ok(format!("It is sound: {} tenants, {records} records, schema version {version}.{upgrade}", tenants.len()))
    }

    /// Of a record that has yet to be upgraded, only the upgrader knows more than that it is JSON.
    fn read_record(&self, row: &dyn Row, is_old: bool) -> DbResult<Result<(), String>> {
        let (kind, key, body) = (row.text(0)?, row.text(1)?, row.text(2)?);
        if is_old && upgrade::changes(&kind) && serde_json::from_str::<IgnoredAny>(&body).is_ok() {
            return Ok(Ok(()));
        }
        Ok(self.read_as_its_type(&kind, &key, &body))
    }
}

/// Tells damage, which is a finding, from a failure to look.
fn damage(outcome: DbResult<()>) -> DbResult<Option<String>> {
    match outcome {
        Err(DbError::Damaged(cause)) => Ok(Some(cause)),
        other => other.map(|()| None),
    }
}
