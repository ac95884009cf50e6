//! The arithmetic of travel and charge, which claims share with the solver. Lengths are milliseconds.

pub(crate) const MINUTE: i64 = 60_000;

/// A shorter rest is not worth the way to a dock.
const SHORTEST_REST: i64 = 5 * MINUTE;

/// A robot that has to stop for a charge stays this long, unless it is full sooner.
const SHORTEST_CHARGE: i64 = 20 * MINUTE;

/// A floor, if it is known.
pub(crate) type Level = Option<i16>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ways {
    pub same_floor: i64,
    pub floor_change: i64,
    pub per_floor: i64,
}

impl Ways {
    /// A floor that is not known counts as the same one.
    pub(crate) fn between(self, from: Level, to: Level) -> i64 {
        match from.zip(to) {
            Some((from, to)) if from != to => self.floor_change + self.per_floor * i64::from(from.abs_diff(to)),
            _ => self.same_floor,
        }
    }
}

/// A charge is the working time that is left in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Battery {
    pub runtime: i64,
    /// From empty to full.
    pub charge_time: i64,
}

impl Battery {
    /// The charge to set out with, which allows for a fifth more than the estimate.
    pub(crate) fn needed(self, way: i64, duration: i64) -> i64 {
        (way + duration + duration / 5).min(self.runtime)
    }

    pub(crate) fn after_rest(self, charge: i64, rest: i64) -> i64 {
        let gained =
            if rest < SHORTEST_REST { 0 } else { rest.min(self.charge_time) * self.runtime / self.charge_time };
        (charge + gained).min(self.runtime)
    }

    /// How long a robot that rests for `rest` anyway must rest to have `needed`.
    pub(crate) fn rest_for(self, charge: i64, needed: i64, rest: i64) -> i64 {
        if self.after_rest(charge, rest) >= needed {
            return rest;
        }
        let until = |goal: i64| ((goal - charge) * self.charge_time + self.runtime - 1) / self.runtime;
        until(needed).max(SHORTEST_CHARGE.min(until(self.runtime))).max(SHORTEST_REST)
    }
}
