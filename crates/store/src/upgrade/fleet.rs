//! The fleet's steps.

use super::Step;

pub(super) const STEPS: &[Step] = &[];
