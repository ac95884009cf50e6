//! Reads the whole database, to find damage before a tenant does.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use serde::de::IgnoredAny;

use crate::{
    base::Replay,
    store::{
        database::{Database, SCHEMA_VERSION, length, refuse_if_lost},
        fleet_tasks,
        sql::{Connection, DbError, DbResult, Row, WAY_BACK},
        sqlite,
        state::State,
    },
};

/// The most findings of one kind that are spelled out.
const SHOWN: usize = 20;

impl Database {
    /// Verifies the database without changing it, and says what it holds.
    pub(crate) fn check(&self) -> anyhow::Result<String> {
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
        let (mut records, mut unreadable) = (0_u64, BTreeMap::new());
        for tenant in &tenants {
            for (kind, table) in [("kind".into(), "records"), (format!("'{}'", fleet_tasks::KIND), "fleet_tasks")] {
                let sql = format!("SELECT {kind}, key, live, body FROM {table} WHERE tenant = $1");
                let read = db.query(&sql, &[tenant.as_str().into()], &mut |row| {
                    records += 1;
                    read_record(row)
                });
                unreadable.extend(damage(read)?.map(|cause| (tenant, cause)));
            }
        }
        findings.extend(unreadable.iter().take(SHOWN).map(|(tenant, cause)| format!("tenant {tenant:?}: {cause}")));
        if !findings.is_empty() {
            let (lost, all, findings) = (unreadable.len(), tenants.len(), findings.join("\n  "));
            bail!("it is damaged, and {lost} of {all} tenants cannot be read whole.\n  {findings}\n{WAY_BACK}");
        }
        let upgrade = if version < SCHEMA_VERSION { " The next start will migrate it." } else { "" };
        Ok(format!("It is sound: {} tenants, {records} records, schema version {version}.{upgrade}", tenants.len()))
    }
}

/// Tells damage, which is a finding, from a failure to look.
fn damage(outcome: DbResult<()>) -> DbResult<Option<String>> {
    match outcome {
        Err(DbError::Damaged(cause)) => Ok(Some(cause)),
        other => other.map(|()| None),
    }
}

fn read_record(row: &dyn Row) -> DbResult<()> {
    let (kind, key, body) = (row.text(0)?, row.text(1)?, row.text(3)?);
    let read = if row.int(2)? == 1 || kind == fleet_tasks::KIND {
        State::default().replay(Replay { kind: &kind, key: &key, body: Some(&body) })
    } else {
        serde_json::from_str(&body).map(|IgnoredAny| ())
    };
    read.map_err(|error| DbError::Damaged(format!("the {kind:?} record {key:?} cannot be read: {error}")))
}
