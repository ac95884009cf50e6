//! Generation and overlap against a calendar that is worked out minute by minute.

use std::collections::{BTreeSet, HashMap};

use jiff::{ToSpan, civil::Date, tz::TimeZone};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};
use taskyard_core::{Changes, Code, Draft, Timestamp};
use taskyard_fleet as fleet;
use taskyard_fleet::{Actor, Marks, State, Tz};

use crate::fleet::helpers::parsed;

const DAYS: i64 = 8;
const DAY: i64 = 24 * 60;

/// The minute of a date's midnight, on a clock that never changes.
fn midnight(date: Date) -> i64 {
    date.duration_since(jiff::civil::date(1970, 1, 1)).as_mins()
}

/// What one zone's clock showed, found by looking at it every minute. It never asks which instant a wall time is.
struct WallClock {
    name: String,
    /// The instant of each minute on the wall.
    instants: HashMap<i64, i64>,
}

impl WallClock {
    fn watch(zone: &TimeZone, first: Date) -> Self {
        let (mut instants, mut shown) = (HashMap::new(), None);
        for minute in midnight(first) - DAY..midnight(first) + (DAYS + 2) * DAY {
            let offset = zone.to_offset(jiff::Timestamp::from_second(minute * 60).unwrap());
            let wall = minute + i64::from(offset.seconds()) / 60;
            // Times that the clock jumps over move forward by the jump, and only a time's first showing counts.
            let expected = shown.map_or(wall, |shown: i64| shown + 1);
            instants.extend((expected..wall).map(|skipped| (skipped, minute + skipped - expected)));
            instants.entry(wall).or_insert(minute);
            shown = Some(wall);
        }
        Self { name: zone.iana_name().unwrap().into(), instants }
    }
}

struct Slot {
    start: i64,
    length: i64,
    days: Option<Vec<i8>>,
}

struct Plan<'a> {
    clock: &'a WallClock,
    frequency: &'static str,
    slots: Vec<Slot>,
    start: Date,
    end: Date,
    except: Date,
    day_of_month: Option<i8>,
}

impl<'a> Plan<'a> {
    /// Its slots gather round the minute `focus` of the day, where the clocks change.
    fn random(rng: &mut StdRng, clock: &'a WallClock, first: Date, focus: i64) -> Self {
        let slot = |rng: &mut StdRng| Slot {
            start: (focus + 15 * if rng.random_bool(0.7) { rng.random_range(-8..8) } else { rng.random_range(0..96) })
                .rem_euclid(DAY),
            length: *[1, 15, 15, 30, 30, 45, 60, 120, 600, DAY - 15].choose(rng).unwrap(),
            days: rng.random_bool(0.4).then(|| (0..rng.random_range(1..6)).map(|_| rng.random_range(1..=7)).collect()),
        };
        let start = first + rng.random_range(0..4i64).days();
        Self {
            clock,
            frequency: ["daily", "daily", "daily", "weekly", "monthly", "once"].choose(rng).unwrap(),
            slots: (0..rng.random_range(1..=2)).map(|_| slot(rng)).collect(),
            start,
            end: first + rng.random_range(4..DAYS).days(),
            except: first + rng.random_range(0..3 * DAYS).days(),
            day_of_month: *[None, Some(-1), Some(29), Some(31), Some((start - 2.days()).day())].choose(rng).unwrap(),
        }
    }

    fn arguments(&self, zone: &str) -> Value {
        let time = |minute: i64| format!("{}:{:02}", minute / 60, minute % 60);
        let end = |slot: &Slot| time((slot.start + slot.length - 1) % DAY + 1);
        let slots =
            self.slots.iter().map(|slot| json!({"start": time(slot.start), "end": end(slot), "days": slot.days}));
        json!({
            "zone_id": zone, "task_type": "routine", "frequency": self.frequency, "timezone": self.clock.name,
            "time_slots": slots.collect::<Value>(), "start_date": self.start, "end_date": self.end,
            "except_dates": [self.except], "day_of_month": self.day_of_month,
        })
    }

    fn dates(&self, slot: &Slot) -> BTreeSet<Date> {
        let allowed = |date: &Date| match &slot.days {
            Some(days) => days.contains(&date.weekday().to_monday_one_offset()),
            None => self.frequency != "weekly" || date.weekday() == self.start.weekday(),
        };
        let forward = |date: Date| date.series(1.day()).find(allowed).unwrap();
        let of_month = |first: Date| match self.day_of_month.unwrap_or(self.start.day()) {
            -1 => first.last_of_month(),
            day => (first + i64::from(day - 1).days()).min(first.last_of_month()),
        };
        let dates: Vec<Date> = match self.frequency {
            "once" => vec![forward(self.start)],
            "monthly" => {
                [-1, 0, 1].map(|step: i64| forward(of_month(self.start.first_of_month() + step.months()))).into()
            }
            _ => self.start.series(1.day()).take(DAYS as usize).filter(allowed).collect(),
        };
        dates.into_iter().filter(|date| (self.start..=self.end).contains(date) && *date != self.except).collect()
    }

    /// Each slot on each of its dates, with its start on the wall.
    fn openings(&self) -> impl Iterator<Item = (Date, i64, &Slot)> {
        let on_dates = |slot| self.dates(slot).into_iter().map(move |date| (date, midnight(date) + slot.start, slot));
        self.slots.iter().flat_map(on_dates)
    }

