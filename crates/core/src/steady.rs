//! A process's own idea of the time, and what it does when the clock jumps.
//!
//! Say that the wall clock is put a year ahead, and corrected after 8 seconds. The monotonic clock shows that no year
//! has passed, so the process logs a *step* and goes on counting from the time that it had. Only a step that lasts a
//! minute is followed. All figures here are milliseconds.

use std::time::Duration;

use super::Timestamp;

/// A smaller jump is followed at once, and is not called a step.
const TOLERANCE: i64 = 2000;
/// How long a step must last before it is followed.
const HOLD: i64 = 60_000;
/// A smaller change in the database's offset may be only the noise of measuring it.
const NOISE: i64 = 500;

/// The wall clock and the monotonic one, at the same moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub wall: i64,
    pub elapsed: i64,
}

/// A clock's *epoch* is what it says less the monotonic time. It stays the same until the clock is stepped.
#[derive(Debug)]
pub(super) struct SteadyTime {
    /// The epoch that the process goes by.
    kept: i64,
    /// The epoch that the clock last showed, and the monotonic time of its last step.
    shown: i64,
    stepped_at: i64,
    /// How far the database's clock is ahead of the machine's, once that has been measured.
    offset: Option<i64>,
    trusted: Option<Timestamp>,
    asleep: i64,
}

impl SteadyTime {
    pub(crate) fn new(Reading { wall, elapsed }: Reading, asleep: i64) -> Self {
        Self { kept: wall - elapsed, shown: wall - elapsed, stepped_at: elapsed, offset: None, trusted: None, asleep }
    }

    pub(crate) fn now(&mut self, read: impl Fn() -> Reading, asleep: impl Fn() -> i64) -> Timestamp {
        let mut reading = read();
        if (self.epoch(reading) - self.shown).abs() > TOLERANCE {
            // Again, in case this thread was stopped between its looks at the two clocks.
            reading = read();
            let (before, slept) = (self.asleep, asleep());
            self.asleep = slept;
            self.kept += slept - before;
            self.shown += slept - before;
            self.notice(reading);
        }
        self.shown = self.epoch(reading);
        let [kept, shown] = [self.kept, self.shown].map(|epoch| Timestamp::from_millis(epoch + reading.elapsed));
        if (self.shown - self.kept).abs() > TOLERANCE {
            if !self.is_correction(kept, shown) && reading.elapsed - self.stepped_at < HOLD {
                return kept;
            }
            tracing::warn!(from = %kept, to = %shown, "the service now goes by the stepped clock");
        }
        self.kept = self.shown;
        shown
    }

    pub(crate) fn trust(&mut self, instant: Timestamp) {
        self.trusted = self.trusted.max(Some(instant));
    }

    pub(crate) fn follow_database(&mut self, offset: i64, reading: Reading) {
        let known = self.offset.unwrap_or(0);
        let is_first = self.offset.replace(known).is_none();
        metrics::gauge!("taskyard_clock_offset_seconds").set(-offset as f64 / 1000.0);
        if (offset - known).abs() <= NOISE {
            return;
        }
        self.offset = Some(offset);
        if offset.abs() > TOLERANCE {
            tracing::warn!(
                seconds_ahead = -offset / 1000,
                "this machine's clock disagrees with the database's, which the service goes by. Set the wrong one."
            );
        }
        if is_first {
            self.notice(reading);
            self.shown = self.epoch(reading);
            self.kept = self.shown;
        }
    }

    fn epoch(&self, Reading { wall, elapsed }: Reading) -> i64 {
        wall + self.offset.unwrap_or(0) - elapsed
    }

    fn notice(&mut self, reading: Reading) {
        let step = self.epoch(reading) - self.shown;
        if step.abs() > TOLERANCE {
            self.stepped_at = reading.elapsed;
            report_step(step);
        }
    }

    /// Whether a step leads back to what is known: out of a future that nothing has confirmed, or out of a past that
    /// is known to be over. A machine that starts with a wrong clock makes such a step when it reaches a time server.
    fn is_correction(&self, kept: Timestamp, shown: Timestamp) -> bool {
        self.trusted.is_some_and(|trusted| shown >= trusted && (shown < kept || kept < trusted))
    }
}

/// Logs and counts a step of so many milliseconds.
pub fn report_step(millis: i64) {
    let direction = if millis > 0 { "forward" } else { "back" };
    let by = humantime::format_duration(Duration::from_secs(millis.unsigned_abs() / 1000)).to_string();
    metrics::counter!("taskyard_clock_steps_total", "direction" => direction).increment(1);
    tracing::warn!(direction, by, "the clock stepped");
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000;

    fn at(time: &mut SteadyTime, wall: i64, elapsed: i64, asleep: i64) -> i64 {
        time.now(|| Reading { wall, elapsed }, || asleep).millis()
    }

    #[test]
    fn a_night_of_suspension_is_time_that_passed() {
        let mut time = SteadyTime::new(Reading { wall: 0, elapsed: 0 }, 7);
        assert_eq!(at(&mut time, 9 * HOUR, 5, 9 * HOUR + 2), 9 * HOUR);
        assert_eq!(at(&mut time, 18 * HOUR, 10, 9 * HOUR + 2), 9 * HOUR + 5);
    }

    #[test]
    fn the_databases_clock_undoes_a_step_of_the_machines_for_good() {
        let mut time = SteadyTime::new(Reading { wall: 0, elapsed: 0 }, 0);
        time.follow_database(0, Reading { wall: 0, elapsed: 0 });
        assert_eq!(at(&mut time, HOUR + 1, 1, 0), 1);

        time.follow_database(-HOUR, Reading { wall: HOUR + 5000, elapsed: 5000 });

        assert_eq!(at(&mut time, HOUR + 5000, 5000, 0), 5000);
        assert_eq!(at(&mut time, 2 * HOUR, HOUR, 0), HOUR);
    }
}
