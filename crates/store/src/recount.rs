//! Counting what large tenants have stored.

use taskyard_core::{Result, TenantId};

use crate::{Store, disk::count, ring, sql::Connection};

impl Store {
    /// Counts the rows of each tenant that may have used half of its quota.
    pub async fn recount(&self) -> Result<()> {
        let half = i64::try_from(self.disk_quota / 2).unwrap_or(i64::MAX);
        let large = self.query_all(move |db| {
            let sql = "SELECT id FROM tenants WHERE written - freed > $1";
            db.rows(sql, &[half.into()], |row| Ok(row.text(0)?.parse::<TenantId>().ok()))
        });
        for tenant in large.await?.into_iter().flatten() {
            let counted = self.query(&tenant, |db, tenant| {
                db.in_snapshot(|db| {
                    db.be_patient().and_then(|()| Ok((ring::head(db, tenant)?.written, count(db, tenant)?)))
                })
            });
            let (written, stored) = counted.await?;
            // A tenant that was deleted meanwhile has written less.
            let sql = "UPDATE tenants SET freed = $2 WHERE id = $1 AND written >= $3";
            let note = move |db: &mut dyn Connection| {
                db.execute(sql, &[(&tenant).into(), (written - stored).into(), written.into()])
            };
            self.chore(note).await?;
        }
        Ok(())
    }
}
