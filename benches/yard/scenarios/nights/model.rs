//! A night's cleaning, from 20:00 to 06:00, in minutes. Each zone has windows of one of four kinds, which do not overlap.

use rand::{prelude::*, rngs::Xoshiro256PlusPlus};

pub const NIGHT: i64 = 600;
/// Cleaning minutes over robot minutes.
const LOAD: f64 = 0.85;

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub tasks: usize,
    pub robots: usize,
    pub floors: usize,
}

pub struct Task {
    pub zone: usize,
    pub floor: usize,
    pub opens: i64,
    pub closes: i64,
    pub minutes: i64,
    pub priority: u8,
}

pub struct Night {
    pub seed: u64,
    pub size: Size,
    pub tasks: Vec<Task>,
}

pub fn travel(from: usize, to: usize) -> i64 {
    if from == to { 2 } else { 7 + from.abs_diff(to) as i64 }
}

/// A zone's windows, and how large its tasks are beside others.
fn kind_of_zone(dice: &mut impl Rng) -> (Vec<(i64, i64)>, f64) {
    let mut one_of = |choices: &[i64]| choices[dice.random_range(0..choices.len())];
    let (early, late, short) = (one_of(&[0, 0, 60, 120]), one_of(&[540, 600, 600]), one_of(&[90, 120, 150]));
    let mut placed = |width: i64| {
        vec![30 * dice.random_range(0..=(NIGHT - width) / 30)].into_iter().map(move |at| (at, at + width)).collect()
    };
    let (half, brief) = (placed(240), placed(short));
    let (windows, sizes) = match dice.random_range(0..100) {
        // Washroom rounds, offices, half a night, and a short time of access.
        0..12 => ((0..NIGHT / 120).map(|round| (120 * round, 120 * round + 120)).collect(), 0.4..0.7),
        12..47 => (vec![(early, late)], 0.9..1.8),
        47..72 => (half, 0.8..1.5),
        _ => (brief, 0.6..1.2),
    };
    (windows, dice.random_range(sizes))
}

impl Night {
    pub fn new(seed: u64, size: Size) -> Self {
        let (mut dice, mut drawn) = (Xoshiro256PlusPlus::seed_from_u64(seed), Vec::new());
        for zone in 0..size.tasks {
            let (floor, priority) =
                (dice.random_range(0..size.floors), [2, 3, 3, 5, 5, 5, 5, 7, 7, 8][dice.random_range(0..10)]);
            let (windows, weight) = kind_of_zone(&mut dice);
            let task = |(opens, closes)| (Task { zone, floor, opens, closes, minutes: 0, priority }, weight);
            drawn.extend(windows.into_iter().map(task));
        }
        drawn.truncate(size.tasks);
        let scale = LOAD * size.robots as f64 * NIGHT as f64 / drawn.iter().map(|(_, weight)| weight).sum::<f64>();
        let sized = |(task, weight): (Task, f64)| Task {
            minutes: ((weight * scale).round() as i64).min(task.closes - task.opens - 20).max(5),
            ..task
        };
        Self { seed, size, tasks: drawn.into_iter().map(sized).collect() }
    }

    pub fn first_floor(&self, robot: usize) -> usize {
        robot * self.size.floors / self.size.robots
    }

    /// The travel and the floor changes of a route, if all of it is in its windows.
    fn walk(&self, robot: usize, route: &[&Task]) -> Option<(i64, usize)> {
        let (mut now, mut floor, mut travelled, mut changes) = (0, self.first_floor(robot), 0, 0);
        for task in route {
            let way = travel(floor, task.floor);
            now = Some((now + way).max(task.opens) + task.minutes).filter(|end| *end <= task.closes)?;
            (travelled, changes, floor) = (travelled + way, changes + usize::from(floor != task.floor), task.floor);
        }
        Some((travelled, changes))
    }

    /// On paper, the tasks in their windows and the floor changes, if each task goes where it adds least travel, the
    /// tightest first.
    pub fn by_cheapest_insertion(&self) -> (usize, usize) {
        let (mut routes, mut tasks) = (vec![Vec::new(); self.size.robots], Vec::from_iter(&self.tasks));
        tasks.sort_by_key(|task| task.closes - task.opens - task.minutes);
        for task in tasks {
            let places =
                routes.iter().enumerate().flat_map(|(robot, route)| (0..=route.len()).map(move |at| (robot, at)));
            let priced = places.filter_map(|(robot, at)| {
                let longer = [&routes[robot][..at], &[task], &routes[robot][at..]].concat();
                Some((self.walk(robot, &longer)?.0 - self.walk(robot, &routes[robot])?.0, robot, at))
            });
            if let Some((_, robot, at)) = priced.min() {
                routes[robot].insert(at, task);
            }
        }
        let changes = routes.iter().enumerate().filter_map(|(robot, route)| Some(self.walk(robot, route)?.1));
        (routes.iter().map(Vec::len).sum(), changes.sum())
    }
}
