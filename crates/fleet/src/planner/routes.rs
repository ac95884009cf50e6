//! Routes that are always feasible, and the two ways to change them: putting a job in, and taking jobs out.

use std::{cell::Cell, ops::Range};

use super::{Job, Level, MINUTE, Problem};

/// More stops than this are left to a later plan.
const LONGEST_ROUTE: usize = 200;
/// Estimates are not exact, so an end closer to the window's than this, and a fifth of the estimate, has a cost.
const MARGIN: i64 = 10 * MINUTE;

/// A job in a route. The robot sets out as early as it can without waiting at the door.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Visit {
    pub job: usize,
    pub floor: Level,
    pub depart: i64,
    pub start: i64,
    pub end: i64,
    /// At its end.
    pub charge: i64,
    cost: i64,
    /// A start after this would miss its window or a later one, by travel and work alone.
    start_by: i64,
}

#[derive(Clone, Copy)]
struct Placed {
    worker: usize,
    depart: i64,
    end: i64,
}

pub(super) struct Routes<'a> {
    problem: &'a Problem,
    pub routes: Vec<Vec<Visit>>,
    placed: Vec<Option<Placed>>,
    /// The jobs of each zone.
    zones: Vec<Vec<usize>>,
    /// Those that only have to be claimed in time, and may end after their window.
    may_be_late: Vec<bool>,
    /// Of the routes, and the prizes of the jobs in none.
    pub cost: i64,
    /// The routes as they were at the last [`Self::keep`], for those that have changed.
    saved: Vec<(usize, Vec<Visit>)>,
    pub steps: Cell<u64>,
}

impl<'a> Routes<'a> {
    pub fn empty(problem: &'a Problem) -> Self {
        let (jobs, mut zones) = (&problem.jobs, Vec::new());
        for (job, zone) in jobs.iter().enumerate().filter_map(|(place, job)| Some((place, job.zone?))) {
            zones.resize(zones.len().max(zone + 1), Vec::new());
            zones[zone].push(job);
        }
        Self {
            problem,
            routes: vec![Vec::new(); problem.workers.len()],
            placed: vec![None; jobs.len()],
            zones,
            may_be_late: vec![false; jobs.len()],
            cost: jobs.iter().map(|job| job.prize).sum(),
            saved: Vec::new(),
            steps: Cell::new(0),
        }
    }

    /// A job's worker, and when that sets out for it.
    pub fn place_of(&self, job: usize) -> Option<(usize, i64)> {
        self.placed[job].map(|placed| (placed.worker, placed.depart))
    }