    fn overlaps_itself(&self) -> bool {
        let mut taken = BTreeSet::new();
        !self.openings().flat_map(|(_, wall, slot)| wall..wall + slot.length).all(|minute| taken.insert(minute))
    }

    /// The date, start and end of each task, in minutes.
    fn tasks(&self) -> Vec<(Date, i64, i64)> {
        let task = |(date, wall, slot): (Date, i64, &Slot)| {
            let (start, end) = (self.clock.instants[&wall], self.clock.instants[&(wall + slot.length)]);
            (date, start, if end > start { end } else { start + slot.length })
        };
        let mut tasks: Vec<_> = self.openings().map(task).collect();
        tasks.sort();
        tasks
    }

    fn minutes(&self) -> BTreeSet<i64> {
        self.tasks().into_iter().flat_map(|(_, start, end)| start..end).collect()
    }
}

/// The fourth day of a stretch to look at, and the minute of it that matters: a clock change if the zone has one
/// to come, else a leap day or a month's end.
fn interesting_day(rng: &mut StdRng, zone: &TimeZone) -> (Date, i64) {
    let year = rng.random_range(1975..2040);
    let from = jiff::Timestamp::from_second(midnight(jiff::civil::date(year, rng.random_range(1..=12), 1)) * 60);
    match zone.following(from.unwrap()).next().filter(|_| rng.random_bool(0.75)) {
        Some(change) => {
            let wall = zone.to_datetime(change.timestamp());
            (wall.date(), i64::from(wall.hour()) * 60)
        }
        None if rng.random_bool(0.5) => (jiff::civil::date(year + 3 - (year + 3) % 4, 2, 29), 0),
        None => (jiff::civil::date(year, rng.random_range(1..=12), 1).last_of_month(), 0),
    }
}

#[test]
fn generation_and_overlap_agree_with_a_minute_by_minute_calendar() {
    let (limits, mut rng) = (taskyard::settings::with(&[]).unwrap().limits, StdRng::seed_from_u64(2));
    let database = jiff::tz::TimeZoneDatabase::bundled();
    let mut names: Vec<String> = database.available().map(|name| name.as_str().to_owned()).collect();
    names.retain(|name| name.parse::<Tz>().is_ok());
    names.sort();
    // Half an hour's change, a day skipped, and two hours' change, which chance alone would rarely draw.
    let rare = [
        ("Australia/Lord_Howe", "2026-10-04", 120),
        ("Pacific/Apia", "2011-12-30", 0),
        ("Antarctica/Troll", "2027-03-28", 120),
    ];
    let (mut conflicts, mut pairs, mut generated) = (0, 0, 0);

    for round in 0..120 {
        let mut draw = || TimeZone::get(names.choose(&mut rng).unwrap()).unwrap();
        let (drawn, other) = (draw(), draw());
        let (zone, (middle, focus)) = match rare.get(round) {
            Some((name, date, focus)) => (TimeZone::get(name).unwrap(), (date.parse().unwrap(), *focus)),
            None => (drawn.clone(), interesting_day(&mut rng, &drawn)),
        };
        let first = middle - 3.days();
        let clocks = [WallClock::watch(&zone, first), WallClock::watch(&other, first)];
        for _ in 0..20 {
            let second_clock = &clocks[usize::from(rng.random_bool(0.25))];
            let plans = [&clocks[0], second_clock].map(|clock| Plan::random(&mut rng, clock, first, focus));
            let (mut state, mut changes) = (State::default(), Changes::new());
            let mut draft = Draft::new(&mut state, &mut changes, "2026-03-02T08:00:00Z".parse().unwrap());
            let case = format!("{}\n{}", plans[0].arguments("z"), plans[1].arguments("z"));
            let mut create = |plan: &Plan| {
                let made = fleet::create_schedule(
                    &mut draft,
                    &limits,
                    &Tz::UTC,
                    parsed(plan.arguments("z")),
                    &Default::default(),
                );
                made.err().map(|error| error.code)
            };

            if let Some(plan) = plans.iter().find(|plan| plan.overlaps_itself()) {
                assert_eq!(create(plan), Some(Code::InvalidParam), "{case}");
                continue;
            }
            let conflict = !plans[0].minutes().is_disjoint(&plans[1].minutes());
            assert_eq!([create(&plans[0]), create(&plans[1])], [None, conflict.then_some(Code::Conflict)], "{case}");

            let mut made = Vec::new();
            for date in (first - 1.day()).series(1.day()).take(DAYS as usize + 2) {
                let day = date.to_string().parse().unwrap();
                let (tasks, _) = fleet::generate(&mut draft, &limits, &Actor::system(), day, &Marks::new(), 0).unwrap();
                let minute = |instant: Option<Timestamp>| instant.unwrap().millis() / 60_000;
                made.extend(tasks.iter().map(|task| (date, minute(task.scheduled_start), minute(task.scheduled_end))));
            }
            let mut expected: Vec<_> = plans.iter().take(if conflict { 1 } else { 2 }).flat_map(Plan::tasks).collect();
            made.sort();
            expected.sort();
            assert_eq!(made, expected, "{case}");
            (conflicts, pairs, generated) = (conflicts + usize::from(conflict), pairs + 1, generated + made.len());
        }
    }
    assert!(
        conflicts > 200 && pairs - conflicts > 200 && generated > 2000,
        "{conflicts} of {pairs}, {generated} tasks"
    );
}
