//! Whether this process can serve.

use std::{sync::atomic::Ordering, time::Duration};

use taskyard_core::Result;

use super::{
    Store,
    heartbeat::{self, Heartbeat},
    sql::DbError,
};

const READY_TIMEOUT: Duration = Duration::from_secs(2);

impl Store {
    /// Whether the database is sound, answers with a schema that we know and, after a failed write, takes writes again.
    pub async fn ready(&self) -> Result<()> {
        let check = async {
            self.query_all(|db| db.require_sound().and_then(|()| db.row(Heartbeat::QUERY, &[], Heartbeat::from_row)))
                .await?;
            if self.failing.load(Ordering::Relaxed) {
                self.chore(heartbeat::probe).await?;
                self.failing.store(false, Ordering::Relaxed);
            }
            Ok(())
        };
        let late = || DbError::Away("the database did not answer the readiness check".into()).into();
        tokio::time::timeout(READY_TIMEOUT, check).await.unwrap_or_else(|_| Err(late()))
    }
}
