//! The arithmetic of leases, for robots and agents alike.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Outage, Timestamp};

/// A worker's right to a task, which ends unless it is renewed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub until: Timestamp,
    pub seconds: u32,
}

impl Lease {
    pub fn starting(now: Timestamp, seconds: u32) -> Self {
        Self { until: now + Duration::from_secs(seconds.into()), seconds }
    }

    /// With its whole length again from `now`. It never gets shorter.
    pub fn renewed(self, now: Timestamp) -> Self {
        Self { until: self.until.max(Self::starting(now, self.seconds).until), ..self }
    }

    /// Nobody can renew during an outage, so a lease that was running when one began starts afresh at its end.
    pub fn after(self, outage: Outage) -> Self {
        if self.has_lapsed(outage.from) { self } else { self.renewed(outage.until) }
    }

    /// With no more than its length left at `now`, for a clock that has been put back.
    pub fn rewound(self, now: Timestamp) -> Self {
        Self { until: self.until.min(Self::starting(now, self.seconds).until), ..self }
    }

    pub fn has_lapsed(self, now: Timestamp) -> bool {
        self.until <= now
    }

    /// When a tenth of it has passed.
    pub fn worth_renewing_at(self) -> Timestamp {
        self.until - Duration::from_secs(self.seconds.into()) * 9 / 10
    }
}
