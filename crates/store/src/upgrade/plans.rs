//! The steps of plans.

use super::Step;

pub(super) const STEPS: &[Step] = &[];