    fn spend(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps as u64);
    }

    fn zone_mates(&self, job: &Job) -> &[usize] {
        job.zone.map(|zone| &*self.zones[zone]).filter(|mates| mates.len() > 1).unwrap_or_default()
    }

    /// Where a worker is before the stop at `place`.
    fn before(&self, worker: usize, place: usize) -> Visit {
        let it = &self.problem.workers[worker];
        let start = || Visit { floor: it.floor, end: it.rests_from, charge: it.charge, ..Visit::default() };
        place.checked_sub(1).map_or_else(start, |last| self.routes[worker][last])
    }

    /// The earliest visit that can follow `from`, beside the other routes as they stand.
    fn visit(&self, worker: usize, from: &Visit, id: usize) -> Option<Visit> {
        let (job, robot) = (&self.problem.jobs[id], &self.problem.workers[worker]);
        let way = self.problem.ways.between(from.floor, job.floor);
        let mut depart = from.end.max(robot.free_at).max(job.not_before).max(job.release - way);
        if let Some(battery) = robot.battery {
            depart = from.end + battery.rest_for(from.charge, battery.needed(way, job.duration), depart - from.end);
        }
        self.spend(4);
        let depart = self.clear_of_others(worker, id, depart, way + job.duration)?;
        let start = depart + way;
        if (if self.may_be_late[id] { depart } else { start }) > job.latest {
            return None;
        }
        let rested = |battery: super::Battery| battery.after_rest(from.charge, depart - from.end);
        let charge = robot.battery.map_or(0, |battery| (rested(battery) - way - job.duration).max(0));
        let tightness = (MARGIN + job.duration / 5 - (job.latest - start)).max(0);
        let cost = way + tightness / 2 + (((start - job.release.max(job.not_before)) * job.haste) >> 10);
        Some(Visit { job: id, floor: job.floor, depart, start, end: start + job.duration, charge, cost, start_by: 0 })
    }

    /// The first time from `depart` on at which the job's zone is free for `length`, and its turn has come.
    fn clear_of_others(&self, worker: usize, id: usize, mut depart: i64, length: i64) -> Option<i64> {
        let (jobs, mates) = (&self.problem.jobs, self.zone_mates(&self.problem.jobs[id]));
        // A job that is left out holds up those that follow it until it is too late.
        for &first in &jobs[id].after {
            match self.placed[first] {
                Some(placed) if placed.worker == worker => {}
                placed => depart = depart.max(placed.map_or(jobs[first].latest + 1, |placed| placed.end)),
            }
        }
        let elsewhere = |mate: &usize| Some((*mate, self.placed[*mate].filter(|it| it.worker != worker)?));
        loop {
            self.spend(mates.len());
            let is_in_the_way = |(mate, it): &(usize, Placed)| {
                it.depart < depart + length && (depart < it.end || jobs[*mate].after.contains(&id))
            };
            match mates.iter().filter_map(elsewhere).find(is_in_the_way) {
                Some((mate, _)) if jobs[mate].after.contains(&id) => return None,
                Some((_, it)) => depart = it.end,
                None => return Some(depart),
            }
        }
    }

    /// The places in a route that leave a job after those it follows, and before those that follow it.
    fn in_order(&self, worker: usize, id: usize) -> Range<usize> {
        let (jobs, route) = (&self.problem.jobs, &self.routes[worker]);
        let mut places = 0..route.len() + 1;
        for &mate in self.zone_mates(&jobs[id]) {
            let Some(placed) = self.placed[mate].filter(|it| it.worker == worker) else { continue };
            let after_it = route.partition_point(|visit| visit.end <= placed.end);
            if jobs[id].after.contains(&mate) {
                places.start = places.start.max(after_it);
            } else if jobs[mate].after.contains(&id) {
                places.end = places.end.min(after_it);
            }
        }
        places
    }

    /// What it adds to put a job at `place`, if that is feasible and less than `most`.
    fn price(&self, worker: usize, place: usize, job: usize, most: i64) -> Option<i64> {
        let mut last = self.visit(worker, &self.before(worker, place), job)?;
        let mut added = last.cost;
        for old in &self.routes[worker][place..] {
            last = self.visit(worker, &last, old.job)?;
            added += last.cost - old.cost;
            if added >= most || (last.end, last.charge) == (old.end, old.charge) {
                break;
            }
        }
        (added < most).then_some(added)
    }

    /// Puts a job where it adds least, and says whether it fits anywhere.
    pub fn insert(&mut self, id: usize) -> bool {
        let (Problem { ways, workers, crews, .. }, job) = (self.problem, &self.problem.jobs[id]);
        let (mut best, mut least) = (None, i64::MAX);
        for &worker in crews[job.crew].iter().filter(|worker| self.routes[**worker].len() < LONGEST_ROUTE) {
            let route = &self.routes[worker];
            self.spend(route.len() + self.zone_mates(job).len() + 1);
            // From the end, where a job delays least, so that the other places are given up early.
            for place in self.in_order(worker, id).rev() {
                let next = route.get(place);
                if next.is_some_and(|next| next.start_by < job.release + job.duration) {
                    break;
                }
                let first = (workers[worker].floor, workers[worker].free_at);
                let (floor, free) = place.checked_sub(1).map_or(first, |last| (route[last].floor, route[last].end));
                if free > job.latest {
                    continue;
                }
                let way = ways.between(floor, job.floor);
                let end = (free + way).max(job.release) + job.duration;
                let (detour, fits) = next.map_or((way, true), |next| {
                    let on = ways.between(job.floor, next.floor);
                    (way + on - (next.start - next.depart), end + on <= next.start_by)
                });
                if let Some(price) = (fits && detour < least).then(|| self.price(worker, place, id, least)).flatten() {
                    (best, least) = (Some((worker, place)), price);
                }
            }
        }
        best.map(|(worker, place)| self.put(worker, place, id)).is_some()
    }

    /// The same for a job that fits in its window nowhere. It takes no other job out of that job's.
    pub fn insert_late(&mut self, job: usize) {
        self.may_be_late[job] = true;
        self.insert(job);
    }

    /// Puts a job at the end of a route, if it fits there.
    pub fn append(&mut self, worker: usize, job: usize) {
        let place = self.routes[worker].len();
        let is_able = self.problem.crews[self.problem.jobs[job].crew].contains(&worker);
        let is_free =
            self.placed[job].is_none() && place < LONGEST_ROUTE && self.in_order(worker, job).contains(&place);
        if is_able && is_free && self.price(worker, place, job, i64::MAX).is_some() {
            self.put(worker, place, job);
        }
    }

    fn put(&mut self, worker: usize, place: usize, job: usize) {
        let later = self.routes[worker][place..].iter().map(|visit| visit.job);
        let jobs = [job].into_iter().chain(later).collect();
        self.rewrite(worker, place, jobs, &mut Vec::new());
    }

    /// Takes out some stops of a route, and with them any job that no longer fits or that follows one which is out.
    pub fn remove(&mut self, worker: usize, places: Range<usize>, out: &mut Vec<usize>) {
        let (mut checked, route) = (out.len(), &self.routes[worker]);
        out.extend(route[places.clone()].iter().map(|visit| visit.job));
        self.rewrite(worker, places.start, route[places.end..].iter().map(|visit| visit.job).collect(), out);
        while let Some(&gone) = out.get(checked) {
            let jobs = &self.problem.jobs;
            let mut followers = self.zone_mates(&jobs[gone]).iter().filter(|mate| jobs[**mate].after.contains(&gone));
            let Some(Placed { worker, end, .. }) = followers.find_map(|mate| self.placed[*mate]) else {
                checked += 1;
                continue;
            };
            let route = &self.routes[worker];
            let place = route.partition_point(|visit| visit.end < end);
            out.push(route[place].job);
            self.rewrite(worker, place, route[place + 1..].iter().map(|visit| visit.job).collect(), out);
        }
    }

    /// Replaces a route from `place` on. Jobs that do not fit go to `out`.
    fn rewrite(&mut self, worker: usize, place: usize, jobs: Vec<usize>, out: &mut Vec<usize>) {
        if self.saved.iter().all(|(saved, _)| *saved != worker) {
            self.saved.push((worker, self.routes[worker].clone()));
        }
        self.truncate(worker, place);
        for job in jobs {
            match self.visit(worker, &self.before(worker, self.routes[worker].len()), job) {
                Some(visit) => self.push(worker, visit),
                None => out.push(job),
            }
        }
        let mut depart_by = i64::MAX;
        for visit in self.routes[worker].iter_mut().rev() {
            let (job, way) = (&self.problem.jobs[visit.job], visit.start - visit.depart);
            visit.start_by = job.latest.max(visit.start).min(depart_by - job.duration);
            depart_by = visit.start_by - way;
        }
        self.spend(self.routes[worker].len() + 20);
    }

    fn truncate(&mut self, worker: usize, place: usize) {
        for visit in self.routes[worker].drain(place..) {
            self.placed[visit.job] = None;
            self.cost += self.problem.jobs[visit.job].prize - visit.cost;
        }
    }

    fn push(&mut self, worker: usize, visit: Visit) {
        self.placed[visit.job] = Some(Placed { worker, depart: visit.depart, end: visit.end });
        self.cost += visit.cost - self.problem.jobs[visit.job].prize;
        self.routes[worker].push(visit);
    }

    /// Makes the routes as they are the ones that [`Self::undo`] goes back to.
    pub fn keep(&mut self) {
        self.saved.clear();
    }

    pub fn undo(&mut self) {
        let saved = std::mem::take(&mut self.saved);
        saved.iter().for_each(|(worker, _)| self.truncate(*worker, 0));
        for (worker, route) in saved {
            route.into_iter().for_each(|visit| self.push(worker, visit));
        }
    }

    /// The routes that [`Self::undo`] would go back to.
    pub fn as_kept(&self) -> Vec<Vec<Visit>> {
        let mut routes = self.routes.clone();
        self.saved.iter().for_each(|(worker, route)| routes[*worker].clone_from(route));
        routes
    }

    /// Goes back to routes that these once were.
    pub fn restore(&mut self, routes: Vec<Vec<Visit>>) {
        self.saved = routes.into_iter().enumerate().collect();
        self.undo();
    }
}
