//! The steps of jobs, events, alerts and idempotency keys.

use super::Step;

pub(super) const STEPS: &[Step] = &[];
