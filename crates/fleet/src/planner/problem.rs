//! What the planner is given, and the arithmetic of travel and charge that claims share with it.

pub const MINUTE: i64 = 60_000;

/// A shorter rest is not worth the way to a dock.
const SHORTEST_REST: i64 = 5 * MINUTE;
/// A robot that has to stop for a charge stays this long, unless it is full sooner.
const SHORTEST_CHARGE: i64 = 20 * MINUTE;

/// A floor, if it is known.
pub type Level = Option<i16>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ways {
    pub same_floor: i64,
    pub floor_change: i64,
    pub per_floor: i64,
}

impl Ways {
    /// A floor that is not known counts as the same one.
    pub fn between(self, from: Level, to: Level) -> i64 {
        match from.zip(to) {
            Some((from, to)) if from != to => self.floor_change + self.per_floor * i64::from(from.abs_diff(to)),
            _ => self.same_floor,
        }
    }
}

/// A charge is the working time that is left in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Battery {
    pub runtime: i64,
    /// From empty to full.
    pub charge_time: i64,
}

impl Battery {
    /// The charge to set out with, which allows for a fifth more than the estimate.
    pub fn needed(self, way: i64, duration: i64) -> i64 {
        (way + duration + duration / 5).min(self.runtime)
    }

    pub fn after_rest(self, charge: i64, rest: i64) -> i64 {
        let gained =
            if rest < SHORTEST_REST { 0 } else { rest.min(self.charge_time) * self.runtime / self.charge_time };
        (charge + gained).min(self.runtime)
    }

    /// How long a robot that rests for `rest` anyway must rest to have `needed`.
    pub fn rest_for(self, charge: i64, needed: i64, rest: i64) -> i64 {
        if self.after_rest(charge, rest) >= needed {
            return rest;
        }
        let until = |goal: i64| ((goal - charge) * self.charge_time + self.runtime - 1) / self.runtime;
        until(needed).max(SHORTEST_CHARGE.min(until(self.runtime))).max(SHORTEST_REST)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Worker {
    pub floor: Level,
    /// When it can set out.
    pub free_at: i64,
    /// When its last work ended or will, which is when it had `charge`.
    pub rests_from: i64,
    pub battery: Option<Battery>,
    pub charge: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    /// Jobs of one zone do not overlap, from setting out to the end. An emergency has none.
    pub zone: Option<usize>,
    pub floor: Level,
    /// The earliest that a robot may set out for it.
    pub not_before: i64,
    /// The earliest and the latest start.
    pub release: i64,
    pub latest: i64,
    pub duration: i64,
    /// What it costs to leave it out, as a length of travel.
    pub prize: i64,
    /// What it costs to start it later, in 1,024ths of the same length of travel.
    pub haste: i64,
    /// Its place in [`Problem::crews`].
    pub crew: usize,
    /// The jobs of its zone that go first.
    pub after: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub ways: Ways,
    pub workers: Vec<Worker>,
    pub jobs: Vec<Job>,
    /// Sets of workers that are able to do a job.
    pub crews: Vec<Vec<usize>>,
    /// An earlier plan to start from: each job with its worker, the earliest first.
    pub former: Vec<(usize, usize)>,
}
