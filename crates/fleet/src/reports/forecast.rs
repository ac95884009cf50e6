//! What planned dispatch would make of the schedules, if nothing went wrong.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result, Timestamp, excerpt};

use crate::{
    calendar::Day,
    fitness::Hindrance,
    ids::{BuildingId, RobotId},
    records::{Robot, Schedule, Site, Target, Window},
    routing::{HORIZON, Piece, Problem, Visit, Worker, solve},
    schedule::Occurrence,
    state::State,
};

const MOST_DAYS: i32 = 31;
const MOST_TASKS: usize = 20_000;
/// After a break this long, robots are where they start, and full.
const BREAK: Duration = Duration::from_secs(4 * 60 * 60);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForecastArgs {
    /// The first date on which slots start, YYYY-MM-DD.
    pub date_from: Day,
    /// The last date, at most 31 days on.
    pub date_to: Day,
    /// Only this building.
    pub building_id: Option<BuildingId>,
    /// Robots to leave out, by id.
    #[schemars(length(max = 2000))]
    pub without_robots: Option<Vec<RobotId>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
struct Coverage {
    total: usize,
    in_window: usize,
    /// From 0 to 1.
    in_window_share: Option<f64>,
    /// In service, and not left out.
    robots: usize,
    /// How many would do all that any number can. Added ones are taken to have every ability.
    robots_needed: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct BuildingCoverage {
    building_id: Option<BuildingId>,
    #[serde(flatten)]
    coverage: Coverage,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Miss {
    #[serde(flatten)]
    occurrence: Occurrence,
    wont_fit: Hindrance,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Forecast {
    #[serde(flatten)]
    coverage: Coverage,
    buildings: Vec<BuildingCoverage>,
    /// The first page of the tasks that will not be in their windows.
    misses: Vec<Miss>,
}

struct DatedSlot<'a> {
    schedule: &'a Schedule,
    date: Day,
    window: Window,
}

/// Runs one problem through `solve`, when its turn has come, or says that nobody wants the answer any more.
type Runner<'a> = &'a dyn Fn(&dyn Fn() -> Vec<Vec<Visit>>) -> Result<Vec<Vec<Visit>>>;

/// One site's work, to be tried with different robots.
struct Trial<'a> {
    state: &'a State,
    /// By start.
    pieces: Vec<Piece>,
    turn: Runner<'a>,
    /// Most nights are like another.
    solved: HashMap<Problem, Vec<Vec<Visit>>>,
}

impl State {
    pub fn check_forecast(&self, args: &ForecastArgs) -> Result<()> {
        let (from, to) = (args.date_from, args.date_to);
        if !(0..=MOST_DAYS).contains(&to.days_since(from)) {
            let last = from + MOST_DAYS;
            return Err(Error::invalid("date_to", format_args!("{to} is out of range. Use {from} to {last}.")));
        }
        self.require_building(args.building_id.as_ref())?;
        args.without_robots.iter().flatten().find(|id| self.robot(id).is_none()).map_or(Ok(()), |id| {
            let (id, advice) = (excerpt(id.as_str()), "Call task_list_robots to see the robots.");
            Err(Error::invalid("without_robots", format_args!("{id} is not registered. {advice}")))
        })
    }

    /// By site, and then by start.
    fn slots(&self, args: &ForecastArgs) -> Result<BTreeMap<Site<'_>, Vec<DatedSlot<'_>>>> {
        let (mut slots, mut count) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for schedule in self.schedules() {
            let site = self.site_of_zone(&schedule.zone_id);
            let is_asked_for = args.building_id.is_none() || site == args.building_id.as_ref();
            for date in args.date_from.through(args.date_to).filter(|_| is_asked_for) {
                let windows = self.to_generate(schedule, date);
                count += windows.len();
                if count > MOST_TASKS {
                    let problem = format!("a forecast takes {MOST_TASKS} tasks. Ask for fewer dates, or one building.");
                    return Err(Error::invalid("date_to", problem));
                }
                slots.entry(site).or_default().extend(windows.iter().map(|&window| DatedSlot {
                    schedule,
                    date,
                    window,
                }));
                if schedule.timing.is_floating() && !windows.is_empty() {
                    break;
                }
            }
        }
        slots.values_mut().for_each(|slots| slots.sort_by_key(|slot| slot.window));
        Ok(slots)
    }

    /// It may take many seconds, so each run of the solver waits for `turn`.
    pub fn forecast(&self, args: &ForecastArgs, page_size: usize, turn: Runner) -> Result<Forecast> {
        let (mut buildings, mut misses) = (Vec::new(), Vec::new());
        for (site, slots) in self.slots(args)?.into_iter().filter(|(_, slots)| !slots.is_empty()) {
            let is_used = |it: &&Arc<Robot>| {
                it.profile.in_service && !args.without_robots.iter().flatten().any(|id| id == it.id())
            };
            let robots = Vec::from_iter(self.robots_at(site).filter(is_used).cloned());
            let pieces = slots.iter().map(|slot| self.piece_of_slot(slot.schedule, slot.window, Timestamp::MIN));
            let mut trial = Trial { state: self, pieces: pieces.collect(), turn, solved: HashMap::new() };
            let done = trial.run(&robots)?;
            for (slot, piece) in slots.iter().zip(&trial.pieces).filter(|(_, piece)| !done.contains(&piece.work)) {
                let willing = robots.iter().filter(|robot| robot.filters.admit(&piece.zone, piece.task_type));
                let unfit = self.none_fit(willing.map(|robot| &**robot), &self.demand_of(piece));
                let wont_fit =
                    unfit.unwrap_or(if fits_its_window(piece) { Hindrance::NoTime } else { Hindrance::TooLate });
                misses.push(Miss { occurrence: self.occurrence(slot.schedule, slot.date, slot.window), wont_fit });
            }
            let robots_needed = trial.fewest_robots(site, &robots, done.len())?;
            let coverage = Coverage::of(slots.len(), done.len(), robots.len(), robots_needed);
            buildings.push(BuildingCoverage { building_id: site.cloned(), coverage });
        }
        misses.sort_by_key(|miss| miss.occurrence.scheduled_start);
        misses.truncate(page_size);
        let sum = |of: fn(&Coverage) -> usize| buildings.iter().map(|it| of(&it.coverage)).sum();
        let coverage =
            Coverage::of(sum(|it| it.total), sum(|it| it.in_window), sum(|it| it.robots), sum(|it| it.robots_needed));
        Ok(Forecast { coverage, buildings, misses })
    }
}

impl Coverage {
    fn of(total: usize, in_window: usize, robots: usize, robots_needed: usize) -> Self {
        let share = (total > 0).then(|| (1e4 * in_window as f64 / total as f64).round() / 1e4);
        Self { total, in_window, in_window_share: share, robots, robots_needed }
    }
}

fn window_of(piece: &Piece) -> Window {
    piece.slot.map_or(Window { start: piece.release, end: piece.release }, |(_, window)| window)
}

fn fits_its_window(piece: &Piece) -> bool {
    piece.release.millis() + piece.duration <= window_of(piece).end.millis()
}

impl Trial<'_> {
    /// The work that ends in its window. A day is planned at a time, and half of it kept if work runs on past it.
    fn run(&mut self, robots: &[Arc<Robot>]) -> Result<HashSet<Target>> {
        let at_rest = |robot: &Arc<Robot>| {
            let (battery, long_ago) = (robot.battery(), -(BREAK.as_millis() as i64));
            let charge = battery.map_or(0, |battery| battery.runtime);
            Worker {
                floor: robot.profile.floor.map(|it| it.0),
                free_at: long_ago,
                rests_from: long_ago,
                battery,
                charge,
            }
        };
        let (mut done, mut to_come, mut open) = (HashSet::new(), self.pieces.iter().peekable(), Vec::<Piece>::new());
        let (mut workers, mut origin, mut last_end) = (Vec::<Worker>::new(), Timestamp::MIN, Timestamp::MIN);
        while let Some(first) =
            to_come.peek().map(|piece| piece.release).or((!open.is_empty()).then_some(Timestamp::MAX))
        {
            let start = if open.is_empty() { first } else { origin + HORIZON / 2 };
            for worker in &mut workers {
                worker.rests_from -= start.millis() - origin.millis();
                worker.free_at = worker.rests_from.max(if open.is_empty() { i64::MIN } else { 0 });
            }
            if open.is_empty() && last_end + BREAK <= start {
                workers = robots.iter().map(at_rest).collect();
            }
            origin = start;
            while let Some(piece) = to_come.next_if(|piece| piece.release < origin + HORIZON) {
                last_end = last_end.max(window_of(piece).end);
                open.push(Piece { not_before: origin - BREAK, ..piece.clone() });
            }
            let runs_on = to_come.peek().is_some_and(|next| next.release < last_end);
            let kept_until = if runs_on { origin + HORIZON / 2 } else { Timestamp::MAX };
            open.sort_by_key(|piece| piece.priority);
            let (problem, posed) = self.state.pose((robots, workers.clone()), open.iter().cloned(), origin);
            if !self.solved.contains_key(&problem) {
                self.solved.insert(problem.clone(), (self.turn)(&|| solve(&problem))?);
            }
            let (mut begun, at) = (HashSet::new(), |since: i64| Timestamp::from_millis(origin.millis() + since));
            for (worker, route) in workers.iter_mut().zip(&self.solved[&problem]) {
                for visit in route.iter().take_while(|visit| at(visit.depart) < kept_until) {
                    let piece = &posed[visit.request];
                    (worker.floor, worker.rests_from, worker.charge) = (visit.floor, visit.end, visit.charge);
                    done.extend((at(visit.end) <= window_of(piece).end).then_some(piece.work));
                    begun.insert(piece.work);
                }
            }
            open.retain(|piece| !begun.contains(&piece.work) && window_of(piece).end > kept_until);
        }
        Ok(done)
    }

    /// The fewest that do as much as any number: the ablest of `own`, or all of them and more. `done` is what `own` do.
    fn fewest_robots(&mut self, site: Site, own: &[Arc<Robot>], done: usize) -> Result<usize> {
        let (mut fleet, demands) =
            (own.to_vec(), Vec::from_iter(self.pieces.iter().map(|it| self.state.demand_of(it))));
        fleet.sort_by_cached_key(|robot| demands.iter().filter_map(|demand| self.state.unfit(robot, demand)).count());
        let abilities = self.pieces.iter().flat_map(|piece| piece.needs.requires.iter().cloned()).collect();
        let spare = Arc::new(Robot::able_to(
            abilities,
            site,
            self.state.robots_at(site).max_by_key(|it| it.profile.runtime_minutes.unwrap_or(u32::MAX)),
        ));
        let (possible, mut most, mut too_few) = (self.pieces.iter().filter(|it| fits_its_window(it)).count(), done, 0);
        let (mut enough, mut step) = (own.len(), (own.len() / 4).max(1));
        while most < possible {
            fleet.resize(enough + step, spare.clone());
            let more = self.run(&fleet)?.len();
            if more <= most {
                break;
            }
            (too_few, enough, most, step) = (enough, fleet.len(), more, 2 * step);
        }
        while too_few + 1 < enough {
            let count = too_few.midpoint(enough);
            *if self.run(&fleet[..count])?.len() >= most { &mut enough } else { &mut too_few } = count;
        }
        Ok(if most == 0 { 0 } else { enough })
    }
}
